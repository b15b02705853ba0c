"""The manual's links resolve, and its commands and Python blocks run."""

import contextlib
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import yaml
from helpers import CHECKOUT, oddl

from oddl import cli
from oddl.suite.config import RESERVED_TARGETS, load_config
from oddl.suite.configfiles import read_config
from oddl.suite.plan import Plan
from oddl.training.contract import write_toy_data

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
# What makes a documented command end within seconds.
SHORT = {
    "run": ["--set", "samples_per_task=10", "--set", "preset=tiny"],
    "train": ["--minutes", "0.0001"],
    "status": ["--config", "only=routing"],
    "export": ["only=routing"],
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, program):
    lines = (
        shlex.split(line, comments=True) for b in blocks(page, "sh") for line in b.splitlines()
    )
    return [words[1:] for words in lines if words and words[0].endswith(program)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.fixture(params=PAGES, ids=lambda page: page.name)
def page(request):
    return request.param


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    """Holds the files that the page tells its reader to make."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ODDL_DATA", str(tmp_path / "data"))
    shutil.copytree(CHECKOUT / "examples", "examples")
    write_toy_data(tmp_path / "my.npz", (8, 8, 1))
    example = (CHECKOUT / "examples/noisy_replay.py").read_text()
    (tmp_path / "mine.py").write_text(example + blocks(CHECKOUT / "README.md", "python")[0])
    for text in blocks(page, "yaml"):
        for name in ("mine.yaml", "sweep.yaml"):
            (tmp_path / name).write_text(text)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield tmp_path
    for number, handler in handlers.items():  # which `oddl train` replaces
        signal.signal(number, handler)


def test_links_resolve(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\(([^):]+)\)", prose):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target


def test_the_reference_is_that_of_the_code():
    written = subprocess.check_output([sys.executable, CHECKOUT / "docs/reference.py"], text=True)
    assert written == (CHECKOUT / "docs/reference.md").read_text("utf-8")


def test_python_blocks_run(page, folder):
    names = {"__name__": __name__}
    for text in blocks(page, "python"):
        exec(compile(text, page.name, "exec"), names)
    if page.name == "library.md":
        assert names["accuracy"] > 0.7


def test_oddl_commands_run(page, folder, monkeypatch):
    for words in commands(page, "oddl"):
        words += SHORT.get(words[0], []) + ["--set", "dataset=mnist-5k"] * (
            words[2:3] == ["split-mnist"]
        )
        if words[0] == "verify":  # the stored run needs all of MNIST
            short = ["--set", "dataset=mnist-5k", *SHORT["run"]]
            oddl("run", "reservoir", "split-mnist", *short, "--out", words[1], cwd=folder)
        monkeypatch.setattr(sys, "argv", ["oddl", *words])
        with contextlib.suppress(Succeeded), monkeypatch.context() as patch:
            patch.setattr(sys, "exit", end)
            cli.main()


class Succeeded(BaseException):
    pass


def end(status):
    assert not status, status
    raise Succeeded


def test_workflow_commands_plan(page, folder):
    """Training them takes hours, so each is taken as far as its plan."""
    from snakemake.cli import get_argument_parser

    for words in commands(page, "snakemake"):
        parsed = get_argument_parser().parse_args(words)
        values = read_config(map(folder.joinpath, parsed.configfile or []), parsed.config or [])
        config = load_config(values)
        targets = {*RESERVED_TARGETS, *(name.replace("-", "_") for name in config.built)}
        assert set(parsed.targets) <= targets
        wanted = config.behind(set(parsed.targets))
        some = [name for name in config.built if name in wanted][-1 if "only" in values else 0]
        assert Plan(load_config(values | {"only": some})).missing([some])
        for profile in filter(
            None, [parsed.profile] if isinstance(parsed.profile, str) else parsed.profile or []
        ):
            assert yaml.safe_load((CHECKOUT / profile / "profile.yaml").read_text())

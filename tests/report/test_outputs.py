"""The files as a whole: complete, repeatable, and safe for any label."""

import html
import re
import shutil
import subprocess
import sys

import pytest

from oddl.report import VIEWS
from oddl.report.__main__ import main
from oddl.report.formats.latex_text import escape
from tests.report.made_up import around

LABELS = ["a_b & <c>", "=1+1", "$x$", "a|b", "[x]*", "\\input{x}%#~^", "é 数据"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def compile_tables(suite, packages, options=""):
    tables = sorted((suite.manifest.results / "tables").glob("*.tex"))
    body = "\n".join(path.read_text() for path in tables)
    source = rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (suite.folder / "all.tex").write_text(f"{source}\n{body}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=suite.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@pytest.fixture
def odd_labels(suite):
    for number, label in enumerate(LABELS):
        for name in ("accuracy", "same-protocol"):
            suite.add(name, f"m{number}", around(50), method_label=label, benchmark_label=LABELS[0])
    suite.build("accuracy", "same-protocol", "report")
    return suite


def test_exactly_the_declared_files_are_written(paper):
    manifest = paper.manifest
    expected = {path for name in manifest.experiments for path in manifest.outputs(name)}
    assert {*manifest.figures.iterdir(), *(manifest.results / "tables").iterdir()} == expected
    assert all(path.stat().st_size < 200_000 for path in expected)


def test_another_process_writes_the_same_bytes_without_torch(paper, tmp_path):
    names = ["accuracy", "claims", "cells", "threshold", "samples"]
    paths = [*(p for name in names for p in paper.manifest.outputs(name)), paper.manifest.report]
    before = [path.read_bytes() for path in paths]
    for path in paths:
        path.unlink()
    script = f"""
import sys
from oddl.report.__main__ import main
assert main([sys.argv[1], "accuracy"]) == 0
assert "matplotlib" not in sys.modules
assert main([sys.argv[1], "report", *{names}]) == 0
assert not {{"torch", "oddl.data", "oddl.methods.registry"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, paper.save()], check=True)
    assert [path.read_bytes() for path in paths] == before


def test_the_report_is_one_page_in_the_promised_order(paper):
    page = paper.manifest.report.read_text()
    order = [
        "part-answer",
        "gap",
        "accuracy",
        "selection",
        "fuzzy",
        "claim-1",
        "routers",
        "not-run",
    ]
    assert [name for name in re.findall(r' id="(.*?)"', page) if name in order] == order
    assert page.count('class="claim"') == 12
    assert page.count('src="data:image/png') >= 12
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert str(paper.folder) not in page


def test_the_report_counts_a_shared_run_once_and_says_why_it_is_missing(suite):
    cell = suite.add("accuracy", "mir", [None] * 3, "split-cifar10", unavailable="No CIFAR here.")
    suite.declare("selection").cells.append(cell)
    suite.add("accuracy", "gss", [90, "diverged", "corrupt"])
    suite.build("report")
    text = " ".join(re.sub("<.*?>", " ", suite.manifest.report.read_text()).split())
    assert "2 of 6 planned runs are stored" in text
    assert "Split CIFAR10 3 30 min No CIFAR here. MIR" in text
    assert "never averaged as a score: GSS on Split MNIST, seed 1." in text
    assert "not read as a result: runs/run5.json" in text


def test_every_table_without_runs_says_so_and_carries_the_scale(untrained):
    experiments = untrained.manifest.experiments
    for view in VIEWS["table"]:
        untrained.declare(f"empty-{view}", view=view)
    untrained.manifest.experiments = {n: e for n, e in experiments.items() if e.kind == "table"}
    untrained.build(*untrained.manifest.experiments, "report")
    for path in [*(untrained.manifest.results / "tables").iterdir(), untrained.manifest.report]:
        assert "not run" in path.read_text().replace("What was not run", ""), path
        assert "Small scale." in path.read_text(), path


@needs_latex
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_the_tables_compile_and_fit_the_page(paper, columns):
    log = compile_tables(paper, "booktabs,graphicx", columns)
    assert "Overfull" not in log
    assert "too large" not in log


@needs_latex
def test_odd_labels_compile_with_booktabs_alone(odd_labels):
    assert "Output written" in compile_tables(odd_labels, "booktabs")


def test_odd_labels_stay_text(odd_labels):
    assert [row["label"] for row in odd_labels.rows("accuracy")] == [
        "'=1+1" if label == "=1+1" else label for label in LABELS
    ]
    markdown = odd_labels.text("accuracy", "md")
    for escaped in (r"a\_b & &lt;c&gt;", r"\$x\$", r"a\|b", r"\[x\]\*"):
        assert f"\n| {escaped} | cope |" in markdown
    page = odd_labels.manifest.report.read_text()
    assert "<c>" not in page
    assert all(label in html.unescape(page) for label in LABELS)
    assert escape("a_b & <c> -- é") == r"a\_b \& $<$c$>$ -{}- \'{e}"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (None, "acuracy", "Did you mean 'accuracy'?"),
        (None, "odd", "Unknown figure view"),
        ("{", "accuracy", "is not a manifest"),
    ],
)
def test_a_mistake_ends_with_one_message(suite, capsys, content, name, message):
    suite.declare("accuracy")
    suite.declare("odd", "figure", "routing")
    path = suite.save()
    if content:
        path.write_text(content)
    assert main([str(path), name]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line

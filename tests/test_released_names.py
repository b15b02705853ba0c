"""A program written against the first release still runs."""

import importlib
import inspect
import json
import re
import subprocess
import sys

import pytest
from helpers import CHECKOUT, SHORT, oddl

# Each module's own public names at that release, with the names of their parameters.
INTERFACE = json.loads((CHECKOUT / "tests/formats/1/interface.json").read_text())


@pytest.mark.parametrize("module", INTERFACE)
def test_every_name_imports_and_takes_its_arguments(module):
    imported = importlib.import_module(module)
    for name, arguments in re.findall(r"([\w.]+)(?:\((.*?)\))?", INTERFACE[module]):
        found = imported
        for part in name.split("."):
            found = getattr(found, part)
        if arguments:
            wanted = arguments.split(",")
            now = [key for key in inspect.signature(found).parameters if key in wanted]
            assert now == wanted, name


def test_a_former_name_gives_the_same_class_in_a_fresh_process():
    program = (
        "from baselines.mir import Mir; from oddl.method.variants import OddlS; import oddl.loop\n"
        "from oddl.methods.registry import find_method\n"
        "assert (Mir, OddlS) == (find_method('mir').learner, find_method('oddl-s').learner)\n"
        "assert oddl.loop.train is oddl.training.loop.train"
    )
    subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, check=True)


def test_a_package_of_the_users_may_be_called_baselines(tmp_path):
    (tmp_path / "baselines").mkdir()
    (tmp_path / "baselines/__init__.py").write_text("")
    (tmp_path / "baselines/reservoir.py").write_text("RATE = 0.01")
    (tmp_path / "mine.py").write_text(
        "from baselines.reservoir import RATE\n"
        "from oddl.baselines.reservoir import ReservoirReplay as Mine"
    )
    assert "finished" in oddl("run", "mine.py:Mine", "split-mnist", *SHORT, cwd=tmp_path)

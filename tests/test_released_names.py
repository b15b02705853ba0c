"""A program written against the first release still runs."""

import subprocess
import sys

from helpers import CHECKOUT, SHORT, oddl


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

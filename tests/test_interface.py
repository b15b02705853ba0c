"""The names that the manual shows."""

import importlib
import re

from helpers import CHECKOUT, SHORT, oddl


def test_every_name_that_the_manual_imports_is_exported():
    package, shown = importlib.import_module("oddl"), set()
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")):
        for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            for names in re.findall(r"^from oddl(?!\.baselines)\S* import (.+)", block, re.M):
                shown.update(names.split(", "))
            shown.update(re.findall(r"(?<!from )\boddl\.(\w+)", block))
    assert {"Model", "train"} <= shown <= set(package.__all__)
    assert all(getattr(package, name) for name in package.__all__)


def test_a_package_of_the_users_may_be_called_baselines(tmp_path):
    (tmp_path / "baselines").mkdir()
    (tmp_path / "baselines/__init__.py").write_text("")
    (tmp_path / "baselines/reservoir.py").write_text("RATE = 0.01")
    (tmp_path / "mine.py").write_text(
        "from baselines.reservoir import RATE\n"
        "from oddl.baselines.reservoir import ReservoirReplay as Mine"
    )
    assert "finished" in oddl("run", "mine.py:Mine", "split-mnist", *SHORT, cwd=tmp_path)

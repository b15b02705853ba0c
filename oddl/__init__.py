"""A reproducibility suite for task-free continual learning.

The names below are the public interface. They are imported on first use, so that the command
line and the report do not wait for PyTorch.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from oddl import moves

if TYPE_CHECKING:
    from oddl.base.errors import UserError
    from oddl.base.settings import AddedLater, Settings
    from oddl.base.state import Growing, Stateful
    from oddl.learning.learner import Learner
    from oddl.learning.memory import Memory, Reservoir
    from oddl.results.records import read_record
    from oddl.suite.frame import load_results
    from oddl.training.model import Model

__all__ = [
    "AddedLater",
    "Growing",
    "Learner",
    "Memory",
    "Model",
    "Reservoir",
    "Settings",
    "Stateful",
    "UserError",
    "load_results",
    "read_record",
]

_MODULES = {
    "AddedLater": "base.settings",
    "Growing": "base.state",
    "Learner": "learning.learner",
    "Memory": "learning.memory",
    "Model": "training.model",
    "Reservoir": "learning.memory",
    "Settings": "base.settings",
    "Stateful": "base.state",
    "UserError": "base.errors",
    "load_results": "suite.frame",
    "read_record": "results.records",
}

sys.meta_path.insert(0, moves.Importer())


def __getattr__(name: str) -> Any:
    if f"oddl.{name}" in moves.MOVED:
        return importlib.import_module(f"oddl.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'oddl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"oddl.{_MODULES[name]}"), name)

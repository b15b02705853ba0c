"""A reproducibility suite for task-free continual learning.

The names below are the public interface. They are imported on first use, so that the command
line and the report do not wait for PyTorch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddl.errors import UserError
    from oddl.learner import Learner
    from oddl.memory import Memory, Reservoir
    from oddl.model import Model
    from oddl.records import read_record
    from oddl.settings import AddedLater, Settings
    from oddl.state import Growing, Stateful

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
    "read_record",
]

_MODULES = {
    "AddedLater": "settings",
    "Growing": "state",
    "Learner": "learner",
    "Memory": "memory",
    "Model": "model",
    "Reservoir": "memory",
    "Settings": "settings",
    "Stateful": "state",
    "UserError": "errors",
    "read_record": "records",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'oddl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"oddl.{_MODULES[name]}"), name)

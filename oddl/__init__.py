"""A reproducibility suite for task-free continual learning.

The names below are the public interface. They are imported on first use, so that the command
line and the report do not wait for PyTorch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddl.base.errors import UserError
    from oddl.base.settings import AddedLater, Settings
    from oddl.base.state import Growing, Stateful
    from oddl.data import load_dataset
    from oddl.learning.learner import Learner, Mixture
    from oddl.learning.memory import Memory, Reservoir
    from oddl.probes import PROBES
    from oddl.results.records import read_record
    from oddl.suite.dataframe import load_results
    from oddl.training.loop import train
    from oddl.training.model import Model
    from oddl.training.runs import define_run

__all__ = [
    "PROBES",
    "AddedLater",
    "Growing",
    "Learner",
    "Memory",
    "Mixture",
    "Model",
    "Reservoir",
    "Settings",
    "Stateful",
    "UserError",
    "define_run",
    "load_dataset",
    "load_results",
    "read_record",
    "train",
]

_MODULES = {
    "PROBES": "probes",
    "AddedLater": "base.settings",
    "Growing": "base.state",
    "Learner": "learning.learner",
    "Memory": "learning.memory",
    "Mixture": "learning.learner",
    "Model": "training.model",
    "Reservoir": "learning.memory",
    "Settings": "base.settings",
    "Stateful": "base.state",
    "UserError": "base.errors",
    "define_run": "training.runs",
    "load_dataset": "data",
    "load_results": "suite.dataframe",
    "read_record": "results.records",
    "train": "training.loop",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'oddl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"oddl.{_MODULES[name]}"), name)

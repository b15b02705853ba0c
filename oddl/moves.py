"""The names that a release had, and where they are now. Every one of them keeps importing."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A moved package takes its modules along, unless they have a line of their own.
MOVED = {
    "baselines": "oddl.baselines",
    "oddl.archive": "oddl.base.archive",
    "oddl.checkpoints": "oddl.training.checkpoints",
    "oddl.contract": "oddl.training.contract",
    "oddl.environment": "oddl.training.environment",
    "oddl.errors": "oddl.base.errors",
    "oddl.evaluation": "oddl.training.evaluation",
    "oddl.fast": "oddl.learning.fast",
    "oddl.fast.convolution": "oddl.learning.kernels.convolution",
    "oddl.fast.process": "oddl.learning.kernels.process",
    "oddl.fast.products": "oddl.learning.kernels.products",
    "oddl.files": "oddl.base.files",
    "oddl.fuzzy": "oddl.streams.fuzzy",
    "oddl.gss": "oddl.learning.gss",
    "oddl.learner": "oddl.learning.learner",
    "oddl.loop": "oddl.training.loop",
    "oddl.memory": "oddl.learning.memory",
    "oddl.method": "oddl.methods.oddl",
    "oddl.metrics": "oddl.results.metrics",
    "oddl.model": "oddl.training.model",
    "oddl.names": "oddl.base.names",
    "oddl.nets": "oddl.learning.nets",
    "oddl.optim": "oddl.learning.optim",
    "oddl.protocols": "oddl.streams.protocols",
    "oddl.randomness": "oddl.base.randomness",
    "oddl.records": "oddl.results.records",
    "oddl.registry": "oddl.methods.registry",
    "oddl.report.probes": "oddl.results.extras",
    "oddl.report.study": "oddl.report.loading",
    "oddl.runs": "oddl.training.runs",
    "oddl.settings": "oddl.base.settings",
    "oddl.state": "oddl.base.state",
    "oddl.suite.manifest": "oddl.results.manifest",
    "oddl.summary": "oddl.training.summary",
    "oddl.theory": "oddl.probes.theory",
}

# Today's module: a name that it had, and that name's place now.
RENAMED = {
    "oddl.baselines.slda": {"BAND": "oddl.learning.moments:BAND"},
    "oddl.commands.verify": {"TOLERATED_POINTS": "oddl.results.agreement:TOLERATED_POINTS"},
    "oddl.report.loading": {
        "Study": "oddl.report.loading:SuiteResults",
        "Topic": "oddl.report.loading:ExperimentResults",
    },
    "oddl.results.manifest": {"Slot": "oddl.results.manifest:SeedFiles"},
    "oddl.suite.config": {"read_yaml": "oddl.suite.configfiles:read_yaml"},
    "oddl.suite.costs": {
        "TYPICAL_FROZEN_COMPONENTS": "oddl.methods.oddl.settings:TYPICAL_FROZEN_COMPONENTS"
    },
    "oddl.suite.jobs": {"Order": "oddl.suite.jobs:TrainingRequest"},
    "oddl.suite.plan": {"Need": "oddl.suite.plan:NeededRun"},
}


def place_now(module: str) -> str | None:
    if module in MOVED:
        return MOVED[module]
    package, _, name = module.rpartition(".")
    return f"{MOVED[package]}.{name}" if package in MOVED else None


def former_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has an entry in RENAMED."""

    def look_up(name: str) -> Any:
        if name not in RENAMED[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        place, _, attribute = RENAMED[module][name].partition(":")
        return getattr(importlib.import_module(place), attribute)

    return look_up


def stand_in(package: str) -> ModuleType:
    """A moved package under its former name, so that its modules are asked for by theirs."""
    module = ModuleType(package)
    module.__spec__, module.__path__ = ModuleSpec(package, None, is_package=True), []
    vars(module)["__getattr__"] = vars(module)["_moved"] = lambda name: getattr(
        importlib.import_module(MOVED[package]), name
    )
    return module


class Importer:
    """Answers a former name with today's module itself, so no class exists twice."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        # `baselines` is ours only if nothing of the user's has answered to that name.
        is_ours = top == "oddl" or "_moved" in getattr(sys.modules.get(top), "__dict__", ())
        place = place_now(name) if is_ours else None
        if place and importlib.util.find_spec(place):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        moved = importlib.import_module(place_now(name) or name)
        sys.modules[name] = stand_in(name) if hasattr(moved, "__path__") else moved

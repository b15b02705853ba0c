"""A run: what determines it, and the name that follows from that."""

import functools
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddl.base.errors import UserError
from oddl.base.names import match_name
from oddl.base.settings import BaseSettings, Execution, Settings, StreamSettings, with_known_keys
from oddl.data import DATASETS, dataset_fingerprint, load_dataset
from oddl.methods.registry import Method, find_method
from oddl.results.records import DataProfile, Record
from oddl.streams.protocols import STREAM_REVISION, Benchmark, family_of, find_benchmark

BUILT_IN = {  # data set: (family, classes)
    "mnist": ("mnist", 10),
    "mnist-5k": ("mnist", 10),
    "cifar10": ("cifar10", 10),
    "cifar100": ("cifar100", 100),
    "miniimagenet": ("miniimagenet", 100),
}

# Every method accepts these; a costly one uses them to shrink its budgets for short streams.
SCALE_PRESETS = ("quick", "tiny")


@dataclass(frozen=True)
class Run:
    method: Method
    benchmark: Benchmark
    seed: int
    data: DataProfile
    stream: StreamSettings
    learner: Settings
    execution: Execution

    @property
    def settings(self) -> dict[str, Any]:
        return self.stream.model_dump(mode="json") | self.learner.model_dump(mode="json")

    @functools.cached_property
    def name(self) -> str:
        """Changes with whatever changes the result, and with nothing else."""
        settings = self.stream.naming_values() | self.learner.naming_values()
        del settings["dataset"]
        determinants = {
            "method": self.method.key,
            "revision": self.method.revision,
            "benchmark": "own" if self.benchmark.is_own else self.benchmark.name,
            "stream_revision": STREAM_REVISION,
            "data": self.data.fingerprint,
            "seed": self.seed,
            "settings": settings,
        }
        return hashlib.sha256(json.dumps(determinants, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def path(self) -> Path:
        """Of its record, below the folder of runs."""
        method = re.sub(r"[^A-Za-z0-9+-]", "_", self.method.key)
        benchmark = "own-data" if self.benchmark.is_own else self.benchmark.name
        return Path(benchmark, method, f"seed{self.seed}-{self.name}.json")

    def __str__(self) -> str:
        return f"{self.method.label} on {self.benchmark.label}, seed {self.seed}"


def define_run(
    method: str,
    benchmark: str,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    data: DataProfile | None = None,
) -> Run:
    """Resolve settings, later ones winning: protocol, method, preset, then those given here.

    `data` stands in for a data set that cannot be looked at.
    """
    if seed < 0:
        raise UserError(f"A seed cannot be negative: {seed}.")
    found, place = find_method(method), find_benchmark(benchmark)
    given = with_known_keys(settings or {}, setting_names(found))
    if "dataset" in given and not place.is_own:
        given["dataset"] = match_name(str(given["dataset"]), DATASETS, "dataset")
    data = data or profile_data(given.get("dataset", place.dataset))
    protocol = given["protocol"] = place.protocol(data.family, given.get("protocol"))
    values = place.defaults(data.family, protocol, data.classes) | method_settings(
        found, place.kind_of_data(data.family), protocol, given
    )
    return Run(
        found,
        place,
        seed,
        data,
        StreamSettings.parse(_part(values, StreamSettings)),
        found.learner.settings_type.parse(_part(values, found.learner.settings_type)),
        Execution.parse(_part(values, Execution)),
    )


def run_behind(record: Record, data: DataProfile | None = None) -> Run:
    """Today's run with a record's settings. Its name differs if the record is stale."""
    settings = find_method(record.method).learner.settings_type.as_stored(record.settings)
    settings = StreamSettings.as_stored(settings)
    return define_run(record.method, record.benchmark, record.seed, settings, data)


def method_settings(
    method: Method, data: str, protocol: str, given: Mapping[str, Any]
) -> dict[str, Any]:
    values = dict(method.learner.defaults(data, protocol))
    presets: dict[str, dict[str, Any]] = {name: {} for name in SCALE_PRESETS}
    presets |= method.learner.presets(data)
    for name in filter(None, str(given.get("preset", "")).split(",")):
        values |= presets[match_name(name, presets, f"preset of {method.label}")]
    values |= {key: value for key, value in given.items() if key != "preset"}
    return with_known_keys(values, setting_names(method))


def setting_names(method: Method) -> list[str]:
    own = method.learner.settings_type.model_fields
    reserved = [*StreamSettings.model_fields, *Execution.model_fields, "preset"]
    if clashes := own.keys() & reserved:
        raise UserError(
            f"{method.label} cannot declare {min(clashes)!r}: the suite uses that name."
        )
    return [*own, *reserved]


def profile_data(source: str) -> DataProfile:
    if source in BUILT_IN:
        family, classes = BUILT_IN[source]
        fingerprint = dataset_fingerprint(source) or load_dataset(source).fingerprint
    else:
        data = load_dataset(source)
        fingerprint, classes = data.fingerprint, len(data.classes)
        family = family_of(tuple(data.train.x.shape[1:]), classes)
    return DataProfile(fingerprint=fingerprint, family=family, classes=classes)


def _part(values: Mapping[str, Any], kind: type[BaseSettings]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in kind.model_fields}

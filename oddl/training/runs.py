"""A run: what determines it, and the name that follows from that."""

import functools
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.imports import own_function
from oddl.base.names import match_name
from oddl.base.settings import BaseSettings, Execution, Settings, StreamSettings, with_known_keys
from oddl.data import BUILT_IN, DATASETS, dataset_fingerprint, load_dataset, may_hold_photos
from oddl.learning.average import AVERAGE_REVISION
from oddl.learning.encoders import encoder_key
from oddl.learning.nets.own import OWN_NETWORK_REVISION
from oddl.methods.registry import Method, find_method
from oddl.results.records import DataProfile, Record
from oddl.streams import check_stream, schedules
from oddl.streams.protocols import STREAM_REVISION, Benchmark, family_of, find_benchmark
from oddl.training.own_files import naming_digests, own_files

# Every method accepts these; a costly one uses them to shrink its budgets for short streams.
SCALE_PRESETS = ("quick", "tiny")
INPUT_SETTINGS = {"dataset", "image_size", "encoder", "own_tasks"}
# Features have no spatial order, so methods take the defaults that they have for this data.
UNORDERED = "permuted-mnist"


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
    def own_files(self) -> dict[str, str]:
        encoder, data = self.stream.encoder, self.data
        return own_files(self.method, self.learner, encoder, data.family, data.classes, self.seed)

    @functools.cached_property
    def name(self) -> str:
        """Changes with whatever changes the result, and with nothing else."""
        settings = self.stream.naming_values() | self.learner.naming_values()
        settings |= schedules.naming_values(self.stream, self.data.classes)
        del settings["dataset"]
        if is_own(self.learner.network) and not self.learner.redefines("network"):
            settings["network"] = own_function(self.learner.network, "network")[1]
            settings["network_revision"] = OWN_NETWORK_REVISION
        if self.stream.encoder:
            settings["encoder"] = encoder_key(self.stream.encoder)
        determinants = {
            "method": self.method.key,
            "revision": self.method.revision,
            "benchmark": "own" if self.benchmark.is_own else self.benchmark.name,
            "stream_revision": STREAM_REVISION,
            "data": self.data.version(self.stream.model_dump()),
            "seed": self.seed,
            "settings": settings,
        }
        if self.own_files:
            determinants["files"] = naming_digests(self.own_files)
        if self.learner.common("ema"):
            determinants["average_revision"] = AVERAGE_REVISION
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
    requested = with_known_keys(settings or {}, setting_names(found))
    own = found.learner.settings_type
    stream_keys = StreamSettings.model_fields.keys() - own.model_fields.keys()
    source = _inputs(found, place, requested)
    requested["dataset"] = source.dataset
    data = data or profile_data(source.dataset, size_on_loading(source.model_dump()))
    protocol = requested["protocol"] = place.protocol(data.family, requested.get("protocol"))
    values = place.defaults(data.family, protocol, data.classes)
    kind = place.kind_of_data(data.family)
    if source.encoder or is_features(data):
        values["network"], kind = "mlp", UNORDERED
    if data.tasks and source.own_tasks:
        values |= {"own_tasks": True, "tasks": data.tasks}
    values |= method_settings(found, kind, protocol, requested, place.is_own)
    run = Run(
        found,
        place,
        seed,
        data,
        StreamSettings.parse({key: values[key] for key in stream_keys & values.keys()}),
        own.parse(_part(values, own)),
        Execution.parse(_part(values, Execution)),
    )
    _refuse_nonsense(run)
    return run


def source_of(
    method: str, benchmark: Benchmark, settings: Mapping[str, Any]
) -> tuple[str, int | None]:
    """The data set that a run loads, and the size at which it does."""
    found = find_method(method)
    source = _inputs(found, benchmark, with_known_keys(settings, setting_names(found)))
    return source.dataset, size_on_loading(source.model_dump())


def _inputs(method: Method, benchmark: Benchmark, requested: Mapping[str, Any]) -> StreamSettings:
    """The settings that say what is loaded, which the defaults of all others depend on."""
    keys = INPUT_SETTINGS - method.learner.settings_type.model_fields.keys()
    values = {"dataset": benchmark.dataset, "own_tasks": True} | {
        key: requested[key] for key in keys & requested.keys()
    }
    if not benchmark.is_own:
        values["dataset"] = match_name(str(values["dataset"]), DATASETS, "dataset")
    elif values["dataset"] in DATASETS:  # its stream would differ from that of the same files
        raise UserError(f"dataset={values['dataset']} needs a built-in benchmark.")
    return StreamSettings.parse(values | {"protocol": "cope", "tasks": 1})


def size_on_loading(settings: Mapping[str, Any]) -> int | None:
    """An encoder resizes batch by batch, which spares memory where it enlarges."""
    if settings["encoder"] and not may_hold_photos(settings["dataset"]):
        return None
    return settings["image_size"]


def is_features(data: DataProfile) -> bool:
    return bool((data.model_extra or {}).get("features"))


def refuse_ignored(method: Method, settings: Settings) -> None:
    """A setting that changes nothing would still give a row of its own in a table."""
    ignored = [*method.learner.ignores, *([] if settings.network == "mlp" else ["mlp_width"])]
    for key in ignored:
        value = settings.common(key)
        if is_own(value) if key == "network" else value != Settings.model_fields[key].default:
            subject = method.label if key in method.learner.ignores else settings.network
            raise UserError(f"{key}={value} means nothing to {subject}. Leave it out.")
    if is_own(network := settings.common("network")):
        own_function(network, "network")


def _refuse_nonsense(run: Run) -> None:
    learner, stream = run.method.learner, run.stream
    _refuse_what_the_data_lacks(run)
    check_stream(stream, run.data.classes, run.benchmark.permuted)
    refuse_ignored(run.method, run.learner)
    if stream.encoder and is_features(run.data):
        raise UserError(f"{stream.dataset} already holds features, so it takes no encoder.")
    if (stream.encoder or is_features(run.data)) and run.learner.network.endswith("resnet"):
        raise UserError(f"network={run.learner.network} needs images. On features, use mlp.")
    refuse_absent_boundaries(run, learner.uses_boundaries)
    trains_to_predict = learner.needs_consolidation and not run.learner.consolidate_midstream
    if isinstance(stream.evaluate, int) and trains_to_predict:
        raise UserError(
            f"{run.method.label} trains before each prediction. To pay for that every "
            f"{stream.evaluate} samples, set consolidate_midstream=true."
        )


def _refuse_what_the_data_lacks(run: Run) -> None:
    stream, data = run.stream, run.data
    if stream.order == "given" and not run.benchmark.is_own:
        raise UserError(
            f"order=given needs data of your own: copies of {stream.dataset} differ in their "
            "order. Give the path of yours, or torchvision:NAME."
        )
    if stream.own_tasks and not data.is_absent:
        if not data.tasks:
            raise UserError(f"own_tasks=true, but {stream.dataset} names no tasks.")
        if stream.tasks != data.tasks:
            raise UserError(
                f"tasks={stream.tasks}, but {stream.dataset} has {data.tasks} tasks of its own. "
                "To pool them and split its classes, set own_tasks=false."
            )


def refuse_absent_boundaries(run: Run, uses_boundaries: bool) -> None:
    """Asked of the class, and again of the learner, whose settings may make it use them."""
    if uses_boundaries and run.stream.stream == "gaussian":
        raise UserError(f"{run.method.label} needs task boundaries, and stream=gaussian has none.")


def run_behind(record: Record, data: DataProfile | None = None) -> Run:
    """Today's run with a record's settings. Its name differs if the record is stale."""
    settings = as_stored(record.method, record.settings)
    return define_run(record.method, record.benchmark, record.seed, settings, data)


def as_stored(method: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings, with the old behaviour for those that came after it was written."""
    return StreamSettings.as_stored(find_method(method).learner.settings_type.as_stored(settings))


def method_settings(
    method: Method,
    data: str,
    protocol: str,
    requested: Mapping[str, Any],
    is_own_data: bool = False,
) -> dict[str, Any]:
    values = dict(method.learner.defaults(data, protocol))
    presets: dict[str, dict[str, Any]] = {name: {} for name in SCALE_PRESETS}
    presets |= method.learner.presets(data)
    if is_own_data:
        values |= presets.get("own-data", {})
    for name in filter(None, str(requested.get("preset", "")).split(",")):
        values |= presets[match_name(name, presets, f"preset of {method.label}")]
    values |= {key: value for key, value in requested.items() if key != "preset"}
    return with_known_keys(values, setting_names(method))


def setting_names(method: Method) -> list[str]:
    own = method.learner.settings_type.model_fields
    reserved = [*StreamSettings.model_fields, *Execution.model_fields, "preset"]
    # A method that had a setting before the suite gained one of that name keeps it.
    if clashes := (own.keys() & reserved) - StreamSettings.as_stored({}).keys():
        raise UserError(
            f"{method.label} cannot declare {min(clashes)!r}: the suite uses that name."
        )
    return [*own, *reserved]


def profile_data(source: str, image_size: int | None = None) -> DataProfile:
    marks: dict[str, Any] = {}
    if source in BUILT_IN:
        family, classes = BUILT_IN[source].facts.family, BUILT_IN[source].facts.classes
        fingerprint = dataset_fingerprint(source) or load_dataset(source).fingerprint
    else:
        data = load_dataset(source, image_size)
        marks = {"order_fingerprint": data.order_fingerprint}
        if data.train.x.is_floating_point():
            marks["features"] = True
        if data.tasks:
            marks |= {"tasks": len(data.tasks), "task_fingerprint": data.task_fingerprint}
        fingerprint, classes = data.fingerprint, len(data.classes)
        family = family_of(tuple(data.train.x.shape[1:]), classes)
    return DataProfile(fingerprint=fingerprint, family=family, classes=classes, **marks)


def _part(values: Mapping[str, Any], kind: type[BaseSettings]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in kind.model_fields}

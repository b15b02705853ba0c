"""About how long a run takes on one core, and how much memory it needs.

A rough count of the work is corrected by the stored runs most like the one asked about.
"""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any, NamedTuple

from oddl.base.errors import UserError
from oddl.base.settings import Settings, StreamSettings
from oddl.data import BUILT_IN, is_at_hand, load_dataset
from oddl.learning.kernels import compiled
from oddl.learning.learner import Learner, Workload
from oddl.methods.registry import Method
from oddl.results.records import DataProfile, Record
from oddl.training.runs import Run, size_on_loading

SECONDS_PER_PASS = {"mlp": 5e-5, "slim-resnet": 6e-3, "resnet": 5e-2}  # forward and backward
SECONDS_TO_SET_UP = 1
CUDA_HOST_MB = 4000  # an allowance for the driver, and for the kernels of cuDNN and cuBLAS
GUESSED_GPU_GAIN = 8  # on a convolutional network; an MLP's step is bound by Python on either


class DataSize(NamedTuple):
    images: int  # to train on
    shape: tuple[int, ...]
    megabytes: float


def samples_in(settings: Mapping[str, Any], family: str, available: int | None = None) -> int:
    available = available or BUILT_IN.get(settings["dataset"], BUILT_IN[family]).facts.images
    if sizes := settings.get("task_sizes"):
        return sum(sizes)
    per_task = settings["samples_per_task"]
    return min(available, per_task * settings["tasks"]) if per_task else available


def own_size(settings: Mapping[str, Any], data: DataProfile) -> DataSize | None:
    """None for a built-in data set, and for one that is absent or has changed."""
    if settings["dataset"] in BUILT_IN or not is_at_hand(settings["dataset"]):
        return None
    side = size_on_loading(StreamSettings.as_stored(settings))
    return _measured(settings["dataset"], side, data.fingerprint)


@functools.cache
def _measured(source: str, side: int | None, fingerprint: str) -> DataSize | None:
    with contextlib.suppress(UserError):
        if (data := load_dataset(source, side)).fingerprint == fingerprint:
            megabytes = (data.train.x.nbytes + data.test.x.nbytes) / 1e6
            return DataSize(len(data.train), tuple(data.train.x.shape[1:]), megabytes)
    return None


def _stated_seconds(
    learner: type[Learner[Any]], settings: Mapping[str, Any], family: str, own: DataSize | None
) -> float:
    network = settings["network"]
    per_pass = SECONDS_PER_PASS.get(network, SECONDS_PER_PASS["slim-resnet"])
    if own is None or settings.get("encoder"):
        per_pass *= 7 if family == "miniimagenet" and network != "mlp" else 1
    else:  # the seconds above are for 784 inputs to the MLP, and for 32×32 pixels
        inputs, pixels = math.prod(own.shape), math.prod(own.shape[1:])
        per_pass *= max(1, (inputs + 400) / (784 + 400) if network == "mlp" else pixels / 32**2)
    samples = samples_in(settings, family, own and own.images)
    load = Workload(samples, per_pass, colour=family != "mnist")
    try:
        return SECONDS_TO_SET_UP + learner.cost(settings, load)
    except Exception:  # a user's method, with a `cost` or settings of another meaning
        return SECONDS_TO_SET_UP + Learner.cost({}, load)


class Estimator:
    """For runs on one kind of device. A GPU is a guess until a run on one is stored."""

    def __init__(self, records: Iterable[Record], device: str = "cpu") -> None:
        self.device = device
        self.records: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            if record.status == "finished" and "dataset" in record.settings:
                self.records[record.method].append(record)
        self.corrections: dict[str, dict[tuple[str, ...], float]] = {}

    def seconds(self, run: Run, probing_seconds: float = 0) -> float:
        settings, family = run.settings, run.data.family
        if run.method.name not in self.corrections:
            self.corrections[run.method.name] = self._corrections(run.method)
        ratios = self.corrections[run.method.name]
        likenesses = _likenesses(run.benchmark.name, settings)
        # The compiled layers are about twice as fast, so runs on this machine's kind come first.
        layers = "compiled" if compiled.target else "pytorch"
        keys = [
            (device, *key, *same_layers)
            for device in (self.device, "cpu")
            for key in likenesses
            for same_layers in ([layers], [])
        ]
        known = next((key for key in keys if key in ratios), ("cpu",))
        ratio = ratios.get(known, 1.0)
        if known[0] != self.device and settings["network"] != "mlp":
            ratio /= GUESSED_GPU_GAIN
        own = own_size(settings, run.data)
        share = samples_in(settings, family, own and own.images) / BUILT_IN[family].facts.images
        stated = _stated_seconds(run.method.learner, settings, family, own)
        return ratio * stated + share * probing_seconds

    def _corrections(self, method: Method) -> dict[tuple[str, ...], float]:
        ratios = defaultdict(list)
        for record in self.records[method.name]:
            with contextlib.suppress(KeyError, TypeError):  # a record with settings missing
                own = own_size(record.settings, record.data)
                if own is None and record.settings["dataset"] not in BUILT_IN:
                    continue  # the size that it was timed at is unknown
                rough = _stated_seconds(method.learner, record.settings, record.data.family, own)
                seconds = max(
                    record.cpu_seconds, 0 if self.device == "cpu" else record.train_seconds
                )
                device, layers = record.environment.device, record.environment.kernels
                for key in _likenesses(record.benchmark, record.settings):
                    ratios[device, *key].append(seconds / rough)
                    ratios[device, *key, layers].append(seconds / rough)
        return {key: median(values) for key, values in ratios.items()}


def _likenesses(benchmark: str, settings: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """From the same cell to any run of the method on the same network."""
    stored = StreamSettings.as_stored(Settings.as_stored(settings))
    cell = str(sorted((key, str(value)) for key, value in stored.items() if key != "timed_alone"))
    network = settings["network"]
    return [("cell", benchmark, cell), ("benchmark", network, benchmark), ("network", network)]


def memory_mb(run: Run, device: str = "cpu") -> int:
    """Of the host."""
    megabytes: float = BUILT_IN[run.data.family].facts.memory_mb
    megabytes += 0 if device == "cpu" else CUDA_HOST_MB
    if own := own_size(run.settings, run.data):
        # Data is held twice while it is read. Stored samples are float32, and scoring copies them.
        held = min(run.learner.memory, own.images) * math.prod(own.shape) * 4 / 1e6
        megabytes += 2 * own.megabytes + (0 if run.stream.encoder else 2 * held)
    return math.ceil(megabytes)

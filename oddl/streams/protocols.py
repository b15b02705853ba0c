"""The benchmarks, and the stream and memory that each protocol gives them (docs/benchmarks.md)."""

from dataclasses import dataclass
from typing import Any

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.names import match_name
from oddl.data import FILE_SUFFIXES, is_torchvision
from oddl.data.disk import is_there

# Raise this when a stream changes for the same settings and seed; every stored run goes stale.
STREAM_REVISION = 1

# (data, protocol): (memory, samples per task). A data set's first protocol is its default.
PROTOCOLS: dict[tuple[str, str], tuple[int, int | None]] = {
    ("mnist", "cope"): (2000, None),
    ("mnist", "gmed"): (500, 1000),
    ("mnist", "cndpm"): (500, None),
    ("cifar10", "cope"): (1000, None),
    ("cifar10", "gmed"): (500, 9500),
    ("cifar10", "cndpm"): (1000, None),
    ("cifar100", "cope"): (5000, None),
    ("cifar100", "gmed"): (10000, None),
    ("cifar100", "cndpm"): (1000, None),
    ("miniimagenet", "gmed"): (10000, 2280),
    ("permuted-mnist", "gmed"): (500, 950),
}

CIFAR100_SUPERCLASS_ORDER = (
    *(4, 30, 55, 72, 95, 1, 32, 67, 73, 91, 54, 62, 70, 82, 92, 9, 10, 16, 28, 61),
    *(0, 51, 53, 57, 83, 22, 39, 40, 86, 87, 5, 20, 25, 84, 94, 6, 7, 14, 18, 24),
    *(3, 42, 43, 88, 97, 12, 17, 37, 68, 76, 23, 33, 49, 60, 71, 15, 19, 21, 31, 38),
    *(34, 63, 64, 66, 75, 26, 45, 77, 79, 99, 2, 11, 35, 46, 98, 27, 29, 44, 78, 93),
    *(36, 50, 65, 74, 80, 47, 52, 56, 59, 96, 8, 13, 48, 58, 90, 41, 69, 81, 85, 89),
)


@dataclass(frozen=True)
class Benchmark:
    name: str  # registered, or a user's data as it was typed
    label: str
    dataset: str
    tasks: int | None = None  # a user's data gets about two classes a task
    fuzzy: bool = False
    permuted: bool = False

    @property
    def is_own(self) -> bool:
        return self.name not in BENCHMARKS

    def kind_of_data(self, family: str) -> str:
        """What a method's defaults and the protocols are looked up by."""
        return "permuted-mnist" if self.permuted else family

    def protocol(self, family: str, typed: str | None) -> str:
        offered = [name for data, name in PROTOCOLS if data == self.kind_of_data(family)]
        if typed is None:
            return offered[0]
        protocol = match_name(str(typed), dict.fromkeys(name for _, name in PROTOCOLS), "protocol")
        if protocol not in offered:
            raise UserError(f"{self.name} has no {protocol} protocol; use {' or '.join(offered)}.")
        return protocol

    def defaults(self, family: str, protocol: str, classes: int) -> dict[str, Any]:
        memory, samples_per_task = PROTOCOLS[self.kind_of_data(family), protocol]
        return {
            "protocol": protocol,
            "dataset": self.dataset,
            "tasks": self.tasks or min(20, (classes + 1) // 2),
            "samples_per_task": samples_per_task,
            "fuzzy": "ramp" if self.fuzzy else "sharp",
            "memory": memory,
            "mlp_init": "pytorch" if (family, protocol) == ("mnist", "gmed") else "xavier",
            "network": default_network(family),
        }


BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("split-mnist", "Split MNIST", "mnist", 5),
        Benchmark("split-cifar10", "Split CIFAR10", "cifar10", 5),
        Benchmark("split-cifar100", "Split CIFAR100", "cifar100", 20),
        Benchmark("split-miniimagenet", "Split mini-ImageNet", "miniimagenet", 20),
        Benchmark("permuted-mnist", "Permuted MNIST", "mnist", 10, permuted=True),
        Benchmark("fuzzy-mnist", "Fuzzy MNIST", "mnist", 5, fuzzy=True),
        Benchmark("fuzzy-cifar10", "Fuzzy CIFAR10", "cifar10", 5, fuzzy=True),
        Benchmark("fuzzy-miniimagenet", "Fuzzy mini-ImageNet", "miniimagenet", 20, fuzzy=True),
    )
}


def find_benchmark(typed: str) -> Benchmark:
    if is_torchvision(typed):
        return Benchmark(typed, typed.partition(":")[2].replace(":", " "), typed)
    path = user_path(typed)
    has_suffix = path.suffix.lower() in FILE_SUFFIXES
    if not (has_suffix or is_own(typed) or "/" in typed):
        try:
            return BENCHMARKS[match_name(typed, BENCHMARKS, "benchmark")]
        except UserError:
            if not (typed and is_there(path)):
                raise
    # The leading ./ keeps a folder called `mnist` apart from the built-in data set.
    source = str(path) if len(path.parts) > 1 else f"./{path}"
    label = typed.rpartition(":")[2] if is_own(typed) else path.stem if has_suffix else path.name
    return Benchmark(typed, label, source)


def family_of(shape: tuple[int, ...], classes: int) -> str:
    """The built-in data set whose defaults suit a user's images."""
    channels, height, width = shape
    if min(height, width) < 16 or (channels == 1 and max(height, width) <= 32):
        return "mnist"
    return "cifar10" if classes <= 20 else "cifar100"


def default_network(family: str) -> str:
    return "mlp" if family == "mnist" else "slim-resnet"

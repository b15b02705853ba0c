"""The interface between a method and the loop (docs/adding-a-method.md)."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from oddl.base.randomness import generator_for
from oddl.base.settings import Settings
from oddl.base.state import CPU, Stateful, parts
from oddl.learning.kernels.process import denormals_flushed, has_bfloat16
from oddl.learning.memory import Memory
from oddl.learning.nets import Classifier
from oddl.learning.optim import SGD, Adam, Work

SettingsT = TypeVar("SettingsT", bound=Settings)
NetT = TypeVar("NetT", bound=nn.Module)
MemoryT = TypeVar("MemoryT", bound=Memory)


@dataclass(frozen=True)
class Setup:
    """All that a learner knows of its data before the stream starts."""

    shape: tuple[int, ...]  # channels, height, width
    classes: int
    seed: int = 0
    device: torch.device = CPU


class Learner(Stateful, Generic[SettingsT]):
    """A method: build its parts in `build`, learn in `observe`, answer in `predict`.

    Subclass `Learner[MySettings]` to declare settings. Attributes are checkpointed as they are.
    """

    revision: ClassVar[int] = 1
    """Raise this when the behaviour changes; that makes the method's stored runs stale."""
    uses_boundaries: ClassVar[bool] = False
    """Only then is `begin_task` called. Tables mark the method."""
    needs_consolidation: ClassVar[bool] = False
    """It cannot predict at all before `consolidate`."""
    shuffles_stream: ClassVar[bool] = False
    """A reference that is given the stream in random order."""
    settings_type: ClassVar[type[Settings]] = Settings
    not_state: ClassVar[tuple[str, ...]] = ("setup", "memories")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in getattr(base, "__args__", ()):
                if isinstance(argument, type) and issubclass(argument, Settings):
                    cls.settings_type = argument

    def __init__(self, settings: SettingsT, setup: Setup) -> None:
        self.settings = settings
        self.setup = setup
        self.random = generator_for(setup.seed, "method")
        self.memory_random = generator_for(setup.seed, "memory")
        self.initialisation_random = generator_for(setup.seed, "initialisation")
        self.work = Work()
        self.samples_seen = 0
        self.traces: dict[str, list[tuple[int, float]]] = {}
        self.memories: list[Memory] = []
        self.build()

    # What a method defines

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        """Settings that depend on the protocol, or on `data`: `mnist`, `permuted-mnist`,
        `cifar10`, `cifar100` or `miniimagenet`. A user's data counts as the nearest of these."""
        return {}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        """Named bundles of settings, chosen with `preset=NAME`. The quick suite applies `quick`,
        and the smoke suite and the contract apply `tiny`, where a method defines them."""
        return {}

    def build(self) -> None:
        """Create networks, optimisers and memories."""

    def begin_task(self, task: int, tasks: int) -> None:
        """Called before each task's first batch, if the method `uses_boundaries`."""

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Learn from images `x` (N×C×H×W, float32 in 0–1) with labels `y`."""
        raise NotImplementedError

    def consolidate(self) -> None:
        """Training that must come before predicting. It only ever runs on a copy."""

    def predict(self, x: Tensor) -> Tensor:
        """A label per image. Runs on a copy, in evaluation mode, without gradients."""
        raise NotImplementedError

    # What a method builds with

    def new_net(self, make: Callable[[], NetT]) -> NetT:
        """Call `make` with the initialisation generator in place of the global one."""
        seed = int(torch.randint(2**62, (), generator=self.initialisation_random))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return make().to(self.setup.device)

    def new_classifier(self, outputs: int | None = None) -> Classifier:
        network, setup = self.settings.network, self.setup
        bfloat16, xavier = self.precision == "bfloat16", self.settings.mlp_init == "xavier"
        return self.new_net(
            lambda: Classifier(network, setup.shape, outputs or setup.classes, bfloat16, xavier)
        )

    def new_memory(self, kind: type[MemoryT], capacity: int | None = None) -> MemoryT:
        capacity = self.settings.memory if capacity is None else capacity
        memory = kind(capacity, self.setup.shape, self.memory_random, self.setup.device)
        self.memories.append(memory)
        return memory

    def sgd(self, net: nn.Module, lr: float | None = None, **options: float) -> SGD:
        return SGD(net, lr or self.settings.lr, self.work, **options)

    def adam(self, net: nn.Module, lr: float | None = None, **options: Any) -> Adam:
        return Adam(net, lr or self.settings.lr, self.work, **options)

    def trace(self, name: str, value: float) -> None:
        """Put a value in the record, against the number of samples seen."""
        self.traces.setdefault(name, []).append((self.samples_seen, float(value)))

    # What the loop calls

    @property
    def precision(self) -> str:
        if self.settings.precision != "auto":
            return self.settings.precision
        # An MLP's step is bound by reading its weights, so casting them first only costs.
        pays = self.settings.network != "mlp" and has_bfloat16(self.setup.device)
        return "bfloat16" if pays else "float32"

    def learn(self, x: Tensor, y: Tensor) -> None:
        self.samples_seen += len(y)
        with denormals_flushed():
            self.observe(x, y)

    def predictor(self, consolidate: bool = True) -> Self:
        """A copy that is ready to `predict`. This learner stays as it is."""
        twin = copy.deepcopy(self)
        if consolidate:
            with denormals_flushed(), torch.enable_grad():
                twin.consolidate()
        for net in parts(twin, nn.Module):
            net.eval()
        return twin

    def samples_stored(self) -> int:
        """Override this if the method keeps samples anywhere but in a `new_memory`."""
        return sum(map(len, self.memories))

    def parameter_counts(self) -> dict[str, int]:
        return {"total": count_parameters(*parts(self, nn.Module))}


class Mixture(Learner[SettingsT]):
    """A learner that lets one of its components classify each image."""

    def affinities(self, x: Tensor) -> Tensor:
        """Images × components: how well each component explains each image."""
        raise NotImplementedError

    def classify_with(self, component: int, x: Tensor) -> Tensor:
        raise NotImplementedError

    def classify_routed(self, x: Tensor, chosen: Tensor) -> Tensor:
        labels = torch.empty_like(chosen)
        for component in chosen.unique().tolist():
            labels[chosen == component] = self.classify_with(component, x[chosen == component])
        return labels

    def predict(self, x: Tensor) -> Tensor:
        return self.classify_routed(x, self.affinities(x).argmax(dim=1))


def count_parameters(*nets: nn.Module) -> int:
    """Layers that several networks share count once."""
    return sum(p.numel() for p in set(itertools.chain(*(net.parameters() for net in nets))))

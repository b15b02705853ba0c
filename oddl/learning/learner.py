"""The interface between a method and the loop (docs/adding-a-method.md)."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from oddl.base.errors import UserError
from oddl.base.imports import is_own_module
from oddl.base.randomness import generator_for
from oddl.base.settings import Settings
from oddl.base.state import CPU, Stateful, copied, parts
from oddl.learning.average import Average, BatchAverage
from oddl.learning.kernels.process import denormals_flushed, has_bfloat16
from oddl.learning.memory import Memory
from oddl.learning.nets import Classifier
from oddl.learning.nets.classifier import RESNET_WIDTHS
from oddl.learning.nets.own import with_copied_inputs
from oddl.learning.optim import SGD, Adam, Optimizer, RMSProp, Work

SettingsT = TypeVar("SettingsT", bound=Settings)
NetT = TypeVar("NetT", bound=nn.Module)
OptimizerT = TypeVar("OptimizerT", bound=Optimizer)
MemoryT = TypeVar("MemoryT", bound=Memory)


@dataclass(frozen=True)
class Setup:
    """All that a learner knows of its data before the stream starts."""

    shape: tuple[int, ...]  # channels, height, width
    classes: int
    seed: int = 0
    device: torch.device = CPU


@dataclass(frozen=True)
class Workload:
    """What a method is told when it is asked for its cost."""

    samples: int
    seconds_per_pass: float  # of one image through its network, forward and backward
    colour: bool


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
    models_pixels: ClassVar[bool] = False
    """It needs inputs in 0–1, so features reach it through a sigmoid."""
    ignores: ClassVar[tuple[str, ...]] = ()
    """Of `network`, `mlp_width` and `ema`, those that mean nothing to it. They are refused."""
    passes: ClassVar[float] = 2
    """Through its network per arriving sample, at one iteration and ten replayed images."""
    settings_type: ClassVar[type[Settings]] = Settings
    not_state: ClassVar[tuple[str, ...]] = ("setup", "memories", "_averages")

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
        self._averages: list[Average] = []  # of the weights, under `ema`
        self._batch_averages: list[Average] = []
        self.build()
        if decay := settings.common("ema"):
            # Networks that torch.optim trains are followed once a batch.
            followed = {p for average in self._averages for p in average.net.parameters()}
            others = (
                net for net in parts(self, nn.Module) if followed.isdisjoint(net.parameters())
            )
            self._batch_averages = [BatchAverage(net, decay) for net in others if net.state_dict()]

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

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        """A run's rough seconds on one core, which stored runs then correct."""
        replayed = (10 + settings.get("replay_batch", 10)) / 20
        passes = cls.passes * settings.get("iterations", 1) * replayed
        return load.samples * passes * load.seconds_per_pass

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

    def class_scores(self, x: Tensor) -> Tensor:
        """Images × classes, highest at the prediction. By default the logits of `self.net`."""
        net = getattr(self, "net", None)
        if isinstance(net, Classifier):
            logits = net.logits(x)
            if torch.equal(logits.argmax(dim=1), self.predict(x)):
                return logits
        raise UserError(f"{type(self).__name__} has no scores: it defines no `class_scores`.")

    def image_features(self, x: Tensor) -> Tensor:
        """Images × features. By default what the last layer of `self.net` reads."""
        net = getattr(self, "net", None)
        if isinstance(net, Classifier):
            return net.features(x)
        raise UserError(f"{type(self).__name__} has no features: it defines no `image_features`.")

    # What a method builds with

    def new_net(self, make: Callable[[], NetT]) -> NetT:
        """Call `make` with the initialisation generator in place of the global one."""
        seed = int(torch.randint(2**62, (), generator=self.initialisation_random))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            net = make().to(self.setup.device)
        if is_own_module(type(self).__module__) and not isinstance(net, Classifier):
            net.register_forward_pre_hook(with_copied_inputs)
        return net

    def new_classifier(self, outputs: int | None = None) -> Classifier:
        """The network that the settings name."""
        network, setup = self.settings.network, self.setup
        bfloat16, xavier = self.precision == "bfloat16", self.settings.mlp_init == "xavier"
        outputs, width = outputs or setup.classes, self.settings.common("mlp_width")
        return self.new_net(
            lambda: Classifier(network, setup.shape, outputs, bfloat16, xavier, width)
        )

    def new_memory(self, kind: type[MemoryT], capacity: int | None = None) -> MemoryT:
        """By default of the size that `memory` allows."""
        capacity = self.settings.memory if capacity is None else capacity
        memory = kind(capacity, self.setup.shape, self.memory_random, self.setup.device)
        self.memories.append(memory)
        return memory

    def sgd(self, net: nn.Module, lr: float | None = None, **options: float) -> SGD:
        """Takes `momentum` and `weight_decay`."""
        return self._averaged(SGD(net, lr or self.settings.lr, self.work, **options))

    def adam(self, net: nn.Module, lr: float | None = None, **options: Any) -> Adam:
        """Takes `betas`."""
        return self._averaged(Adam(net, lr or self.settings.lr, self.work, **options))

    def rmsprop(self, net: nn.Module, lr: float | None = None) -> RMSProp:
        return self._averaged(RMSProp(net, lr or self.settings.lr, self.work))

    def _averaged(self, optimizer: OptimizerT) -> OptimizerT:
        if decay := self.settings.common("ema"):
            optimizer.average = Average(optimizer.net, decay)
            self._averages.append(optimizer.average)
        return optimizer

    def trace(self, name: str, value: float) -> None:
        """Put a value in the record, against the number of samples seen."""
        self.traces.setdefault(name, []).append((self.samples_seen, float(value)))

    # What the loop calls

    @property
    def precision(self) -> str:
        if self.settings.precision != "auto":
            return self.settings.precision
        # An MLP's step is bound by reading its weights, so casting them first only costs.
        # On a CPU, the compiled layers are faster in float32.
        device = self.setup.device
        pays = (
            self.settings.network in RESNET_WIDTHS
            and device.type == "cuda"
            and has_bfloat16(device)
        )
        return "bfloat16" if pays else "float32"

    def learn(self, x: Tensor, y: Tensor) -> None:
        self.samples_seen += len(y)
        with denormals_flushed():
            self.observe(x, y)
        for average in self._batch_averages:
            average.update()

    def lacks_final_training(self) -> bool:
        """Whether `consolidate` could change its predictions now."""
        return type(self).consolidate is not Learner.consolidate

    def predictor(self, consolidate: bool = True) -> Self:
        """A copy that is ready to `predict`. This learner stays as it is."""
        twin = copied(self)
        for average in (*twin._batch_averages, *twin._averages):
            average.replace_weights()
        if consolidate:
            with denormals_flushed(), torch.enable_grad():
                twin.consolidate()
            for average in twin._averages:
                average.replace_weights()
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
        """That component's label for each image."""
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

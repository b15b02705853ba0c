"""A growing mixture as in ODDL, whose components are class means of frozen features."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from oddl.learning import moments
from oddl.learning.learner import Learner, Workload
from oddl.learning.memory import Memory
from oddl.learning.patches import PatchFeatures, RandomFeatures
from oddl.methods.plus import settings
from oddl.methods.plus.discrepancy import Reference
from oddl.methods.plus.settings import PlusSettings

FITTED_ON = 1000  # images at the start of the stream, if the memory holds so many
FEWEST_IN_A_PAIR = 10


class OddlPlus(Learner[PlusSettings]):
    """A sample waits as an image, then as features in the window, and ends in running sums."""

    needs_consolidation = True
    ignores = ("network", "mlp_width", "ema")

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return settings.defaults(data)

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return settings.PRESETS

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        size = 2 * settings["filters"] * settings["grid"] ** 2
        return load.samples * (
            3e-6 * settings["filters"] * (1 + settings["flip"]) + 3e-11 * size**2
        )

    def build(self) -> None:
        s, device = self.settings, self.setup.device
        self.interval = min(s.check_every, s.memory // 5)
        self.window_size = min(s.window, s.memory - self.interval) if s.threshold else 0
        self.waiting = self.new_memory(Memory)
        self.encoder = self.new_encoder()
        self.centre = self.products = self.sums = self.counts = torch.zeros(0, device=device)
        self.window = self.whitened = torch.zeros(0, device=device)
        self.window_labels = torch.zeros(0, dtype=torch.long, device=device)
        self.reference = Reference(device)
        self.pair_labels: list[int] = []  # the class of each (component, class) pair
        self.open_pairs: dict[int, int] = {}  # the newest component's, by class
        self.trace("components", 1)

    def new_encoder(self) -> PatchFeatures | RandomFeatures | None:
        s = self.settings
        if self.setup.shape[1:] == (1, 1):
            return None
        if s.features == "random":
            return RandomFeatures(2 * s.filters * s.grid**2)
        return PatchFeatures(s.filters, s.patch_sides, s.grid, s.flip)

    def observe(self, x: Tensor, y: Tensor) -> None:
        while len(y):
            due = self.interval if len(self.centre) else min(FITTED_ON, self.settings.memory)
            room = due - len(self.waiting)
            self.waiting.append(x[:room], y[:room])
            x, y = x[room:], y[room:]
            if len(self.waiting) == due:
                self.encode_waiting()
                self.learn_oldest(len(self.window) - self.window_size)
                self.check()

    def encode_waiting(self) -> None:
        x, is_first = self.waiting.x, not len(self.centre)
        if is_first and self.encoder:
            self.encoder.fit(x, self.initialisation_random)
        z = self.encode(x)
        if is_first:
            self.centre = z.mean(dim=0)  # float32 sums of centred values lose little
            self.products, self.sums = z.new_zeros(z.shape[1], z.shape[1]), z[:0].clone()
            self.reference.fit(z - self.centre)
        z = z - self.centre
        self.window = torch.cat([self.window, z])
        self.whitened = torch.cat([self.whitened, z @ self.reference.whitening])
        self.window_labels = torch.cat([self.window_labels, self.waiting.y])
        self.waiting.clear()

    def learn_oldest(self, count: int) -> None:
        """Move samples from the window into the newest component."""
        if count > 0:
            self.add(self.window[:count], self.window_labels[:count])
            self.reference.add(self.whitened[:count])
            self.window, self.whitened, self.window_labels = (
                rows[count:].clone() for rows in (self.window, self.whitened, self.window_labels)
            )

    def add(self, z: Tensor, y: Tensor) -> None:
        labels = y.tolist()
        for label in sorted(set(labels) - self.open_pairs.keys()):
            self.open_pairs[label] = len(self.pair_labels)
            self.pair_labels.append(label)
            self.sums = torch.cat([self.sums, z.new_zeros(1, z.shape[1])])
            self.counts = torch.cat([self.counts, z.new_zeros(1)])
        rows = y.new_tensor(list(self.open_pairs.values()))
        members = (y.new_tensor(list(self.open_pairs))[:, None] == y).to(z)
        self.sums[rows] += members @ z
        self.counts[rows] += members.sum(dim=1)
        moments.add_products(self.products, z)

    def check(self) -> None:
        threshold, learned = self.settings.threshold, sum(self.reference.counts)
        if not threshold or len(self.window) < 2 or learned < max(2, self.window_size // 2):
            return
        shift = self.reference.compare(self.whitened)
        self.trace("min_discrepancy", shift.discrepancy)
        if shift.discrepancy >= threshold and shift.is_beyond_chance:
            self.learn_oldest(shift.start)
            self.open_pairs = {}
            self.reference.clear()
            self.trace("expansions", shift.discrepancy)
            self.trace("components", len(self.traces["components"]) + 1)

    def consolidate(self) -> None:
        if len(self.waiting):
            self.encode_waiting()
        if len(self.window):
            self.add(self.window, self.window_labels)
        means = moments.to_covariance(self.products, self.sums, self.counts)
        diagonal = self.products.diagonal()
        between = means.square().mean()  # keeps it invertible where a pair's images are all alike
        diagonal += self.settings.shrinkage * diagonal.mean() + 1e-4 * between + 1e-9
        self.weights, biases = moments.discriminants(self.products, means)
        labels = self.window_labels.new_tensor(self.pair_labels)
        siblings = (labels[:, None] == labels) * self.counts
        too_few = self.counts < siblings.amax(dim=1).clamp(max=FEWEST_IN_A_PAIR)
        shares = self.counts / siblings.sum(dim=1)
        self.biases = (biases + shares.log()).masked_fill(too_few, -math.inf)

    def class_scores(self, x: Tensor) -> Tensor:
        """The log-likelihood of each class's likeliest component, less a term that all share."""
        by_pair = torch.addmm(self.biases, self.image_features(x), self.weights)
        labels = self.window_labels.new_tensor(self.pair_labels).expand_as(by_pair)
        unseen = by_pair.new_full((len(x), self.setup.classes), -math.inf)
        return unseen.scatter_reduce(1, labels, by_pair, "amax")

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def encode(self, x: Tensor) -> Tensor:
        return self.encoder(x) if self.encoder else x.flatten(1)

    def image_features(self, x: Tensor) -> Tensor:
        return self.encode(x) - self.centre

    def samples_stored(self) -> int:
        return len(self.waiting) + len(self.window)

    @property
    def precision(self) -> str:
        return "float32"

    def parameter_counts(self) -> dict[str, int]:
        """The means and the distinct entries of the covariance."""
        return {"total": self.sums.numel() + math.comb(len(self.centre) + 1, 2)}

"""Supervised CURL (Rao et al. 2019): a mixture-of-Gaussians VAE with generative replay."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.settings import Settings
from oddl.learning.kernels.process import denormals_flushed
from oddl.learning.learner import Learner, Workload
from oddl.learning.memory import Memory
from oddl.learning.nets import MLP, Dense

WHOLE_TASK = 2**62  # a memory only allocates what it holds
SMALLEST_VARIANCE = 1e-8


class CurlSettings(Settings):
    lr: PositiveFloat = 1e-3
    """Adam's learning rate for the whole model."""
    single_pass: bool = False
    """Store nothing: one update on each arriving batch, and one on as many generated images."""
    steps_per_task: PositiveInt = 20_000
    """Otherwise, the updates on each whole task, generated batches included."""
    train_batch: PositiveInt = 100
    """Samples in each of those updates."""
    hidden: PositiveInt = 400
    """Width of the two hidden layers of the encoder, and of the decoder."""
    latent: PositiveInt = 32
    """Size of the latent vector."""
    binarise: bool = True
    """Round real and generated pixels to 0 or 1."""


class Generator(nn.Module):
    """p(z|y) and p(x|z)."""

    def __init__(self, pixels: int, classes: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.latent = latent
        self.priors = Dense(classes, 2 * latent)  # of a one-hot label
        self.decoder = MLP([latent, hidden, hidden, pixels])

    def prior(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return gaussian(F.embedding(y, self.priors.weight) + self.priors.bias)


class CurlNet(nn.Module):
    def __init__(self, pixels: int, classes: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.encoder = MLP([pixels, hidden, hidden])
        self.class_head = Dense(hidden, classes)  # q(y|x)
        self.latent_heads = nn.ModuleList(Dense(hidden, 2 * latent) for _ in range(classes))
        self.generator = Generator(pixels, classes, hidden, latent)

    def forward(self, x: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """The shared features, and log q(y|x) over the classes `seen`."""
        features = self.encoder(x).relu_()
        logits = self.class_head(features).masked_fill(~seen, -torch.inf)
        return features, logits.log_softmax(dim=1)

    def posterior(self, features: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """q(z|x, y), for samples sorted by class. Each passes through its own head only."""
        classes, counts = (part.tolist() for part in y.unique_consecutive(return_counts=True))
        groups = zip(classes, features.split(counts), strict=True)
        return gaussian(torch.cat([self.latent_heads[label](rows) for label, rows in groups]))

    def loss(self, x: Tensor, y: Tensor, seen: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of −log p(x|z) + KL(q(z|x, y) ‖ p(z|y)) − log q(y|x), and q(y|x)."""
        y, order = torch.sort(y, stable=True)
        x = x.flatten(1).index_select(0, order)
        features, log_q = self(x, seen)
        mean, variance = self.posterior(features, y)
        prior_mean, prior_variance = self.generator.prior(y)
        ratio = variance / prior_variance
        divergence = (ratio - ratio.log() - 1 + (mean - prior_mean).square() / prior_variance) / 2
        logits = self.generator.decoder(mean + noise / variance.rsqrt())
        error = F.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        return (error + divergence.sum()) / len(y) + F.nll_loss(log_q, y), log_q.detach().exp()


class Curl(Learner[CurlSettings]):
    """It is not told a task's length, so it trains on a task once the next one begins."""

    models_pixels = True
    ignores = ("network", "mlp_width")
    uses_boundaries = True
    needs_consolidation = True

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {"network": "mlp", "binarise": data.endswith("mnist")}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {
            # Nothing is left to consolidate, so scoring along the stream is free.
            "single-pass": {"single_pass": True, "consolidate_midstream": True},
            "quick": {
                "steps_per_task": 160,
                "train_batch": 32,
                "hidden": 128,
                "latent": 8,
                "lr": 6e-3,
                "binarise": False,
            },
            "tiny": {"steps_per_task": 4, "train_batch": 8, "hidden": 32},
        }

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        trained = settings["steps_per_task"] * settings["train_batch"] * settings["tasks"]
        passes = 15 * load.samples if settings["single_pass"] else 2.5 * trained
        return passes * load.seconds_per_pass

    def build(self) -> None:
        s, classes, device = self.settings, self.setup.classes, self.setup.device
        pixels = math.prod(self.setup.shape)
        self.net = self.new_net(lambda: CurlNet(pixels, classes, s.hidden, s.latent))
        self.optimizer = self.adam(self.net)
        self.task = self.new_memory(Memory, WHOLE_TASK)
        self.seen = torch.zeros(classes, dtype=torch.bool, device=device)
        self.usage = torch.zeros(classes, device=device)  # q(y|x), summed over real samples
        self.snapshot = copy.deepcopy(self.net.generator).requires_grad_(False)
        self.snapshot_usage: list[float] = []  # empty during the first task

    def begin_task(self, task: int, tasks: int) -> None:
        if task:
            with denormals_flushed():
                self.consolidate()
            self.snapshot.load_state_dict(self.net.generator.state_dict())
            self.snapshot_usage = self.usage.tolist()

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.seen[y] = True
        if not self.settings.single_pass:
            self.task.append(x, y)
            return
        self.learn_real(x, y)
        if self.snapshot_usage:
            self.learn_generated(len(y))

    def consolidate(self) -> None:
        """All steps of the task that has just ended. From the second task on, half are replay."""
        if not len(self.task):
            return
        for step in range(self.settings.steps_per_task):
            if step % 2 and self.snapshot_usage:
                self.learn_generated(self.settings.train_batch)
            else:
                self.learn_real(*self.task.sample(self.settings.train_batch))
        self.task.clear()

    def learn_real(self, x: Tensor, y: Tensor) -> None:
        self.usage += self.step(self.prepared(x), y).sum(dim=0)

    def learn_generated(self, count: int) -> None:
        self.step(*self.draw(self.snapshot, self.snapshot_usage, count, self.random))

    def step(self, x: Tensor, y: Tensor) -> Tensor:
        loss, q = self.net.loss(x, y, self.seen, self.noise(len(y), self.random))
        self.optimizer.step(loss, len(y))
        return q

    @torch.no_grad()
    def draw(
        self, generator: Generator, usage: list[float], count: int, random: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        y = torch.multinomial(torch.tensor(usage), count, replacement=True, generator=random)
        y = y.to(self.setup.device, non_blocking=True)
        mean, variance = generator.prior(y)
        logits = generator.decoder(mean + self.noise(count, random) / variance.rsqrt())
        return self.prepared(logits.sigmoid_()).view(count, *self.setup.shape), y

    def generate(self, count: int, random: torch.Generator) -> Tensor:
        """Images from the present model, which the bound probe takes for its memory."""
        return self.draw(self.net.generator, self.usage.tolist(), count, random)[0]

    def class_scores(self, x: Tensor) -> Tensor:
        return self.net(self.prepared(x), self.seen)[1]

    def image_features(self, x: Tensor) -> Tensor:
        return self.net(self.prepared(x), self.seen)[0]

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def prepared(self, x: Tensor) -> Tensor:
        return x.round() if self.settings.binarise else x

    def noise(self, count: int, random: torch.Generator) -> Tensor:
        noise = torch.randn(count, self.settings.latent, generator=random)
        return noise.to(self.setup.device, non_blocking=True)

    @property
    def precision(self) -> str:
        return "float32"  # casting these small dense layers costs more than it saves


def gaussian(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and variance."""
    mean, spread = outputs.chunk(2, dim=1)
    return mean, F.softplus(spread) + SMALLEST_VARIANCE

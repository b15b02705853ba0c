"""One component: a classifier and a VAE that learn from the memory alone."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from oddl.base.state import Stateful
from oddl.learning.memory import Memory
from oddl.learning.nets import VAE, Classifier
from oddl.learning.nets.linear_vae import LinearVAE, Moments
from oddl.learning.optim import Optimizer

SCRIPT_VAE_BATCH = 64


class Component(Stateful):
    not_state = ("random",)

    def __init__(
        self,
        classifier: Classifier,
        vae: VAE,
        optimizers: tuple[Optimizer, Optimizer],
        train_batch: int,
        random: torch.Generator,
    ) -> None:
        self.classifier = classifier
        self.vae = vae
        self.classifier_optimizer, self.vae_optimizer = optimizers
        self.train_batch = train_batch
        self.random = random

    def train_classifier(self, memory: Memory, updates: int) -> None:
        """Eq. 12."""
        for _ in range(updates):
            self.classifier_optimizer.fit(*memory.sample(self.train_batch))

    def train_vae(self, memory: Memory, updates: int) -> None:
        """Eq. 13."""
        for _ in range(updates):
            self.vae_optimizer.fit_vae(memory.sample(self.train_batch)[0], self.random)

    def train_epochs(self, memory: Memory, epochs: int) -> None:
        """As in the scripts, where only the VAE leaves out an epoch's short last batch."""
        for _ in range(epochs):
            for slots in memory.draw(len(memory)).split(self.train_batch):
                self.classifier_optimizer.fit(*memory.take(slots))
            whole = len(memory) - len(memory) % SCRIPT_VAE_BATCH
            for slots in memory.draw(whole or len(memory)).split(SCRIPT_VAE_BATCH):
                self.vae_optimizer.fit_vae(memory.take(slots)[0], self.random)

    def review(self, memory: Memory) -> None:
        """Called at each check. A VAE that trains by updates has nothing to do."""

    def settle_vae(self, memory: Memory, updates: int, anneal: bool = False) -> None:
        """Bring the VAE up to date before it is used."""
        for _ in annealing(self.vae_optimizer, updates) if anneal else range(updates):
            self.train_vae(memory, 1)

    def finish(self, memory: Memory, epochs: float, vae_updates: int, anneal_vae: bool) -> None:
        """The last updates. The component never trains again."""
        if len(memory):
            updates = math.ceil(epochs * len(memory) / self.train_batch)
            for _ in annealing(self.classifier_optimizer, updates):
                self.train_classifier(memory, 1)
            self.settle_vae(memory, vae_updates, anneal_vae)
        self.classifier_optimizer.reset()
        self.vae_optimizer.reset()

    @torch.no_grad()
    def generate(self, count: int, latents: str, random: torch.Generator) -> Tensor:
        z = self.vae.noise(count, random)
        # A standard normal passed through erf(z/√2) is uniform on (−1, 1).
        return self.vae.decode(z if latents == "normal" else (z / math.sqrt(2)).erf())


class SolvedComponent(Component):
    """Its linear VAE takes the exact maximum of Eq. 13, over the memory as each check found it."""

    vae: LinearVAE

    def __init__(self, *parts: Any, decay: float) -> None:
        super().__init__(*parts)
        self.decay, self.moments = decay, Moments()

    def train_vae(self, memory: Memory, updates: int) -> None:
        """It needs no updates."""

    def review(self, memory: Memory) -> None:
        self.moments.add(self.vae.modelled(memory.x), self.decay)

    def settle_vae(self, memory: Memory, updates: int, anneal: bool = False) -> None:
        self.review(memory)
        self.vae.maximise_elbo(*self.moments.mean_and_covariance())

    def finish(self, memory: Memory, epochs: float, vae_updates: int, anneal_vae: bool) -> None:
        super().finish(memory, epochs, vae_updates, anneal_vae)
        self.moments = Moments()


def annealing(optimizer: Optimizer, updates: int) -> Iterator[int]:
    """Counts the updates, and lowers the learning rate to zero along a cosine."""
    lr = optimizer.lr
    for update in range(updates):
        optimizer.lr = lr * (1 + math.cos(math.pi * update / updates)) / 2
        yield update

"""Online Discrepancy Distance Learning. Equation numbers are the main paper's."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor

from oddl.learner import Mixture, count_parameters
from oddl.memory import Memory
from oddl.method import equations, settings
from oddl.method.comparison import Comparison
from oddl.method.component import Component
from oddl.method.settings import OddlSettings
from oddl.nets import VAE
from oddl.state import Growing


class Oddl(Mixture[OddlSettings]):
    """Frozen components G_1…G_s, then the evaluator G_e. A variant says who leaves the memory."""

    memory_type: ClassVar[type[Memory]] = Memory

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return settings.defaults(data)

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return settings.presets(data)

    def build(self) -> None:
        self.memory = self.new_memory(self.memory_type)
        self.components = Growing(self.new_component)
        self.initial_stage = self.settings.expand
        for _ in range(2 if self.initial_stage else 1):
            self.components.grow()
        self.trace("components", len(self.components))
        self.comparison = Comparison(self.settings, self.random)
        self.budget = 0.0  # classifier updates paid for so far
        self.samples_since_check = 0

    def observe(self, x: Tensor, y: Tensor) -> None:
        arrival = torch.arange(self.samples_seen - len(y), self.samples_seen, device=y.device)
        size = self.memory.capacity  # a batch larger than the memory passes through in parts
        for part in zip(x.split(size), y.split(size), arrival.split(size), strict=True):
            self.step(*part)

    def step(self, x: Tensor, y: Tensor, arrival: Tensor) -> None:
        was_full = not self.memory.room
        self.store(x, y, arrival=arrival)
        if self.settings.train_when_full or not was_full:
            self.train(samples=len(y))
        self.samples_since_check += len(y)
        if self.memory.room or not self.settings.expand:
            return
        if self.initial_stage:
            self.end_initial_stage()
        elif self.samples_since_check >= self.settings.check_every:
            self.check()

    def train(self, samples: int) -> None:
        """Budgets are per sample, so the stream's batch size does not change them."""
        per_epoch = math.ceil(len(self.memory) / self.settings.train_batch)
        rate = self.settings.updates_per_sample + self.settings.epochs_per_sample * per_epoch
        before, self.budget = self.budget, self.budget + samples * rate
        share = self.settings.vae_share
        for component in self.learning:
            component.train_classifier(self.memory, whole_updates(before, self.budget))
            component.train_vae(self.memory, whole_updates(before * share, self.budget * share))

    def end_initial_stage(self) -> None:
        self.freeze(self.components[0])
        self.initial_stage = False
        self.trace("initial_stage_end", len(self.components))
        if self.settings.initial_memory == "empty":
            self.memory.clear()

    def check(self) -> None:
        self.samples_since_check = 0
        compared = self.memory.draw(self.settings.check_samples or len(self.memory))
        on_generated = self.comparison.on_generated(self.components)
        on_memory = self.comparison.on_memory(self.components, self.memory, compared)
        discrepancy = equations.discrepancies(on_generated, on_memory)  # Eq. 17
        self.trace("min_discrepancy", float(discrepancy.min()))
        if equations.should_expand(discrepancy, self.settings.threshold):  # Eq. 18
            self.trace("expansions", float(discrepancy.min()))
            self.expand()
        else:
            self.select(on_generated, on_memory, compared)  # Eq. 19 and 20 in ODDL-S

    def expand(self) -> None:
        self.freeze(self.components[-1])
        self.components.grow()
        self.memory.clear()
        self.trace("components", len(self.components))

    def freeze(self, component: Component) -> None:
        component.finish(self.memory, self.settings.final_vae_updates, self.settings.anneal_vae)

    def consolidate(self) -> None:
        for component in self.learning:
            self.freeze(component)

    def affinities(self, x: Tensor) -> Tensor:
        """Eq. 9: the component with the highest ELBO classifies an image."""
        return torch.stack([component.vae.elbo(x) for component in self.components], dim=1)

    def classify_with(self, component: int, x: Tensor) -> Tensor:
        return self.components[component].classifier.labels(x)

    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        """Put a batch in the memory, which never exceeds its capacity."""
        raise NotImplementedError

    def select(self, on_generated: Tensor, on_memory: Tensor, compared: Tensor) -> None:
        """Use a check that did not expand to decide who leaves the memory next."""

    @property
    def learning(self) -> list[Component]:
        return self.components[-2:] if self.initial_stage else self.components[-1:]

    def new_component(self) -> Component:
        s = self.settings
        classifier = self.new_classifier()
        vae = self.new_net(lambda: VAE(self.setup.shape, s.vae_widths, s.latent, s.likelihood))
        if len(self.components) >= 2:
            vae.share_first_layers(self.components[0].vae, s.shared_vae_layers)
        optimizers = self.adam(classifier, s.lr), self.adam(vae, s.vae_lr)
        return Component(classifier, vae, optimizers, s.train_batch, self.random)

    def parameter_counts(self) -> dict[str, int]:
        return super().parameter_counts() | {
            "classifier": count_parameters(*(c.classifier for c in self.components)),
            "vae": count_parameters(*(c.vae for c in self.components)),
        }


def whole_updates(before: float, after: float) -> int:
    """The updates that fall due as a fractional budget grows, safe from rounding (10 × 0.1)."""
    return math.floor(after + 1e-6) - math.floor(before + 1e-6)

"""Online Discrepancy Distance Learning. Equation numbers are the main paper's."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from oddl.base.state import Growing
from oddl.learning.learner import Workload
from oddl.learning.memory import Memory
from oddl.learning.nets import VAE
from oddl.methods.oddl import equations, settings
from oddl.methods.oddl.comparison import Comparison
from oddl.methods.oddl.component import Component
from oddl.methods.oddl.mixture import VaeMixture
from oddl.methods.oddl.settings import OddlSettings, passes_per_sample


class Oddl(VaeMixture[OddlSettings]):
    """Frozen components G_1…G_s, then the evaluator G_e. A variant says who leaves the memory."""

    memory_type: ClassVar[type[Memory]] = Memory

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return settings.defaults(data)

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return settings.presets(data)

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        return load.samples * passes_per_sample(settings) * load.seconds_per_pass

    def build(self) -> None:
        s = self.settings
        self.memory = self.new_memory(self.memory_type, s.memory + s.bursts * s.check_every)
        self.components = Growing(self.new_component)
        self.uses_boundaries = s.at_boundaries  # type: ignore[misc]
        self.initial_stage = self.checks and not s.bursts
        for _ in range(2 if self.checks else 1):
            self.components.grow()
        self.trace("components", len(self.components))
        self.comparison = Comparison(self.settings, self.random)
        self.samples_since_check = 0

    @property
    def checks(self) -> bool:
        return self.settings.expand and not self.settings.at_boundaries

    def begin_task(self, task: int, tasks: int) -> None:
        if task:
            self.expand()

    def observe(self, x: Tensor, y: Tensor) -> None:
        arrival = torch.arange(self.samples_seen - len(y), self.samples_seen, device=y.device)
        size = self.memory.capacity  # a batch larger than the memory passes through in parts
        for part in zip(x.split(size), y.split(size), arrival.split(size), strict=True):
            (self.burst_step if self.settings.bursts else self.step)(*part)

    def step(self, x: Tensor, y: Tensor, arrival: Tensor) -> None:
        was_full = not self.memory.room
        self.store(x, y, arrival=arrival)
        if self.settings.train_when_full or not was_full:
            self.train(samples=len(y))
        self.samples_since_check += len(y)
        if self.memory.room:
            return
        if self.initial_stage:
            self.end_initial_stage()
        elif self.samples_since_check >= self.settings.check_every:
            self.check()

    def burst_step(self, x: Tensor, y: Tensor, arrival: Tensor) -> None:
        """What the released scripts do in place of `step`."""
        s = self.settings
        self.store(x, y, arrival=arrival)
        self.samples_since_check += len(y)
        if self.samples_since_check >= s.check_every:
            epochs = round(s.epochs_per_sample * self.samples_since_check)
            self.components[-1].train_epochs(self.memory, epochs)
            self.samples_since_check = 0
            if self.checks and len(self.memory) > s.memory:
                self.check()
                self.trim()

    def train(self, samples: int) -> None:
        """Budgets are per sample, so the stream's batch size does not change them."""
        per_epoch = math.ceil(len(self.memory) / self.settings.train_batch)
        rate = self.settings.updates_per_sample + self.settings.epochs_per_sample * per_epoch
        self.spend(samples * rate)

    def end_initial_stage(self) -> None:
        self.freeze(self.components[0])
        self.initial_stage = False
        self.trace("initial_stage_end", len(self.components))
        if self.settings.initial_memory == "empty":
            self.memory.clear()

    def check(self) -> None:
        self.samples_since_check = 0
        self.components[-1].review(self.memory)
        if not self.checks:
            return
        chunk = self.settings.discrepancy_chunk
        compared = self.memory.draw(self.settings.check_samples or len(self.memory))
        compared = compared.sort().values if chunk else compared
        on_generated = self.comparison.on_generated(self.components)
        on_memory = self.comparison.on_memory(self.components, self.memory, compared)
        discrepancy = equations.discrepancies(on_generated, on_memory)  # Eq. 17
        if chunk:
            discrepancy = equations.chunked_discrepancies(on_generated, on_memory, chunk)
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

    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        """Put a batch in the memory, which never exceeds its capacity."""
        raise NotImplementedError

    def select(self, on_generated: Tensor, on_memory: Tensor, compared: Tensor) -> None:
        """Use a check that did not expand to decide who leaves the memory next."""

    def trim(self) -> None:
        """Under `bursts`, drop what is over the memory's size."""

    @property
    def learning(self) -> list[Component]:
        return self.components[-2:] if self.initial_stage else self.components[-1:]

    def new_vae(self) -> VAE:
        vae = super().new_vae()
        if len(self.components) >= 2 and self.settings.shared_vae_layers:
            vae.share_first_layers(self.components[0].vae, self.settings.shared_vae_layers)
        return vae

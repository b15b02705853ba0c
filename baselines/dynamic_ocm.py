"""Dynamic-OCM (Ye & Bors, ECCV 2022), with a classifier beside each VAE as in ODDL."""

import math
from typing import Any, Self

import torch
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from torch import Tensor

from oddl.learner import Mixture, count_parameters
from oddl.memory import Memory
from oddl.method.algorithm import whole_updates
from oddl.method.component import Component
from oddl.nets import VAE
from oddl.nets.vae import Likelihood
from oddl.settings import Settings
from oddl.state import Growing


class DynamicOcmSettings(Settings):
    short_term_share: float = Field(default=1 / 6, gt=0, lt=1)
    """The part of `memory` that is short-term; the rest is long-term."""
    kernel_width: PositiveFloat = 10
    """σ in the similarity exp(−‖z − z′‖ / (σ√2))."""
    similarity_threshold: NonNegativeFloat = 0.35
    """λ₁: a sample more similar than this to the long-term memory may join it."""
    most_promoted: PositiveInt = 14
    """Samples that join the long-term memory at one check, at most."""
    expansion_threshold: PositiveFloat = 10
    """λ₂: the change in the mean ELBO that adds a component."""
    reference_size: PositiveInt = 784
    """Values per image for which λ₂ holds. Other sizes rescale it."""
    most_components: PositiveInt = 30
    """The last one goes on learning to the end."""

    lr: PositiveFloat = 1e-3
    """Adam's learning rate for the classifiers."""
    vae_lr: PositiveFloat = 2e-3
    """Adam's learning rate for the VAEs."""
    train_batch: PositiveInt = 64
    """Stored samples in each update."""
    updates_per_sample: NonNegativeFloat = 0.1
    """Updates of the classifier, and of the VAE, that each arriving sample pays for."""
    final_vae_updates: NonNegativeInt = 1000
    """More VAE updates just before a component freezes, and before predicting."""
    vae_widths: tuple[PositiveInt, ...] = (200, 200)
    """Hidden layers of the encoder; the decoder mirrors them."""
    latent: PositiveInt = 16
    """Size of the latent vector."""
    likelihood: Likelihood = "bernoulli"
    """The ELBO's reconstruction term."""

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        if self.memory < 2:
            raise ValueError("Dynamic-OCM splits its memory in two, so memory must be at least 2")
        return self


class DynamicOcm(Mixture[DynamicOcmSettings]):
    """One store holds both memories: the first `long_term` rows, then the short-term ones."""

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {} if data.endswith("mnist") else {"train_batch": 32}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {
            "quick": {
                "train_batch": 32,
                "final_vae_updates": 60,
                "vae_widths": (100,),
                "vae_lr": 5e-3,
                "short_term_share": 0.5,
                "most_promoted": 50,
                "most_components": 12,
            },
            "tiny": {
                "train_batch": 8,
                "final_vae_updates": 2,
                "vae_widths": (32,),
                "short_term_share": 0.4,
                "most_promoted": 2,
                "expansion_threshold": 1,
            },
        }

    def build(self) -> None:
        s = self.settings
        self.memory = self.new_memory(Memory)
        self.short_term_capacity = min(max(1, round(s.memory * s.short_term_share)), s.memory - 1)
        self.long_term_capacity = s.memory - self.short_term_capacity
        self.long_term = 0
        self.components = Growing(self.new_component)
        self.components.grow()
        self.trace("components", 1)
        self.last_elbo: float | None = None
        self.budget = 0.0  # updates paid for so far

    def observe(self, x: Tensor, y: Tensor) -> None:
        arrival = torch.arange(self.samples_seen - len(y), self.samples_seen, device=y.device)
        while len(y):
            # An empty long-term memory starts as one batch.
            room = self.short_term_room if self.long_term else self.long_term_capacity
            self.memory.append(x[:room], y[:room], arrival=arrival[:room])
            self.long_term = self.long_term or len(self.memory)
            self.train(samples=len(y[:room]))
            if not self.short_term_room:
                self.check()
            x, y, arrival = x[room:], y[room:], arrival[room:]

    @property
    def short_term_room(self) -> int:
        return self.short_term_capacity - (len(self.memory) - self.long_term)

    def train(self, samples: int) -> None:
        before, self.budget = self.budget, self.budget + samples * self.settings.updates_per_sample
        updates = whole_updates(before, self.budget)
        self.components[-1].train_classifier(self.memory, updates)
        self.components[-1].train_vae(self.memory, updates)

    def check(self) -> None:
        """Expand if the ELBO has moved, promote what is similar, and drop the other new samples."""
        s, x = self.settings, self.memory.x
        with torch.no_grad():
            codes = torch.cat([c.vae.encode(x)[0] for c in self.components], dim=1)
            elbo = float(self.affinities(x).mean())
        scores = similarity(codes[self.long_term :], codes[: self.long_term], s.kernel_width)
        ranked = torch.argsort(scores, descending=True, stable=True)
        promoted = self.long_term + ranked[scores[ranked] > s.similarity_threshold]
        self.trace("mean_elbo", elbo)

        threshold = s.expansion_threshold * x[0].numel() / s.reference_size
        if self.last_elbo is None:
            self.last_elbo = elbo
        elif abs(elbo - self.last_elbo) > threshold and len(self.components) < s.most_components:
            self.consolidate()
            self.components.grow()
            self.trace("components", len(self.components))
            self.last_elbo, self.long_term = elbo, 0

        promoted = promoted[: min(s.most_promoted, self.long_term_capacity - self.long_term)]
        self.memory.keep(torch.cat([torch.arange(self.long_term, device=x.device), promoted]))
        self.long_term = len(self.memory)

    def consolidate(self) -> None:
        self.components[-1].finish(self.memory, self.settings.final_vae_updates, anneal=False)

    def affinities(self, x: Tensor) -> Tensor:
        return torch.stack([component.vae.elbo(x) for component in self.components], dim=1)

    def classify_with(self, component: int, x: Tensor) -> Tensor:
        return self.components[component].classifier.labels(x)

    def new_component(self) -> Component:
        s, classifier = self.settings, self.new_classifier()
        vae = self.new_net(lambda: VAE(self.setup.shape, s.vae_widths, s.latent, s.likelihood))
        optimizers = self.adam(classifier), self.adam(vae, s.vae_lr)
        return Component(classifier, vae, optimizers, s.train_batch, self.random)

    def parameter_counts(self) -> dict[str, int]:
        classifier = count_parameters(*(component.classifier for component in self.components))
        vae = count_parameters(*(component.vae for component in self.components))
        return {"total": classifier + vae, "classifier": classifier, "vae": vae}


def similarity(short_term: Tensor, long_term: Tensor, width: float) -> Tensor:
    """Each short-term code's mean kernel value against the long-term ones."""
    return (-torch.cdist(short_term, long_term) / (width * math.sqrt(2))).exp().mean(dim=1)

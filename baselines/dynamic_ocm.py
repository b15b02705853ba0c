"""Dynamic-OCM (Ye & Bors, ECCV 2022), with a classifier beside each VAE as in ODDL."""

import math
from typing import Annotated, Any, Literal, Self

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

from oddl.base.randomness import generator_for
from oddl.base.settings import AddedLater
from oddl.base.state import Growing
from oddl.learning.kernels.distances import distances
from oddl.learning.memory import Memory
from oddl.learning.nets.vae import VAE, thumbnail_shape
from oddl.methods.oddl.mixture import VaeMixture
from oddl.methods.oddl.settings import ComponentSettings, component_defaults, low_budget

from .dynamic_ocm_vae import ReleasedVAE


class DynamicOcmSettings(ComponentSettings):
    short_term_share: float = Field(default=1 / 6, gt=0, lt=1)
    """The part of `memory` that is short-term; the rest is long-term."""
    kernel_width: PositiveFloat = 10
    """σ in the similarity exp(−‖z − z′‖ / (σ√2))."""
    similarity_threshold: NonNegativeFloat = 0.35
    """λ₁: a sample more similar than this to the long-term memory may join it."""
    most_promoted: PositiveInt = 14
    """Samples that join the long-term memory at one check, at most."""
    expansion_threshold: PositiveFloat = 30
    """λ₂: the change in the mean ELBO that adds a component."""
    reference_size: PositiveInt = 784
    """Values that a VAE models per image, for which λ₂ holds. Other sizes rescale it."""
    most_components: PositiveInt = 30
    """The last one goes on learning to the end."""
    reference: Annotated[Literal["expansion", "check"], AddedLater("expansion")] = "expansion"
    """The mean ELBO is compared with that at the last expansion (its paper) or check (its code)."""
    settling_updates: Annotated[NonNegativeInt, AddedLater(0)] = 0
    """More VAE updates just before each check."""
    draws: Annotated[NonNegativeInt, AddedLater(0)] = 0
    """Check and route by an importance-weighted bound of so many draws; 0 means the ELBO."""
    binarise: Annotated[bool, AddedLater(False)] = False
    """The VAEs see images binarised at random."""
    watch: Annotated[Literal["mixture", "newest"], AddedLater("mixture")] = "mixture"
    """`newest` is ours: expand when that component's ELBO on the short-term memory falls by λ₂."""
    promote: Annotated[Literal["similar", "random"], AddedLater("similar")] = "similar"
    """`random` is ours: any short-term sample is as likely as another to be promoted."""

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        if self.memory < 2:
            raise ValueError("Dynamic-OCM splits its memory in two, so memory must be at least 2")
        if self.recipe == "cifar-scripts" and (self.draws or self.binarise):
            raise ValueError("draws and binarise do not apply to the VAE of recipe=cifar-scripts")
        return self


class DynamicOcm(VaeMixture[DynamicOcmSettings]):
    """One store holds both memories: the first `long_term` rows, then the short-term ones."""

    passes = 20

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        if data.endswith("mnist"):
            return {}
        # Chosen on validation data. Mini-ImageNet takes CIFAR100's, as it does for ODDL.
        return component_defaults(data) | {
            "similarity_threshold": 0,
            "expansion_threshold": 20 if data == "cifar10" else 3,
        }

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        mnist_thresholds = {"similarity_threshold": 0.35, "expansion_threshold": 30}
        return {
            "low-budget": low_budget(data) | mnist_thresholds,
            "quick": {
                "train_batch": 32,
                "final_vae_updates": 60,
                "vae_widths": (100,),
                "vae_lr": 5e-3,
                "short_term_share": 0.5,
                "most_promoted": 50,
                "most_components": 12,
                "expansion_threshold": 10,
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

    def new_vae(self) -> VAE:
        s = self.settings
        if not (s.draws or s.binarise):
            return super().new_vae()
        form = s.vae_widths, s.latent, s.likelihood, s.vae_side, s.reconstruction_weight
        same_for_all = generator_for(self.setup.seed, "scoring")
        return ReleasedVAE(self.setup.shape, *form, s.draws, s.binarise, same_for_all)

    def observe(self, x: Tensor, y: Tensor) -> None:
        arrival = torch.arange(self.samples_seen - len(y), self.samples_seen, device=y.device)
        while len(y):
            # An empty long-term memory starts as one batch.
            room = self.short_term_room if self.long_term else self.long_term_capacity
            self.memory.append(x[:room], y[:room], arrival=arrival[:room])
            self.long_term = self.long_term or len(self.memory)
            self.spend(len(y[:room]) * self.settings.updates_per_sample)
            if not self.short_term_room:
                self.check()
            x, y, arrival = x[room:], y[room:], arrival[room:]

    @property
    def short_term_room(self) -> int:
        return self.short_term_capacity - (len(self.memory) - self.long_term)

    def check(self) -> None:
        """Expand if the ELBO has moved, promote what is similar, and drop the other new samples."""
        s = self.settings
        self.components[-1].settle_vae(self.memory, s.settling_updates)
        promoted, elbo = self.candidates(), self.watched_elbo()
        self.trace("mean_elbo", elbo)

        expands = self.has_moved(elbo) and len(self.components) < s.most_components
        if expands or self.last_elbo is None or s.reference == "check":
            self.last_elbo = elbo
        if expands:
            self.consolidate()
            self.components.grow()
            self.trace("components", len(self.components))
            self.long_term = 0
            if s.watch == "newest":
                self.last_elbo = None  # it was another component's

        promoted = promoted[: min(s.most_promoted, self.long_term_capacity - self.long_term)]
        kept = torch.arange(self.long_term, device=promoted.device)
        self.memory.keep(torch.cat([kept, promoted]))
        self.long_term = len(self.memory)

    @torch.no_grad()
    def candidates(self) -> Tensor:
        """The slots of the short-term samples that may be promoted, best first."""
        s, x = self.settings, self.memory.x
        if s.promote == "random":
            order = torch.randperm(len(x) - self.long_term, generator=self.memory_random)
            return self.long_term + order.to(x.device)
        codes = torch.cat([c.vae.encode(x)[0] for c in self.components], dim=1)
        scores = similarity(codes[self.long_term :], codes[: self.long_term], s.kernel_width)
        ranked = torch.argsort(scores, descending=True, stable=True)
        return self.long_term + ranked[scores[ranked] > s.similarity_threshold]

    @torch.no_grad()
    def watched_elbo(self) -> float:
        if self.settings.watch == "newest":
            return float(self.components[-1].vae.elbo(self.memory.x[self.long_term :]).mean())
        return float(self.affinities(self.memory.x).mean())

    def has_moved(self, elbo: float) -> bool:
        if self.last_elbo is None:
            return False
        s, fall = self.settings, self.last_elbo - elbo
        modelled_values = math.prod(thumbnail_shape(self.setup.shape, s.vae_side))
        threshold = s.expansion_threshold * modelled_values / s.reference_size
        return (fall if s.watch == "newest" else abs(fall)) > threshold


def similarity(short_term: Tensor, long_term: Tensor, width: float) -> Tensor:
    """Each short-term code's mean kernel value against the long-term ones."""
    return (-distances(short_term, long_term) / (width * math.sqrt(2))).exp().mean(dim=1)

"""What ODDL and Dynamic-OCM have in common: components, their budget, and routing by the ELBO."""

import math
from typing import Self, TypeVar

import torch
from torch import Tensor

from oddl.base.state import Growing
from oddl.learning.learner import Mixture, count_parameters
from oddl.learning.memory import Memory
from oddl.learning.nets import VAE
from oddl.learning.nets.linear_vae import LinearVAE
from oddl.learning.nets.scripts import ScriptVAE
from oddl.learning.optim import Optimizer
from oddl.methods.oddl.component import Component, SolvedComponent
from oddl.methods.oddl.settings import ComponentSettings

SettingsT = TypeVar("SettingsT", bound=ComponentSettings)


class VaeMixture(Mixture[SettingsT]):
    models_pixels = True
    memory: Memory
    components: Growing[Component]
    budget = 0.0  # classifier updates paid for so far

    @property
    def learning(self) -> list[Component]:
        return self.components[-1:]

    def spend(self, updates: float) -> None:
        """Train the learning components. A fraction of an update is saved up."""
        before, self.budget = self.budget, self.budget + updates
        share = self.settings.vae_share
        for component in self.learning:
            component.train_classifier(self.memory, whole_updates(before, self.budget))
            component.train_vae(self.memory, whole_updates(before * share, self.budget * share))

    def freeze(self, component: Component) -> None:
        s = self.settings
        component.finish(self.memory, s.final_epochs, s.final_vae_updates, s.anneal_vae)

    def consolidate(self) -> None:
        for component in self.learning:
            self.freeze(component)

    def lacks_final_training(self) -> bool:
        return self.settings.final_epochs + self.settings.final_vae_updates > 0

    def predictor(self, consolidate: bool = True) -> Self:
        twin = super().predictor(consolidate)
        if not consolidate and len(twin.memory):
            for component in twin.learning:
                component.settle_vae(twin.memory, updates=0)
        return twin

    def affinities(self, x: Tensor) -> Tensor:
        """Eq. 9: the component with the highest ELBO classifies an image."""
        return torch.stack([component.vae.elbo(x) for component in self.components], dim=1)

    def classify_with(self, component: int, x: Tensor) -> Tensor:
        return self.components[component].classifier.labels(x)

    def class_scores(self, x: Tensor) -> Tensor:
        """The logits of the component that each image is routed to."""
        logits = torch.stack([c.classifier.logits(x) for c in self.components], dim=1)
        return logits[torch.arange(len(x), device=x.device), self.affinities(x).argmax(dim=1)]

    def new_component(self) -> Component:
        s = self.settings
        classifier, vae = self.new_classifier(), self.new_net(self.new_vae)
        optimizers: tuple[Optimizer, Optimizer]
        if s.recipe == "adam":
            optimizers = self.adam(classifier, s.lr), self.adam(vae, s.vae_lr)
        else:
            optimizers = self.sgd(classifier, s.lr), self.rmsprop(vae, s.vae_lr)
        parts = classifier, vae, optimizers, s.train_batch, self.random
        if isinstance(vae, LinearVAE):
            return SolvedComponent(*parts, decay=s.vae_decay)
        return Component(*parts)

    def new_vae(self) -> VAE:
        s, shape = self.settings, self.setup.shape
        if s.recipe == "cifar-scripts":
            return ScriptVAE(shape, s.vae_widths, s.latent)
        if s.solve_vae and not s.vae_widths and s.likelihood == "gaussian":
            return LinearVAE(shape, s.latent, s.vae_side, s.reconstruction_weight)
        return VAE(shape, s.vae_widths, s.latent, s.likelihood, s.vae_side, s.reconstruction_weight)

    def parameter_counts(self) -> dict[str, int]:
        return super().parameter_counts() | {
            "classifier": count_parameters(*(c.classifier for c in self.components)),
            "vae": count_parameters(*(c.vae for c in self.components)),
        }


def whole_updates(before: float, after: float) -> int:
    """The updates that fall due as a fractional budget grows, safe from rounding (10 × 0.1)."""
    return math.floor(after + 1e-6) - math.floor(before + 1e-6)

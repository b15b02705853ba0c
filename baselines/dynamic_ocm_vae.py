"""A VAE that is trained and scored as in Dynamic-OCM's released code."""

import math

import torch
from torch import Tensor

from oddl.learning.nets.vae import VAE, Likelihood


class ReleasedVAE(VAE):
    """With `draws`, it scores by an importance-weighted bound. With `binarise`, it sees each value
    as 1 with that probability, and otherwise as 0.

    What is random in a score is drawn once, so an image's score does not depend on its batch.
    """

    latent_noise: Tensor
    thresholds: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        widths: tuple[int, ...],
        latent: int,
        likelihood: Likelihood,
        side: int | None,
        reconstruction_weight: float,
        draws: int,
        binarise: bool,
        shared_random: torch.Generator,
    ) -> None:
        super().__init__(shape, widths, latent, likelihood, side, reconstruction_weight)
        self.binarise = binarise
        self.register_buffer("thresholds", torch.rand(shape, generator=shared_random))
        self.register_buffer("latent_noise", torch.randn(draws, latent, generator=shared_random))

    def loss(self, x: Tensor, generator: torch.Generator) -> Tensor:
        if self.binarise:
            x = (x > torch.rand(x.shape, generator=generator).to(x.device)).float()
        return -super().elbo(x, self.noise(len(x), generator)).mean()

    def elbo(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        if self.binarise:
            x = (x > self.thresholds).float()
        if noise is not None or not len(self.latent_noise):
            return super().elbo(x, noise)
        targets, (mean, log_variance) = self.modelled(x), self.encode(x)
        deviation = (log_variance / 2).exp()
        log_weights = []
        for draw in self.latent_noise:
            z = mean + draw * deviation
            prior_over_posterior = (draw.square() + log_variance - z.square()).sum(dim=1) / 2
            log_weights.append(self.log_likelihood(targets, z) + prior_over_posterior)
        return torch.stack(log_weights).logsumexp(dim=0) - math.log(len(log_weights))

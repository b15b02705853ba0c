"""A linear VAE, whose ELBO has its maximum at probabilistic PCA (Lucas et al. 2019)."""

from typing import cast

import torch
from torch import Tensor

from oddl.base.state import Stateful
from oddl.learning.kernels.products import add_product
from oddl.learning.nets.mlp import MLP, Dense
from oddl.learning.nets.vae import SIGMOID_SLOPE, VAE

GREY = 0.5  # what a decoder's output of zero stands for


class LinearVAE(VAE):
    def __init__(
        self, shape: tuple[int, ...], latent: int, side: int | None, reconstruction_weight: float
    ) -> None:
        super().__init__(shape, (), latent, "gaussian", side, reconstruction_weight)

    @torch.no_grad()
    def maximise_elbo(self, mean: Tensor, covariance: Tensor) -> None:
        """For images that have these moments. Latents below the noise stay at the prior."""
        noise = 1 / (2 * self.reconstruction_weight)
        variances, axes = (part.flip(-1)[..., : self.latent] for part in _eigh(covariance))
        variances, used = variances.clamp(min=noise), len(variances)
        lengths = (variances - noise).rsqrt().reciprocal()  # `sqrt` is not portable
        encoder, decoder = _only_layer(self.encoder), _only_layer(self.decoder)
        for weight in self.parameters():
            weight.zero_()
        reading = axes * lengths / variances
        encoder.weight[:, :used] = reading
        encoder.bias[:used] = -(mean[:, None] * reading).sum(dim=0)
        encoder.bias[self.latent : self.latent + used] = (noise / variances).log()
        decoder.weight[:used] = (axes * lengths).T / SIGMOID_SLOPE
        decoder.bias[:] = (mean - GREY) / SIGMOID_SLOPE

    def elbo_from(
        self, mean: Tensor, log_variance: Tensor, targets: Tensor, noise: Tensor | None
    ) -> Tensor:
        """Without `noise`, the exact expectation over the posterior."""
        elbo = super().elbo_from(mean, log_variance, targets, noise)
        if noise is not None:
            return elbo
        reach = (_only_layer(self.decoder).weight * SIGMOID_SLOPE).square().sum(dim=1)
        return elbo - self.reconstruction_weight * (log_variance.exp() * reach).sum(dim=1)


class Moments(Stateful):
    """All that a linear VAE's ELBO needs to know of its images."""

    def __init__(self) -> None:
        self.products: Tensor | None = None  # of the values and a constant 1

    @torch.no_grad()
    def add(self, values: Tensor, decay: float = 1) -> None:
        """The earlier ones count `decay` times as much from now on."""
        rows = torch.cat([values - GREY, values.new_ones(len(values), 1)], dim=1)
        if self.products is None:
            self.products = rows.new_zeros(rows.shape[1], rows.shape[1])
        add_product(self.products.mul_(decay), rows.T, rows, 1)

    def mean_and_covariance(self) -> tuple[Tensor, Tensor]:
        assert self.products is not None
        means = self.products.double()[:-1] / self.products[-1, -1]
        mean = means[:, -1]
        return mean + GREY, means[:, :-1] - mean[:, None] * mean


def _only_layer(net: MLP) -> Dense:
    return cast(Dense, net.layers[0])


def _eigh(covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Each axis with a fixed sign, so that a latent draw gives one image on any device."""
    variances, axes = torch.linalg.eigh(covariance)
    return variances, axes * axes.gather(0, axes.abs().argmax(dim=0, keepdim=True)).sign()

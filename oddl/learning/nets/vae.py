"""A fully connected variational autoencoder with a standard normal prior."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.nets.mlp import MLP

Likelihood = Literal["bernoulli", "squared-error", "gaussian"]
SIGMOID_SLOPE = 0.25  # at 0


class VAE(nn.Module):
    """The encoder has hidden layers of the given `widths`, and the decoder mirrors it.

    With a `side`, it models thumbnails of the images, and enlarges what it decodes.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        widths: Sequence[int],
        latent: int,
        likelihood: Likelihood,
        side: int | None = None,
        reconstruction_weight: float = 1,
    ) -> None:
        super().__init__()
        self.shape = shape
        self.modelled_shape = thumbnail_shape(shape, side)
        self.latent = latent
        self.likelihood = likelihood
        self.reconstruction_weight = reconstruction_weight
        values = math.prod(self.modelled_shape)
        self.encoder = MLP([values, *widths, 2 * latent])
        self.decoder = MLP([latent, *reversed(widths), values])

    def modelled(self, x: Tensor) -> Tensor:
        """The values that it models, as a row per image."""
        if self.modelled_shape != self.shape:
            x = F.adaptive_avg_pool2d(x, (self.modelled_shape[1], self.modelled_shape[2]))
        return x.flatten(1)

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and log-variance of the posterior."""
        mean, log_variance = self.encoder(self.modelled(x)).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, z: Tensor) -> Tensor:
        images = self.pixels(self.decoder(z)).clamp(0, 1).view(-1, *self.modelled_shape)
        if self.modelled_shape == self.shape:
            return images
        return F.interpolate(images, self.shape[1:], mode="bilinear")

    def pixels(self, outputs: Tensor) -> Tensor:
        """`gaussian` has the sigmoid's tangent in its place, so a linear decoder stays linear."""
        return outputs * SIGMOID_SLOPE + 0.5 if self.likelihood == "gaussian" else outputs.sigmoid()

    def elbo(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        """Per image; at the posterior mean unless standard normal `noise` is given."""
        targets = self.modelled(x)
        mean, log_variance = self.encoder(targets).chunk(2, dim=1)
        return self.elbo_from(mean, log_variance, targets, noise)

    def loss(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """The mean negative ELBO, with one latent draw per image."""
        return -self.elbo(x, self.noise(len(x), generator)).mean()

    def elbo_from(
        self, mean: Tensor, log_variance: Tensor, targets: Tensor, noise: Tensor | None
    ) -> Tensor:
        z = mean if noise is None else mean + noise * (log_variance / 2).exp()
        fit = self.log_likelihood(targets, z)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1) / 2
        return fit - divergence.sum(dim=1)

    def log_likelihood(self, targets: Tensor, z: Tensor) -> Tensor:
        """Per image, weighted, and up to a constant."""
        outputs = self.decoder(z)
        if self.likelihood == "bernoulli":
            error = F.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        else:
            error = (self.pixels(outputs) - targets).square()
        return -self.reconstruction_weight * error.sum(dim=1)

    def noise(self, count: int, generator: torch.Generator) -> Tensor:
        noise = torch.randn(count, self.latent, generator=generator)
        return noise.to(next(self.parameters()).device, non_blocking=True)

    def share_first_layers(self, source: "VAE", count: int) -> None:
        """Use, frozen, the first `count` layers of the encoder and the decoder of `source`."""
        for own, theirs in ((self.encoder, source.encoder), (self.decoder, source.decoder)):
            for index in range(count):
                own.layers[index] = theirs.layers[index].requires_grad_(False)


def thumbnail_shape(shape: tuple[int, ...], side: int | None) -> tuple[int, ...]:
    return shape if side is None else (shape[0], *(min(side, own) for own in shape[1:]))

"""A fully connected variational autoencoder with a standard normal prior."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.nets.mlp import MLP

Likelihood = Literal["bernoulli", "squared-error"]


class VAE(nn.Module):
    """The encoder has hidden layers of the given `widths`, and the decoder mirrors it."""

    def __init__(
        self, shape: tuple[int, ...], widths: Sequence[int], latent: int, likelihood: Likelihood
    ) -> None:
        super().__init__()
        self.shape = shape
        self.latent = latent
        self.likelihood = likelihood
        self.encoder = MLP([math.prod(shape), *widths, 2 * latent])
        self.decoder = MLP([latent, *reversed(widths), math.prod(shape)])

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and log-variance of the posterior."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, z: Tensor) -> Tensor:
        return self.decoder(z).sigmoid().view(-1, *self.shape)

    def elbo(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        """Per image; at the posterior mean unless standard normal `noise` is given."""
        mean, log_variance = self.encode(x)
        z = mean if noise is None else mean + noise * (log_variance / 2).exp()
        logits, pixels = self.decoder(z), x.flatten(1)
        if self.likelihood == "bernoulli":
            error = F.binary_cross_entropy_with_logits(logits, pixels, reduction="none")
        else:
            error = (logits.sigmoid() - pixels).square()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1) / 2
        return -error.sum(dim=1) - divergence.sum(dim=1)

    def noise(self, count: int, generator: torch.Generator) -> Tensor:
        noise = torch.randn(count, self.latent, generator=generator)
        return noise.to(next(self.parameters()).device, non_blocking=True)

    def share_first_layers(self, source: "VAE", count: int) -> None:
        """Use, frozen, the first `count` layers of the encoder and the decoder of `source`."""
        for own, theirs in ((self.encoder, source.encoder), (self.decoder, source.decoder)):
            for index in range(count):
                own.layers[index] = theirs.layers[index].requires_grad_(False)

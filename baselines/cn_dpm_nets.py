"""CN-DPM's networks. Each layer of an encoder or classifier also reads the earlier experts'."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.nets import MLP, Convolution, Dense, Doubling

Shape = tuple[int, ...]
Lateral = Sequence[Tensor]  # per hidden layer: the outputs of all experts so far, side by side


class Column(nn.Module):
    """One expert's share of a network that widens with every expert."""

    def __init__(self, layers: Sequence[nn.Module], head: nn.Module) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.head = head

    def forward(self, x: Tensor, earlier: Lateral = ()) -> tuple[Tensor, Lateral]:
        """Its output, and the input `earlier` for the next expert. No gradient flows back there."""
        joined = []
        for depth, layer in enumerate(self.layers):
            x = layer(x).relu()
            x = torch.cat([earlier[depth], x], dim=1) if earlier else x
            joined.append(x.detach())
        return self.head(x), joined


def dense_column(shape: Shape, own: int, joined: int, outputs: int) -> Column:
    """`own` is this expert's width, and `joined` that of all experts up to and with it."""
    first = nn.Sequential(nn.Flatten(), Dense(math.prod(shape), own))
    return Column([first, Dense(joined, own)], Dense(joined, outputs))


def convolutional_encoder(shape: Shape, own: int, joined: int, outputs: int) -> Column:
    def halving(inputs: int, channels: int) -> nn.Module:
        convolution = Convolution(inputs, channels, 3, bias=True)
        return nn.Sequential(convolution, nn.MaxPool2d(2, ceil_mode=True))

    dense = nn.Sequential(nn.Flatten(), Dense(2 * joined * math.prod(_quartered(shape)), 4 * own))
    layers = [halving(shape[0], own), halving(joined, 2 * own), dense]
    return Column(layers, Dense(4 * joined, outputs))


def residual_classifier(shape: Shape, own: int, joined: int, outputs: int) -> Column:
    """ResNet-10: a stem and four blocks."""
    layers = [NormalisedConvolution(shape[0], own, 3, stride=1), Block(joined, own, stride=1)]
    layers += [Block(factor * joined, 2 * factor * own, stride=2) for factor in (1, 2, 4)]
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), Dense(8 * joined, outputs))
    return Column(layers, head)


class NormalisedConvolution(Convolution):
    def forward(self, x: Tensor) -> Tensor:
        maps = super().forward(x)
        # Normalising a map of one pixel would erase it.
        return F.instance_norm(maps) if math.prod(maps.shape[2:]) > 1 else maps


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = NormalisedConvolution(inputs, outputs, 3, stride)
        self.second = NormalisedConvolution(outputs, outputs, 3, stride=1)
        same = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if same else NormalisedConvolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu()) + self.shortcut(x)


def dense_decoder(shape: Shape, width: int, latent: int) -> nn.Module:
    return MLP([latent, width, width, math.prod(shape)])


class ConvolutionalDecoder(nn.Module):
    def __init__(self, shape: Shape, width: int, latent: int) -> None:
        super().__init__()
        self.shape = shape
        self.dense = MLP([latent, 4 * width, 2 * width * math.prod(_quartered(shape))])
        self.first = Doubling(2 * width, width)
        self.second = Doubling(width, shape[0])

    def forward(self, z: Tensor) -> Tensor:
        maps = self.dense(z).relu_().view(len(z), -1, *_quartered(self.shape))
        maps = self.first(maps).relu_()
        return self.second(maps)[:, :, : self.shape[1], : self.shape[2]].flatten(1)


class LateralVAE(nn.Module):
    """A shared encoder and a private decoder, with a Gaussian likelihood of unit variance."""

    def __init__(self, encoder: Column, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, x: Tensor, noise: Tensor, earlier: Lateral = ()) -> tuple[Tensor, Lateral]:
        """V: each image's negative ELBO, without the constant that all experts share.

        `noise` is draws × images × latent size, or draws × 1 × latent size.
        """
        posterior, joined = self.encoder(x, earlier)
        mean, log_variance = posterior.chunk(2, dim=1)
        z = torch.addcmul(mean, noise, (log_variance / 2).exp())
        logits = self.decoder(z.flatten(0, 1)).view(len(noise), len(x), -1)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return ReconstructionError.apply(logits, x.flatten(1)) + divergence, joined


class ReconstructionError(torch.autograd.Function):
    """Half the squared distance from sigmoid(logits) to x, averaged over the draws.

    These are by far the largest tensors of a step, so it works in place and consumes `logits`.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, x: Tensor) -> Tensor:
        pixels = logits.data.sigmoid_()
        residuals = pixels - x
        context.save_for_backward(pixels, residuals)
        return torch.linalg.vector_norm(residuals, dim=2).square_().mean(dim=0) / 2

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None]:
        pixels, residuals = context.saved_tensors
        residuals *= upstream[:, None] / len(pixels)
        return torch.ops.aten.sigmoid_backward(residuals, pixels, grad_input=residuals), None


def _quartered(shape: Shape) -> tuple[int, int]:
    return math.ceil(shape[1] / 4), math.ceil(shape[2] / 4)

"""Backpropagation through dense networks, written out.

A dense layer's weight gradient is `inputsᵀ @ errors`. Handing an optimiser those two factors,
and not their product, lets SGD add the product straight into the weights. Read under `no_grad`.
"""

from collections.abc import Generator, Iterator

import torch
from torch import Tensor, nn

from oddl.learning.kernels.products import affine
from oddl.learning.nets import MLP, VAE, Classifier
from oddl.learning.nets.vae import SIGMOID_SLOPE

Layer = tuple[Tensor, Tensor]  # weight, bias
Factors = tuple[Layer, Tensor, Tensor]  # a layer, its inputs, the loss's gradient at its outputs

relu_backward = torch.ops.aten.threshold_backward.default


def dense_layers(net: nn.Module) -> list[Layer] | None:
    """The layers of `net`, if it is a float32 MLP and nothing more."""
    if type(net) is Classifier and not net.in_bfloat16:
        net = net.body
    if type(net) is not MLP:
        return None
    return [(layer.weight, layer.bias) for layer in net.layers]  # type: ignore[misc]


def cross_entropy_factors(
    layers: list[Layer], x: Tensor, y: Tensor, weights: Tensor | float
) -> Iterator[Factors]:
    """For the sum over samples of `weights` × cross-entropy, last layer first."""
    *inputs, logits = _forward(layers, x)
    errors = logits.softmax(dim=1).scatter_(1, y.unsqueeze(1), -1.0, reduce="add")
    errors *= weights.unsqueeze(1) if isinstance(weights, Tensor) else weights
    yield from _backward(layers, inputs, errors)


def elbo_factors(vae: VAE, x: Tensor, noise: Tensor) -> Iterator[Factors]:
    """For the mean negative ELBO. The loss itself is never computed."""
    encoder, decoder = dense_layers(vae.encoder), dense_layers(vae.decoder)
    assert encoder and decoder
    targets = vae.modelled(x)
    *encoder_inputs, posterior = _forward(encoder, targets)
    mean, log_variance = posterior.chunk(2, dim=1)
    deviation = (log_variance / 2).exp_()
    spread = deviation * noise
    *decoder_inputs, outputs = _forward(decoder, mean + spread)

    pixels = vae.pixels(outputs)
    errors = pixels - targets
    if vae.likelihood != "bernoulli":
        errors *= 2 * (SIGMOID_SLOPE if vae.likelihood == "gaussian" else pixels * (1 - pixels))
    errors /= len(x) / vae.reconstruction_weight
    at_z = yield from _backward(decoder, decoder_inputs, errors, to_input=True)
    at_mean = at_z.add(mean, alpha=1 / len(x))
    at_log_variance = (at_z * spread).add_(deviation.square_().sub_(1), alpha=1 / len(x)).div_(2)
    yield from _backward(encoder, encoder_inputs, torch.cat([at_mean, at_log_variance], dim=1))


def _forward(layers: list[Layer], x: Tensor) -> list[Tensor]:
    values = [x.flatten(1)]
    for weight, bias in layers[:-1]:
        values.append(affine(values[-1], weight, bias).relu_())
    weight, bias = layers[-1]
    return [*values, affine(values[-1], weight, bias)]


def _backward(
    layers: list[Layer], inputs: list[Tensor], errors: Tensor, to_input: bool = False
) -> Generator[Factors, None, Tensor]:
    for depth in reversed(range(len(layers))):
        weight, at_outputs = layers[depth][0], errors
        # The errors pass through the weights before the caller may change those.
        if depth or to_input:
            errors = affine(errors, weight.T)
        if depth:
            errors = relu_backward(errors, inputs[depth], 0)
        if weight.requires_grad:
            yield layers[depth], inputs[depth], at_outputs
    return errors

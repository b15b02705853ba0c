"""Angles between the gradients of small groups of samples."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.fast.backprop import Layer, cross_entropy_factors, dense_layers
from oddl.learning.nets import evaluating

Groups = Sequence[tuple[Tensor, Tensor]]
TINY = 1e-30


def gradient_cosines(net: nn.Module, rows: Groups, columns: Groups) -> Tensor:
    """Cosines between the cross-entropy gradients of (x, y) groups, in evaluation mode."""
    groups = [*rows, *columns]
    if layers := dense_layers(net):
        products = _products_from_factors(layers, groups)
    else:
        with evaluating(net):
            gradients = torch.stack([_gradient(net, x, y) for x, y in groups])
        products = gradients @ gradients.T
    norms = products.diagonal().clamp(min=TINY).sqrt()
    return (products / norms[:, None] / norms)[: len(rows), len(rows) :].clamp(-1, 1)


def _gradient(net: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    loss = F.cross_entropy(net(x), y, reduction="sum")
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, [*net.parameters()])])


@torch.no_grad()
def _products_from_factors(layers: list[Layer], groups: Groups) -> Tensor:
    """⟨aᵀb, cᵀd⟩ = (a·c)(b·d) for single samples, so no gradient has to be formed."""
    x, y = (torch.cat(column) for column in zip(*groups, strict=True))
    products = x.new_zeros(len(y), len(y))
    for _, inputs, errors in cross_entropy_factors(layers, x, y, 1.0):
        products += (inputs @ inputs.T + 1) * (errors @ errors.T)  # the 1 is the bias
    sizes = torch.tensor([len(labels) for _, labels in groups])
    membership = torch.eye(len(groups)).repeat_interleave(sizes, dim=1).to(x)
    return membership @ products @ membership.T

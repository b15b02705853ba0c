"""Gradients that no optimiser takes: of the pixels, and of small groups of samples."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.fast.backprop import Layer, cross_entropy_factors, dense_layers
from oddl.learning.kernels.products import affine
from oddl.learning.nets import evaluating

Groups = Sequence[tuple[Tensor, Tensor]]
TINY = 1e-30


def pixel_gradient(net: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """Of the mean cross-entropy. The weights are frozen meanwhile, which spares their gradients."""
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    x = x.detach().requires_grad_()
    try:
        for parameter in trained:
            parameter.requires_grad = False
        return torch.autograd.grad(F.cross_entropy(net(x), y), x)[0]
    finally:
        for parameter in trained:
            parameter.requires_grad = True


class References:
    """Groups to compare others with. Each one's gradient is computed once, and only if needed."""

    def __init__(self, net: nn.Module, groups: Groups) -> None:
        self.net, self.groups, self.layers = net, groups, dense_layers(net)
        self.known: list[Tensor] = []

    def cosines(self, rows: Groups) -> Tensor:
        """Between the cross-entropy gradients of (x, y) groups, in evaluation mode."""
        if self.layers:
            products = _products_from_factors(self.layers, [*rows, *self.groups])
            scales = products.diagonal().clamp(min=TINY).rsqrt()
            return (products * scales[:, None] * scales)[: len(rows), len(rows) :].clamp(-1, 1)
        with evaluating(self.net):
            own = (_direction(self.net, x, y) for x, y in rows)
            cosines = [torch.stack([row @ other for other in self._directions()]) for row in own]
        return torch.stack(cosines).clamp(-1, 1)

    def any_agrees(self, x: Tensor, y: Tensor) -> bool:
        """Whether any cosine is zero or more. Mostly the first or the second is."""
        if self.layers:
            return bool(self.cosines([(x, y)]).max() >= 0)
        with evaluating(self.net):
            own = _direction(self.net, x, y)
            return any(own @ other >= 0 for other in self._directions())

    def _directions(self) -> Iterator[Tensor]:
        for index, group in enumerate(self.groups):
            if index == len(self.known):
                self.known.append(_direction(self.net, *group))
            yield self.known[index]


def _direction(net: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """The gradient at unit length. Convolutions' stay channels-last, which spares reordering."""
    loss = F.cross_entropy(net(x), y, reduction="sum")
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    parts = torch.autograd.grad(loss, trained, materialize_grads=True)
    gradient = torch.cat([(g.permute(0, 2, 3, 1) if g.ndim == 4 else g).flatten() for g in parts])
    return gradient.mul_((gradient @ gradient).clamp(min=TINY).rsqrt())


@torch.no_grad()
def _products_from_factors(layers: list[Layer], groups: Groups) -> Tensor:
    """⟨aᵀb, cᵀd⟩ = (a·c)(b·d) for single samples, so no gradient has to be formed."""
    x, y = (torch.cat(column) for column in zip(*groups, strict=True))
    products = x.new_zeros(len(y), len(y))
    for _, inputs, errors in cross_entropy_factors(layers, x, y, 1.0):
        products += (affine(inputs, inputs.T) + 1) * affine(errors, errors.T)  # 1 is the bias
    sizes = torch.tensor([len(labels) for _, labels in groups])
    membership = torch.eye(len(groups)).repeat_interleave(sizes, dim=1).to(x)
    return membership @ products @ membership.T

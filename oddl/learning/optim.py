"""SGD, Adam and RMSProp. They count their work, and take the fast path where there is one.

`torch.optim` works in a learner too, but is slower and costs seconds to import.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.state import Stateful
from oddl.learning.average import Average
from oddl.learning.fast.backprop import Factors, cross_entropy_factors, dense_layers, elbo_factors
from oddl.learning.kernels.products import add_product, affine
from oddl.learning.nets import VAE


class Work(Stateful):
    """Optimiser steps taken, and the samples that went into their gradients."""

    def __init__(self) -> None:
        self.updates = 0
        self.samples = 0


class Optimizer(Stateful):
    not_state = ("net", "parameters", "layers", "work")
    average: Average | None = None  # follows every step

    def __init__(self, net: nn.Module, lr: float, work: Work) -> None:
        self.net = net
        self.lr = lr
        self.work = work
        self.parameters: list[Tensor] = [p for p in net.parameters() if p.requires_grad]
        self.layers = dense_layers(net)

    def fit(self, x: Tensor, y: Tensor, weights: Tensor | float | None = None) -> None:
        """One step on the mean cross-entropy, or on its sum with `weights` per sample."""
        weights = 1 / len(y) if weights is None else weights
        if self.layers is None:
            self.step((F.cross_entropy(self.net(x), y, reduction="none") * weights).sum(), len(y))
        else:
            self._descend(cross_entropy_factors(self.layers, x, y, weights), len(y))

    def fit_vae(self, x: Tensor, generator: torch.Generator) -> None:
        """One step on the mean negative ELBO, with one latent draw per image."""
        assert isinstance(self.net, VAE)
        if type(self.net) is VAE:
            self._descend(elbo_factors(self.net, x, self.net.noise(len(x), generator)), len(x))
        else:
            self.step(self.net.loss(x, generator), len(x))

    def step(self, loss: Tensor, samples: int) -> None:
        """One step on any loss, computed from `samples` samples."""
        self.apply(self.gradients(loss, samples))

    def gradients(self, loss: Tensor, samples: int) -> list[Tensor]:
        self.work.samples += samples
        return list(torch.autograd.grad(loss, self.parameters, materialize_grads=True))

    @torch.no_grad()
    def apply(self, gradients: Sequence[Tensor]) -> None:
        self.work.updates += 1
        self._update(list(gradients))
        if self.average:
            self.average.update()

    @contextlib.contextmanager
    def lookahead(self) -> Iterator[None]:
        """Steps inside the block are virtual: weights and BatchNorm statistics return after it."""
        tensors = [tensor.data for tensor in (*self.parameters, *self.net.buffers())]
        before = [tensor.clone() for tensor in tensors]
        moments, updates = self.state_dict(), self.work.updates
        try:
            yield
        finally:
            torch._foreach_copy_(tensors, before)
            self.load_state_dict(moments, tensors[0].device)
            self.work.updates = updates

    def reset(self) -> None:
        """Forget what earlier steps left, and free it."""

    def _descend(self, factors: Iterable[Factors], samples: int) -> None:
        self.work.updates += 1
        self.work.samples += samples
        with torch.no_grad():  # covers the passes too, as they run when `factors` is read
            self._update_from_factors(factors)
        if self.average:
            self.average.update()

    def _update_from_factors(self, factors: Iterable[Factors]) -> None:
        gradients = {}
        for (weight, bias), inputs, errors in factors:
            gradients[id(weight)], gradients[id(bias)] = affine(inputs.T, errors), errors.sum(0)
        self._update([gradients[id(parameter)] for parameter in self.parameters])

    def _update(self, gradients: list[Tensor]) -> None:
        raise NotImplementedError


class SGD(Optimizer):
    def __init__(
        self, net: nn.Module, lr: float, work: Work, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(net, lr, work)
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.velocities = [torch.zeros_like(p) for p in self.parameters] if momentum else []

    def _update_from_factors(self, factors: Iterable[Factors]) -> None:
        if self.momentum or self.weight_decay:
            super()._update_from_factors(factors)
            return
        for (weight, bias), inputs, errors in factors:
            add_product(weight, inputs.T, errors, -self.lr)
            bias.sub_(errors.sum(dim=0), alpha=self.lr)

    def _update(self, gradients: list[Tensor]) -> None:
        if self.weight_decay:
            gradients = [*torch._foreach_add(gradients, self.parameters, alpha=self.weight_decay)]
        if self.momentum:
            torch._foreach_mul_(self.velocities, self.momentum)
            torch._foreach_add_(self.velocities, gradients)
            gradients = self.velocities
        torch._foreach_add_(self.parameters, gradients, alpha=-self.lr)


class Adam(Optimizer):
    def __init__(
        self, net: nn.Module, lr: float, work: Work, betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        super().__init__(net, lr, work)
        self.betas = betas
        self.reset()

    def reset(self) -> None:
        self.steps = torch.zeros((), device=self.parameters[0].device)
        self.means: list[Tensor] = []
        self.squares: list[Tensor] = []

    def _update(self, gradients: list[Tensor]) -> None:
        if not self.means:
            self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
            self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        # The fused kernel walks raw memory, so a gradient must be laid out like its parameter.
        gradients = [
            gradient if gradient.stride() == p.stride() else torch.empty_like(p).copy_(gradient)
            for p, gradient in zip(self.parameters, gradients, strict=True)
        ]
        self.steps += 1
        torch._fused_adam_(
            self.parameters,
            gradients,
            self.means,
            self.squares,
            [],
            [self.steps] * len(gradients),
            lr=self.lr,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


class RMSProp(Optimizer):
    """With TensorFlow 1's defaults, as ODDL's scripts use it: mean squares start at one."""

    def __init__(self, net: nn.Module, lr: float, work: Work) -> None:
        super().__init__(net, lr, work)
        self.reset()

    def reset(self) -> None:
        self.squares: list[Tensor] = []

    def _update(self, gradients: list[Tensor]) -> None:
        self.squares = self.squares or [torch.ones_like(p) for p in self.parameters]
        for p, square, gradient in zip(self.parameters, self.squares, gradients, strict=True):
            square.mul_(0.9).addcmul_(gradient, gradient, value=0.1)
            p.addcdiv_(gradient, square.add(1e-10).sqrt_(), value=-self.lr)

"""A user's classifier, called so that it spoils no input and gives logits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from oddl.base.errors import UserError
from oddl.base.imports import own_function
from oddl.learning.nets.modes import evaluating


@dataclass(frozen=True)
class OwnNetwork:
    ends_in_softmax: bool

    def outputs(self, net: nn.Module, x: Tensor) -> Tensor:
        """The network gets a copy of `x`, which may be the memory's and which it may change."""
        if not self.ends_in_softmax:
            return net(x.clone())
        with _LastSoftmax() as last:
            outputs = net(x.clone())
        return outputs if last.read is None else last.read


def own_network(typed: str, shape: tuple[int, ...], outputs: int) -> tuple[nn.Module, OwnNetwork]:
    net = own_function(typed, "network")[0](shape, outputs)
    if not isinstance(net, nn.Module):
        raise UserError(f"{typed} must return a torch.nn.Module, not {type(net).__name__}.")
    try:
        with torch.no_grad(), evaluating(net), _LastSoftmax() as last:
            found = net(torch.zeros(2, *shape))
        size = tuple(found.shape)
    except (RuntimeError, AttributeError) as error:
        raise UserError(f"{typed} fails on a batch of {shape} images: {error}") from error
    if size != (2, outputs):
        raise UserError(f"{typed} must map 2 images to 2×{outputs} values, not to {size}.")
    totals = found.sum(dim=1), found.exp().sum(dim=1)
    is_normalised = any(torch.allclose(total, torch.ones_like(total), 1e-3) for total in totals)
    has_softmax = last.read is not None and last.read.shape == found.shape
    return net, OwnNetwork(ends_in_softmax=is_normalised and has_softmax)


def with_copied_inputs(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(value.clone() if isinstance(value, Tensor) else value for value in inputs)


class _LastSoftmax(TorchFunctionMode):
    """Keeps what went into the last softmax of a row per image, as a layer or as a function."""

    read: Tensor | None = None

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_softmax = getattr(function, "__name__", "").endswith("softmax")
        if is_softmax and args and args[0].ndim == 2:
            self.read = args[0]
        return function(*args, **kwargs or {})

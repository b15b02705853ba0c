"""A user's classifier, called so that it spoils no input and gives logits or features.

A copy of it is tried first, in both modes, so that what cannot work is refused before training.
"""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from oddl.base.errors import UserError
from oddl.base.imports import own_function
from oddl.base.randomness import borrowed_globals
from oddl.base.state import copied
from oddl.learning.nets.modes import evaluating
from oddl.learning.nets.outputs import described, head_inputs, softmax_inputs, tensors_in

OWN_NETWORK_REVISION = 2  # in the names of the runs: raise it when a network is read differently
NAMING = 'Return {"logits": ..., "features": ...} from its `forward`.'


@dataclass
class Reading:
    """How to get logits from a network in one of its modes."""

    key: Any  # where they are in its result
    ends_in_softmax: bool = False
    needs_pair: bool = False  # one image alone is squeezed away, or fails in a BatchNorm


class OwnNetwork:
    def __init__(self, typed: str, net: nn.Module, shape: tuple[int, ...], outputs: int) -> None:
        self.typed, self.shape, self.count = typed, shape, outputs
        self.readings: dict[bool, Reading] = {}  # by the network's `training`
        self.deciding: set[str] = set()  # the weights behind its predictions
        self.is_headless = self.skips_head = False
        with torch.no_grad(), evaluating(net):  # lazy layers get their weights
            self._try(net, self._images(net, 2).zero_())
        with _trial_copy(net) as twin:
            for training in (False, True):
                self._study(twin.train(training))

    def outputs(self, net: nn.Module, x: Tensor) -> Tensor:
        if self.skips_head:
            return self.features(net, x)
        reading = self.readings[net.training]
        if len(x) == 1 and reading.needs_pair:
            return self.outputs(net, torch.cat([x, x]))[:1]
        if not reading.ends_in_softmax:
            return tensors_in(_call(net, x))[reading.key]
        with softmax_inputs() as softmax:
            found = tensors_in(_call(net, x))[reading.key]
        logits = softmax.behind(found)
        return found if logits is None else logits

    def features(self, net: nn.Module, x: Tensor) -> Tensor:
        """Those that it names, or else what the head behind its logits reads."""
        if len(x) == 1:
            return self.features(net, torch.cat([x, x]))[:1]
        with head_inputs(len(x), self.count) as heads:
            found = tensors_in(_call(net, x))
        z = found.get("features", heads.behind(found[self.readings[net.training].key]))
        if z is None:
            raise UserError(f"{self.typed} has no single head whose input is features. {NAMING}")
        if z.ndim < 2 or len(z) != len(x):
            raise UserError(
                f"{self.typed} must give {len(x)}×D features for {len(x)} images, not "
                f"{described(z)}."
            )
        return z.flatten(1)

    def drop_head(self, net: nn.Module) -> int:
        """Make `outputs` give features, and return how many. A plain linear head is removed."""
        heads = [
            (name, layer.in_features)
            for name, layer in net.named_modules()
            if isinstance(layer, nn.Linear)
            and layer.out_features == self.count
            and any(weight.startswith(f"{name}.") for weight in self.deciding)
        ]
        self.is_headless = True
        if heads and self._works_without(net, *heads[-1]):
            net.set_submodule(heads[-1][0], nn.Identity())
            return heads[-1][1]
        self.skips_head = True
        with _trial_copy(net) as twin:
            first, second = (
                self.features(twin.train(on), self._images(net)) for on in (False, True)
            )
        if first.shape != second.shape:
            raise UserError(f"{self.typed} has other features in training than after it. {NAMING}")
        return first.shape[1]

    def _works_without(self, net: nn.Module, head: str, width: int) -> bool:
        with _trial_copy(net) as twin, contextlib.suppress(Exception):
            twin.set_submodule(head, nn.Identity())
            x = self._images(twin)
            return all(
                self.outputs(twin.train(training), x).shape == (len(x), width)
                and "features" not in tensors_in(_call(twin, x))
                for training in (False, True)
            )
        return False

    def _study(self, net: nn.Module) -> None:
        x = self._images(net)
        with softmax_inputs() as softmax:
            result = self._try(net, x)
        found = tensors_in(result)
        weights = {
            key: _weights_behind(found[key], net)
            for key in (["logits"] if "logits" in found else found)
            if found[key].shape == (len(x), self.count)
        }
        if not weights:
            raise UserError(
                f"{self.typed} must map {len(x)} images to {len(x)}×{self.count} logits"
                f"{' in training' if net.training else ''}, not to {described(result)}."
            )
        key = self._choose(weights, net.training)
        values, logits = found[key].detach().float(), softmax.behind(found[key])
        totals = values.sum(dim=1), values.exp().sum(dim=1)
        is_normalised = any(torch.allclose(total, torch.ones_like(total), 1e-3) for total in totals)
        has_softmax = logits is not None and logits.shape == values.shape
        reading = self.readings[net.training] = Reading(key, is_normalised and has_softmax)
        try:
            reading.needs_pair = self.outputs(net, x[:1]).shape != (1, self.count)
        except Exception:
            reading.needs_pair = True

    def _choose(self, weights: dict[Any, set[str]], training: bool) -> Any:
        """Of the outputs that have the logits' size, given the weights behind each."""
        if not training:
            # Features can have that size too, but the logits rest on more weights.
            last = [key for key in weights if not any(weights[key] < w for w in weights.values())]
            key = min(last, key=lambda key: "aux" in str(key))
            self.deciding = weights[key]
            if not self.deciding:
                raise UserError(
                    f"In a copy of {self.typed}, no gradient leads from the logits to a weight. "
                    "Keep every layer in the module, compile only whole modules, and do not "
                    "detach the logits."
                )
            return key
        key = max(weights, key=lambda key: len(weights[key] & self.deciding))
        if any(not each & self.deciding <= weights[key] for each in weights.values()):
            raise UserError(
                f"{self.typed} predicts from several outputs that are apart in training, and only "
                "one would be trained. Combine them in training too."
            )
        return key

    def _images(self, net: nn.Module, count: int = 3) -> Tensor:
        x = torch.rand(count, *self.shape, generator=torch.Generator().manual_seed(0))
        return x.to(next(net.parameters(), x).device)

    def _try(self, net: nn.Module, x: Tensor) -> Any:
        try:
            return _call(net, x)
        except Exception as error:
            raise UserError(
                f"{self.typed} fails on a batch of {self.shape} images: {error}\n"
                "Build it for the `shape` that it is given, or set image_size to what it takes."
            ) from error


def own_network(typed: str, shape: tuple[int, ...], outputs: int) -> tuple[nn.Module, OwnNetwork]:
    net = own_function(typed, "network")[0](shape, outputs)
    if not isinstance(net, nn.Module):
        raise UserError(f"{typed} must return a torch.nn.Module, not {type(net).__name__}.")
    return net, OwnNetwork(typed, net, shape, outputs)


def with_copied_inputs(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(value.clone() if isinstance(value, Tensor) else value for value in inputs)


@contextlib.contextmanager
def _trial_copy(net: nn.Module) -> Iterator[nn.Module]:
    """Calling it moves no statistic and no generator. Its frozen weights have gradients too."""
    with borrowed_globals(), torch.enable_grad():
        twin = copied(net)
        for weight in twin.parameters():
            if weight.is_floating_point():
                weight.requires_grad_()
        yield twin


def _weights_behind(output: Tensor, net: nn.Module) -> set[str]:
    weights = {name: weight for name, weight in net.named_parameters() if weight.requires_grad}
    if not (weights and output.requires_grad):
        return set()
    gradients = torch.autograd.grad(
        output.sum(), list(weights.values()), retain_graph=True, allow_unused=True
    )
    return {name for name, found in zip(weights, gradients, strict=True) if found is not None}


def _call(net: nn.Module, x: Tensor) -> Any:
    """On a copy of `x`, which may be the memory's, and without `torch.compile`.

    Compiled code hides its steps, and with BatchNorm allows only one pass for each gradient.
    """
    may_be_compiled = "torch._dynamo" in sys.modules  # too slow to import for nothing
    with torch.compiler.set_stance("force_eager") if may_be_compiled else contextlib.nullcontext():
        return net(x.clone())

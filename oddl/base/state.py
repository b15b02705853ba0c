"""Saving and restoring an object's attributes as plain data, so that loading runs no code."""

import copy
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from oddl.base.errors import UserError

T = TypeVar("T")
PLAIN = (type(None), bool, int, float, str, bytes)
CONSTANT = (BaseModel, PurePath, torch.device, torch.dtype, range)
CPU = torch.device("cpu")


class Stateful:
    """An object whose attributes are its state.

    Loading fills a freshly built twin: networks, optimisers and generators in place, tensors
    and plain data by assignment. Networks that appear along the stream go in a `Growing`.
    """

    not_state: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        state = {name: _capture(value, name) for name, value in _attributes(self).items()}
        return {name: saved for name, saved in state.items() if saved[0] != "constant"}

    def load_state_dict(self, state: dict[str, Any], device: torch.device = CPU) -> None:
        # Growing a list draws from generators, so a second pass puts those right again.
        for _ in range(2):
            _restore(self, ("object", state), device, type(self).__name__)


class Growing(list[T]):
    """A list of networks that knows how to make another one."""

    def __init__(self, make: Callable[[], T]) -> None:
        super().__init__()
        self.make = make

    def grow(self) -> T:
        self.append(self.make())
        return self[-1]


def parts(value: Any, kind: type[T]) -> Iterator[T]:
    """Every `kind` among the attributes of `value` and of the objects that it holds."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Stateful):
        yield from parts(_attributes(value), kind)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, PLAIN):
                yield from parts(item, kind)


def copied(owner: T) -> T:
    """`copy.deepcopy`, which on its own refuses a computed tensor, such as a kept loss."""
    layers = [vars(layer) for net in parts(owner, nn.Module) for layer in net.modules()]
    computed = (tensor for tensor in parts([owner, layers], Tensor) if not tensor.is_leaf)
    return copy.deepcopy(owner, {id(tensor): tensor.detach().clone() for tensor in computed})


def _attributes(owner: Stateful) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in owner.not_state}


def _capture(value: Any, where: str) -> tuple[str, Any]:
    match value:
        case np.generic():
            return "plain", value.item()
        case _ if isinstance(value, PLAIN):
            return "plain", value
        case Tensor():
            return "tensor", value.detach().to(CPU, copy=True)
        case np.ndarray():
            return "array", torch.from_numpy(value.copy())
        case torch.Generator():
            return "generator", value.get_state()
        case Stateful():
            return "object", value.state_dict()
        case _ if hasattr(value, "load_state_dict"):
            return "torch", _capture(dict(value.state_dict()), where)
        case dict():
            return "dict", {key: _capture(item, where) for key, item in value.items()}
        case list() | tuple() | set():
            kind = next(kind for kind in (list, tuple, set) if isinstance(value, kind))
            return kind.__name__, [_capture(item, where) for item in value]
        case _ if isinstance(value, CONSTANT) or callable(value):
            return "constant", None
    raise UserError(
        f"Cannot save attribute {where!r}, a {type(value).__name__}. Keep state in tensors, "
        "networks, plain data or subclasses of oddl.Stateful, or list it in `not_state`."
    )


def _restore(current: Any, saved: tuple[str, Any], device: torch.device, where: str) -> Any:
    kind, content = saved
    match kind:
        case "plain":
            return content
        case "array":
            return content.numpy().copy()
        case "tensor" if isinstance(current, nn.Parameter):
            current.data.copy_(content)
            return current
        case "tensor":
            return content.to(current.device if isinstance(current, Tensor) else device, copy=True)
        case "dict":
            old = current if isinstance(current, dict) else {}
            new = {
                key: _restore(old.get(key), item, device, where) for key, item in content.items()
            }
            old.clear()  # in place, so that a defaultdict or a Counter stays one
            dict.update(old, new)
            return old
        case "list" | "tuple" | "set":
            return _restore_sequence(current, kind, content, device, where)
        case _ if current is None:
            raise UserError(
                f"Cannot restore {where!r}: it does not exist in a new learner. "
                "Build it in __init__, or keep it in an oddl.Growing list."
            )
        case "generator":
            current.set_state(content)
        case "torch":
            _load_into(current, _restore(None, content, CPU, where), where)
        case "object":
            for name, item in content.items():
                setattr(current, name, _restore(getattr(current, name, None), item, device, name))
    return current


def _load_into(target: Any, state: dict[str, Any], where: str) -> None:
    if isinstance(target, nn.Module):  # a buffer or a head may have grown along the stream
        for name, tensor in (*target.named_parameters(), *target.named_buffers()):
            if name in state and state[name].shape != tensor.shape:
                tensor.data = state[name].to(tensor.device, copy=True)
    try:
        target.load_state_dict(state)
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"Cannot restore {where!r}: {' '.join(str(error).split())} "
            "Build every part of it in `build`, or keep new networks in an oddl.Growing list."
        ) from error


def _restore_sequence(
    current: Any, kind: str, content: list[Any], device: torch.device, where: str
) -> Any:
    if isinstance(current, Growing):
        while len(current) < len(content):
            current.grow()
    old = list(current) if isinstance(current, list | tuple) else []
    old += [None] * (len(content) - len(old))
    items = [_restore(a, b, device, where) for a, b in zip(old, content, strict=False)]
    if isinstance(current, list):
        current[:] = items
        return current
    return {"list": list, "tuple": tuple, "set": set}[kind](items)

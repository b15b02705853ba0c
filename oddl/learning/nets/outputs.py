"""What a user's network gives: the parts of its result, and the tensors behind them."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from oddl.base.state import parts

PRODUCTS = {"linear", "conv2d", "matmul", "__matmul__", "mm", "einsum"}
COMPARISONS = {"cdist", "cosine_similarity"}


def tensors_in(result: Any) -> dict[Any, Tensor]:
    """By key, field or position. A bare tensor is at position 0."""
    items: Any
    if isinstance(result, Tensor):
        items = [(0, result)]
    elif isinstance(result, Mapping):
        items = result.items()
    elif hasattr(result, "_asdict"):
        items = result._asdict().items()
    elif isinstance(result, tuple | list):
        items = enumerate(result)
    else:
        items = getattr(result, "__dict__", {}).items()
    return {key: value for key, value in items if isinstance(value, Tensor)}


def described(result: Any) -> str:
    if isinstance(result, Tensor):
        return "×".join(map(str, result.shape)) or "one number"
    found = ", ".join(f"{key}: {described(value)}" for key, value in tensors_in(result).items())
    return f"a {type(result).__name__}" + (f" ({found})" if found else "")


class LastInputs(TorchFunctionMode):
    """Follows a forward pass, to find what went into the last step of some kind before a result.

    It sees functions, so it does not matter how the network wraps them in layers.
    """

    def __init__(self, read: Callable[[str, list[Tensor], Any], Tensor | None]) -> None:
        """`read` gets a step's name, tensors and result, and gives its input if it is that kind."""
        super().__init__()
        self.read = read
        self.inputs: dict[Tensor, dict[Tensor, None]] = {}  # ordered sets, by identity

    def behind(self, result: Tensor) -> Tensor | None:
        """The mean, where several such steps feed it. None if none does, or their sizes differ."""
        inputs = list(self.inputs.get(result, ()))
        if len({tensor.shape for tensor in inputs}) != 1:
            return None
        return inputs[0] if len(inputs) == 1 else torch.stack(inputs).mean(dim=0)

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        operands = list(parts([args, kwargs], Tensor))
        read = self.read(getattr(function, "__name__", ""), operands, result)
        earlier = (each for tensor in operands for each in self.inputs.get(tensor, ()))
        if inputs := dict.fromkeys(earlier if read is None else [read]):
            self.inputs |= dict.fromkeys(parts(result, Tensor), inputs)
        return result


def softmax_inputs() -> LastInputs:
    def read(name: str, operands: list[Tensor], _: Any) -> Tensor | None:
        return operands[0] if name.endswith("softmax") and operands[0].ndim == 2 else None

    return LastInputs(read)


def head_inputs(images: int, outputs: int) -> LastInputs:
    """A head is a product, or a comparison with prototypes, that gives a value per output."""

    def read(name: str, operands: list[Tensor], result: Any) -> Tensor | None:
        if name not in PRODUCTS | COMPARISONS or operands[0].shape[:1] != (images,):
            return None
        if name == "conv2d":
            return operands[0].mean(dim=(2, 3)) if result.shape[1] == outputs else None
        return operands[0] if result.ndim > 1 and result.shape[-1] == outputs else None

    return LastInputs(read)

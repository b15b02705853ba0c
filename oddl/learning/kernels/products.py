"""Matrix products, compiled where that applies."""

from typing import Any

import torch
from torch import Tensor

from oddl.learning.kernels import compiled


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias`."""
    operands = (x, weight) if bias is None else (x, weight, bias)
    if not (_fit_together(x, weight, bias) and compiled.applies(*operands)):
        return x.mm(weight) if bias is None else torch.addmm(bias, x, weight)
    if torch.is_grad_enabled():
        return _Affine.apply(x, weight, bias)
    return _multiply(x, weight, bias, 0, 1, x.new_empty(x.shape[0], weight.shape[1]))


def add_product(target: Tensor, a: Tensor, b: Tensor, scale: float) -> None:
    """`target += scale * a @ b`, without gradients."""
    fits = _fit_together(a, b, None) and target.shape == (a.shape[0], b.shape[1])
    if fits and target.is_contiguous() and compiled.applies(target, a, b):
        _multiply(a, b, target, b.shape[1], scale, target)
        torch.autograd.graph.increment_version(target)
    else:
        target.addmm_(a, b, alpha=scale)


def _fit_together(a: Tensor, b: Tensor, bias: Tensor | None) -> bool:
    """Where they do not, PyTorch says why."""
    if not (a.ndim == b.ndim == 2 and a.shape[1] == b.shape[0]):
        return False
    return bias is None or (bias.shape == b.shape[1:] and bias.is_contiguous())


def _multiply(
    a: Tensor, b: Tensor, addend: Tensor | None, addend_stride: int, scale: float, out: Tensor
) -> Tensor:
    b = b if 1 in b.stride() else b.contiguous()
    compiled.library.product(
        a.shape[0], b.shape[1], a.shape[1],
        a.data_ptr(), *a.stride(),
        b.data_ptr(), *b.stride(),
        compiled.address(addend), addend_stride, scale, out.data_ptr(),
    )  # fmt: skip
    return out


class _Affine(torch.autograd.Function):
    """Its backward pass is made of itself, so it has derivatives of any order."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _multiply(x, weight, bias, 0, 1, x.new_empty(x.shape[0], weight.shape[1]))

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted = context.saved_tensors, context.needs_input_grad
        return (
            affine(errors, weight.T) if wanted[0] else None,
            affine(x.T, errors) if wanted[1] else None,
            errors.sum(dim=0) if wanted[2] else None,
        )

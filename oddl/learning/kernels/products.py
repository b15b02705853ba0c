"""A dense layer's matrix product, in whichever library is faster on this processor."""

import functools

import torch
from torch import Tensor

from oddl.learning.kernels.process import processor_fields

ZEN_5_FAMILY = 26
FEWEST_ROWS = 64  # below this, oneDNN's set-up outweighs its gain on small layers


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`x @ weight + bias`."""
    if _suits_onednn(x) and onednn_is_faster():
        return torch.ops.mkldnn._linear_pointwise(x, weight.T, bias, "none", [], "")
    return torch.addmm(bias, x, weight)


@functools.cache
def onednn_is_faster() -> bool:
    """MKL reaches half of Zen 5's peak. A rule and not a timing, so that runs repeat exactly."""
    fields = processor_fields()
    return (
        fields.get("vendor_id") == "AuthenticAMD"
        and int(fields.get("cpu family", 0)) >= ZEN_5_FAMILY
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def _suits_onednn(x: Tensor) -> bool:
    """Its operator has no gradient and ignores autocast."""
    return (
        not torch.is_grad_enabled()
        and len(x) >= FEWEST_ROWS
        and x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )

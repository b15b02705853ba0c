"""The compiled library: loading the build that suits this processor, and when it applies."""

import array
import ctypes
import os
from ctypes import c_bool, c_float, c_long, c_void_p
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from oddl.learning.kernels import build

CPU = torch.device("cpu")
MOST_THREADS = 2  # the library uses one, and with more than these PyTorch overtakes it
SIGNATURES = {
    "product": [
        *[c_long] * 3,
        *[c_void_p, c_long, c_long] * 2,
        c_void_p,
        c_long,
        c_float,
        c_void_p,
    ],
    "convolve": [c_void_p] * 4,
    "convolve_backward": [c_void_p] * 6,
    "residual_forward": [c_long, *[c_void_p] * 2],
    "residual_backward": [c_long, *[c_void_p] * 4],
}


def open_library(path: os.PathLike[str]) -> ctypes.CDLL | None:
    """None if this processor lacks its instructions."""
    opened = ctypes.CDLL(os.fspath(path))
    for name, arguments in (SIGNATURES | {"runs_here": []}).items():
        function = getattr(opened, name)
        function.argtypes, function.restype = arguments, c_bool
    return opened if opened.runs_here() else None


def _fastest() -> tuple[str | None, Any]:
    for name in build.TARGETS if os.environ.get("ODDL_COMPILED") != "0" else ():
        path = build.library_path(name)
        if path.exists() and (opened := open_library(path)):
            return name, opened
    return None, None


target, library = _fastest()


def state() -> str:
    if target:
        return f"compiled for {target.upper()}"
    if os.environ.get("ODDL_COMPILED") == "0":
        return "PyTorch's, as ODDL_COMPILED=0 asks"
    if build.TARGETS and not any(build.library_path(name).exists() for name in build.TARGETS):
        return "PyTorch's. For twice the speed, install oddl again with a C compiler at hand"
    return "PyTorch's, since the compiled ones need AVX2 or 64-bit Arm"


def in_use() -> bool:
    return library is not None and torch.get_num_threads() <= MOST_THREADS


def applies(*tensors: Tensor) -> bool:
    """To plain float32 tensors in main memory, unless PyTorch is transforming the computation."""
    for tensor in tensors:
        plain = type(tensor) is Tensor or type(tensor) is torch.nn.Parameter
        if not (plain and tensor.dtype is torch.float32 and tensor.is_cpu and tensor.numel()):
            return False
    return not (
        torch.compiler.is_compiling()
        or not in_use()
        or torch.is_autocast_enabled("cpu")
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def call(function: str, *arguments: Any) -> None:
    if not getattr(library, function)(*map(address, arguments)):
        raise MemoryError


def address(argument: Tensor | array.array | int | None) -> int:
    if isinstance(argument, Tensor):
        return argument.data_ptr()
    return argument.buffer_info()[0] if isinstance(argument, array.array) else argument or 0


def applies_backward(gradient: Tensor) -> bool:
    """Gradients are enabled in a backward pass that will be differentiated in turn."""
    return not torch.is_grad_enabled() and applies(gradient)


def channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def new_maps(shape: tuple[int, ...]) -> Tensor:
    return torch.empty(shape, dtype=torch.float32, device=CPU, memory_format=torch.channels_last)

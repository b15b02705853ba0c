"""A second device without a GPU: it computes on the CPU, and mixes with it only where CUDA does.

PyTorch's spare back end is registered for the whole process, so import this in one of its own.
"""

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_flatten, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("simulated")
DEVICE = torch.device("simulated", 0)
aten = torch.ops.aten
COPIES = (aten.copy_, aten._to_copy)
TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Simulated(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            values.shape,
            strides=values.stride(),
            storage_offset=values.storage_offset(),
            dtype=values.dtype,
            device=DEVICE,
        )
        tensor.values_on_cpu = values
        return tensor

    def tolist(self):
        return self.values_on_cpu.tolist()

    def __repr__(self):
        return f"Simulated({self.values_on_cpu})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        _refuse_mixing(operation, args, kwargs)
        stays = torch.device(kwargs.get("device") or DEVICE).type == DEVICE.type
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        given = [t for t in tree_flatten((args, kwargs))[0] if isinstance(t, torch.Tensor)]
        owners = {id(_on_cpu(tensor)): tensor for tensor in given}

        def wrapped(value):
            if not isinstance(value, torch.Tensor):
                return value
            if operation._schema.is_mutable and id(value) in owners:
                return owners[id(value)]
            return Simulated(value) if stays else value

        result = tree_map(wrapped, operation(*tree_map(_on_cpu, args), **tree_map(_on_cpu, kwargs)))
        if torch.Tag.inplace_view in operation.tags:  # the wrapper must change its shape too
            return return_and_correct_aliasing(operation, args, kwargs, result)
        return result


def _on_cpu(value):
    return value.values_on_cpu if isinstance(value, Simulated) else value


def _refuse_mixing(operation, args, kwargs):
    if operation.overloadpacket in COPIES:
        return
    if operation.overloadpacket in TAKE_CPU_INDICES:
        args = (args[0], *args[2:])
    for value in tree_flatten((args, kwargs))[0]:
        is_cpu = isinstance(value, torch.Tensor) and not isinstance(value, Simulated)
        if isinstance(value, torch.Generator) or (is_cpu and value.ndim):
            raise RuntimeError(f"{operation} mixes the CPU with the simulated device")


def _made_on_cpu(operation):
    def make(*args, **kwargs):
        return Simulated(operation(*args, **kwargs | {"device": "cpu"}))

    return make


def _copy_from(source, target, non_blocking=False):
    _on_cpu(target).copy_(_on_cpu(source))
    return target


_kernels = torch.library.Library("aten", "IMPL")
for _operation in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
    aten.eye.default,
    aten.eye.m,
):
    _kernels.impl(_operation, _made_on_cpu(_operation), "PrivateUse1")
_kernels.impl("_copy_from", _copy_from, "PrivateUse1")

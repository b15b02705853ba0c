"""Reading the pickles that data sets come in, without running anything that they name.

A pickle gets containers, numbers, text and the stand-ins below. Not even NumPy's own constructors
are reachable, since they trust the state that they are given.
"""

import io
import pickle
import pickletools
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np

from oddl.base.errors import UserError
from oddl.data.disk import reading


def read_pickle(file: IO[bytes], name: Path | str) -> dict[str, Any]:
    """The dictionary in a pickle of Python 2 or 3, with text keys and NumPy arrays."""
    with reading(name):
        try:
            content = _Unpickler(_checked(file.read()), encoding="bytes").load()
        except _Forbidden as error:
            raise UserError(
                f"Refused {name}: loading it would run {error}. Only plain data is read."
            ) from None
        if not isinstance(content, dict):
            raise ValueError("it holds no dictionary")
        return _plain(content)


class _Forbidden(Exception):
    pass


class _DType:
    def __init__(self, code: str | bytes, *_flags: object) -> None:
        self.value = np.dtype(_text(code))
        if self.value.kind not in "biufSU":
            raise _Forbidden("the constructors of an array of Python objects")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(_text(state[1]))  # type: ignore[arg-type]


class _Array:
    def __init__(self, *_placeholder: object) -> None:
        self.value = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, is_fortran, content = state[-4:]
        self.value = _from_buffer(content, dtype, shape, "F" if is_fortran else "C")


def _from_buffer(content: bytes, dtype: _DType, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(content, dtype.value).reshape(shape, order=order)


def _scalar(dtype: _DType, content: bytes) -> object:
    return np.frombuffer(content, dtype.value).item()


def _latin1(text: str, _encoding: str) -> bytes:
    return text.encode("latin1")


_STAND_INS = {
    "_codecs.encode": _latin1,
    "collections.OrderedDict": OrderedDict,
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
}


def _checked(content: bytes) -> io.BytesIO:
    """The unpickler allocates whatever a damaged length or index asks for. `genops` does not."""
    for opcode, argument, _ in pickletools.genops(content):
        if opcode.name.endswith("PUT") and (argument or 0) > len(content):
            raise ValueError("it refers to more objects than it can hold")
    return io.BytesIO(content)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        wanted = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        if wanted not in _STAND_INS:
            raise _Forbidden(repr(wanted[:100]))
        return _STAND_INS[wanted]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_text(key): _plain(item) for key, item in value.items()}
    return value.value if isinstance(value, _Array) else value


def _text(value: object) -> str:
    return value.decode("latin1") if isinstance(value, bytes) else str(value)

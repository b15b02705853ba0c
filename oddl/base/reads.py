"""Which of a user's files some code reads: weights, configuration, and modules."""

import contextlib
import functools
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

WEIGHTS = {".bin", ".ckpt", ".npy", ".npz", ".onnx", ".pkl", ".pt", ".pth", ".safetensors"}
# The loaders of safetensors and TorchScript open their file outside Python, unseen by the audit.
LOADERS = {"load", "load_file"}

_watching: list[tuple[set[Path], set[Path]]] = []  # the files read and written


@contextlib.contextmanager
def noting_reads(found: set[Path], *folders: Path, follow_calls: bool = True) -> Iterator[None]:
    """Adds weights from anywhere, and other files from these folders or the current one.

    A file that the block also writes is its output, and is left out.
    """
    _listen()
    read: set[Path] = set()
    written: set[Path] = set()
    follow_calls = follow_calls and sys.getprofile() is None
    _watching.append((read, written))
    if follow_calls:
        sys.setprofile(_on_call)
    try:
        yield
    finally:
        if follow_calls:
            sys.setprofile(None)
        _watching.pop()
        homes = [Path.cwd(), *folders]
        found.update(path for path in read - written if _is_input(path, homes))


def is_installed(path: Path) -> bool:
    """Python, its packages and oddl, whose versions a record has."""
    return any(map(path.resolve().is_relative_to, _installed_folders()))


def _is_input(path: Path, homes: list[Path]) -> bool:
    if path.suffix in (".py", ".pyc") or not path.is_file() or is_installed(path):
        return False
    # Libraries keep their caches and settings in hidden folders, and the system in a few others.
    below = [path.relative_to(home).parts for home in homes if path.is_relative_to(home)]
    is_systems = path.parts[1] in ("dev", "etc", "proc", "sys", "usr")
    in_sight = any(not any(part.startswith(".") for part in parts) for parts in below)
    return path.suffix in WEIGHTS or (in_sight and not is_systems)


@functools.cache
def _installed_folders() -> list[Path]:
    package = Path(__file__).resolve().parents[1]
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    return [package, package.with_name("baselines"), *(Path(each).resolve() for each in folders)]


@functools.cache
def _listen() -> None:
    sys.addaudithook(_on_audit)  # for good: Python cannot remove one


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _watching and event == "open" and not _is_for_a_library(sys._getframe()):
        _note(arguments[0], writes=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))


def _is_for_a_library(frame: FrameType) -> bool:
    """What a package reads on import, or to list the installed ones, it reads only once."""
    for caller, _ in traceback.walk_stack(frame.f_back):
        module = caller.f_globals.get("__name__", "")
        if module.startswith("oddl"):  # the user's modules, and whoever called them
            return False
        is_import = caller.f_code.co_name == "<module>"
        if module == "importlib.metadata" or (
            is_import and is_installed(Path(caller.f_code.co_filename))
        ):
            return True
    return False


def _on_call(frame: FrameType, event: str, _: object) -> None:
    code = frame.f_code
    if event == "call" and code.co_name in LOADERS and code.co_argcount:
        _note(frame.f_locals.get(code.co_varnames[0]), writes=False)


def _note(file: object, writes: bool) -> None:
    if isinstance(file, str | os.PathLike):
        for read, written in _watching:
            (written if writes else read).add(Path(os.fsdecode(file)).absolute())

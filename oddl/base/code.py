"""A user's Python file, named as `file.py:thing`."""

import ast
import contextlib
import functools
import hashlib
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.names import match_name

_MODULE_PREFIX = "oddl_own_"


def is_own(typed: str) -> bool:
    return typed.endswith(".py") or ".py:" in typed


def own_module(typed: str, kind: str) -> tuple[types.ModuleType, str, str]:
    """The module, the name after the colon, and a digest of the code without its comments."""
    file, separator, name = typed.rpartition(".py:")
    if not separator or not name:
        wanted, example = ("class", "ClassName") if kind == "method" else ("function", "name")
        raise UserError(f"Name the {wanted} as well: {typed.rstrip(':')}:{example}.")
    path = user_path(f"{file}.py")
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the {kind} file {path}: {error.strerror}.") from error
    module, digest = _execute(path.resolve(), source)
    return module, name, digest


def own_function(typed: str, kind: str) -> tuple[Callable[..., Any], str]:
    """The function, and what stands for it in a run's name: never a path."""
    module, name, digest = own_module(typed, kind)
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    name = match_name(name, functions, f"{kind} in {module.__file__}:")
    return functions[name], f"{name}-{digest}"


def code_digest(typed: str) -> str | None:
    """That digest, without running the file. None if it cannot be read."""
    try:
        return _digest(ast.parse(user_path(typed.rpartition(":")[0]).read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return None


@contextlib.contextmanager
def pointing_at_own_code() -> Iterator[None]:
    """An error that passed through a user's file becomes one message with their line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        places = [
            f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX)
        ]
        if not places:
            raise
        raise UserError(f"{places[-1]}: {type(error).__name__}: {error}") from error


@functools.cache
def _execute(path: Path, source: bytes) -> tuple[types.ModuleType, str]:
    try:
        tree = ast.parse(source, path)
        code = compile(tree, path, "exec")
        digest = _digest(tree)
        module = types.ModuleType(f"{_MODULE_PREFIX}{digest}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # it may import its neighbours
        exec(code, vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise UserError(
            f"Cannot import {path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"
        ) from error
    return module, digest


def _digest(tree: ast.Module) -> str:
    return hashlib.sha256(ast.unparse(_WithoutDocstrings().visit(tree)).encode()).hexdigest()[:12]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

"""A user's file, named as `file.py:thing`, and digests of such files. Nothing here runs one."""

import ast
import functools
import hashlib
from pathlib import Path

from oddl.base.files import user_path


def is_own(typed: str) -> bool:
    return typed.endswith(".py") or ".py:" in typed


def code_digest(typed: str) -> str | None:
    """Of the file that `typed` names. None if it cannot be read."""
    return file_digest(user_path(typed.rpartition(":")[0]))


def file_digest(path: Path) -> str | None:
    """Python's comments, docstrings and layout do not count. None if it cannot be read."""
    try:
        if path.suffix == ".py":
            return source_digest(path.read_bytes())
        status = path.stat()
        return _content_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, SyntaxError, ValueError):
        return None


@functools.cache
def source_digest(source: bytes) -> str:
    code = ast.unparse(_WithoutDocstrings().visit(ast.parse(source)))
    return hashlib.sha256(code.encode()).hexdigest()[:12]


@functools.cache
def _content_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

"""The user's files that determine a run, besides those that it names (docs/records.md)."""

import ast
import contextlib
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import torch

from oddl.base.code import code_digest, file_digest, is_own
from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.imports import files_behind, fresh_imports
from oddl.base.randomness import borrowed_globals
from oddl.base.reads import noting_reads
from oddl.base.settings import Settings, is_pretrained
from oddl.base.state import CPU
from oddl.learning.encoders import Encoder
from oddl.learning.learner import Setup
from oddl.methods.registry import Method, find_method

# Naming a run must not need its data, so the parts are built for images of the usual size.
USUAL_SHAPES = {"mnist": (1, 28, 28), "miniimagenet": (3, 84, 84)}
# In a name or a string: a word for it, or the suffix of a file.
SIGN_OF_LOADING = re.compile(r"load|open|read|pretrained|weights|file|path|\w\.[a-z]\w*$", re.I)
READS_OUTSIDE_PYTHON = re.compile(r"safetensors|jit")


def own_files(
    method: Method, settings: Settings, encoder: str | None, family: str, classes: int, seed: int
) -> dict[str, str]:
    """The digest of each module that their code imports, and of each file that it loads."""
    code = _own_code(method, settings, encoder)
    files = _modules(code)
    # Of the code so far: what it reads is found again only after an edit.
    version = Path.cwd(), *map(code_digest, code.values()), *map(file_digest, sorted(files))
    folders = _folders(code)
    setup = Setup(USUAL_SHAPES.get(family, (3, 32, 32)), classes, seed)
    # Otherwise planning does not build the method, which may be costly or may crash.
    if code.keys() & {"method", "network"} and _mentions(SIGN_OF_LOADING, code, settings):
        files |= _read_by_learner(method.name, settings.model_dump_json(), setup, folders, version)
    if encoder and is_pretrained({"encoder": encoder}):
        files |= _read_by_encoder(encoder, setup.shape, folders, version)
    return {_shown(path): digest for path in sorted(files) if (digest := file_digest(path))}


class ReadGuard:
    """Refuses a file that is not in the run's name: editing it would leave the old score."""

    def __init__(self, method: Method, settings: Settings, named: Mapping[str, str]) -> None:
        self.label, self.named = method.label, named
        code = _own_code(method, settings, None)
        self.folders = _folders(code)
        self.follows_calls = _mentions(READS_OUTSIDE_PYTHON, code, settings)  # which is slower

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        found: set[Path] = set()
        noting = noting_reads(found, *self.folders, follow_calls=self.follows_calls)
        with noting if self.folders else contextlib.nullcontext():
            yield
        if unnamed := sorted(set(map(_shown, found)) - self.named.keys()):
            raise UserError(
                f"{self.label} reads {', '.join(unnamed)}, which is not in the run's name, so "
                "a new version of it would keep the old score. Load it in `build` or in your "
                "network's function, with its file name written in your code or in a setting."
            )


def _own_code(method: Method, settings: Settings, encoder: str | None) -> dict[str, str]:
    named = {"method": method.name, "network": settings.common("network"), "encoder": encoder}
    return {kind: typed for kind, typed in named.items() if typed and is_own(typed)}


def _modules(code: Mapping[str, str]) -> set[Path]:
    return set().union(*(files_behind(typed, kind) for kind, typed in code.items()))


def _folders(code: Mapping[str, str]) -> tuple[Path, ...]:
    return tuple(user_path(typed).absolute().parent for typed in code.values())


def _mentions(sign: re.Pattern[str], code: Mapping[str, str], settings: Settings) -> bool:
    """In a name or a string of the code, or in a setting."""
    texts = [str(value) for key, value in settings if key != "network"]
    files = [*_modules(code), *(user_path(typed.rpartition(":")[0]) for typed in code.values())]
    for file in (file for file in files if file.suffix == ".py"):
        with contextlib.suppress(OSError, SyntaxError, ValueError):  # importing it says why
            for node in ast.walk(ast.parse(file.read_bytes())):
                fields = (getattr(node, key, None) for key in ("id", "attr", "arg", "value"))
                texts += (field for field in fields if isinstance(field, str))
                if isinstance(node, ast.ImportFrom):
                    texts += (node.module or "").split(".")
    return any(map(sign.search, texts))


def naming_digests(files: Mapping[str, str]) -> list[str]:
    """What stands for them in a run's name: never a path."""
    return sorted(files.values())


@functools.cache
def _read_by_learner(
    method: str, settings: str, setup: Setup, folders: tuple[Path, ...], version: object
) -> set[Path]:
    with _rehearsal(folders) as found:
        learner = find_method(method).learner
        learner(learner.settings_type.model_validate_json(settings), setup)
    return found


@functools.cache
def _read_by_encoder(
    name: str, shape: tuple[int, ...], folders: tuple[Path, ...], version: object
) -> set[Path]:
    with _rehearsal(folders) as found:
        encoder = Encoder(name, None, CPU)
        if is_own(name):  # it may load its weights at its first call
            encoder(torch.zeros(2, *shape))
    return found


@contextlib.contextmanager
def _rehearsal(folders: Iterable[Path]) -> Iterator[set[Path]]:
    """Errors are left to the real run, since the usual size may be their only cause."""
    found: set[Path] = set()
    with (
        fresh_imports(),
        borrowed_globals(0),
        contextlib.redirect_stdout(io.StringIO()),
        noting_reads(found, *folders),
        contextlib.suppress(Exception),
    ):
        yield found


def _shown(path: Path) -> str:
    for base, start in ((Path.cwd(), "."), (user_path("~"), "~")):
        if path.is_relative_to(base):
            return str(Path(start, path.relative_to(base)))
    return str(path)

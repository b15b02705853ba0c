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


def own_files(
    method: Method, settings: Settings, encoder: str | None, family: str, classes: int
) -> dict[str, str]:
    """The digest of each module that their code imports, and of each file that it loads."""
    named = {"method": method.name, "network": settings.common("network"), "encoder": encoder}
    code = {kind: typed for kind, typed in named.items() if typed and is_own(typed)}
    files = set().union(*(files_behind(typed, kind) for kind, typed in code.items()))
    # Of the code so far: what it reads is found again only after an edit.
    version = Path.cwd(), *map(code_digest, code.values()), *map(file_digest, sorted(files))
    folders = tuple(user_path(typed).absolute().parent for typed in code.values())
    setup = Setup(USUAL_SHAPES.get(family, (3, 32, 32)), classes)
    sources = [*files, *(user_path(typed.rpartition(":")[0]) for typed in code.values())]
    if code.keys() & {"method", "network"} and _may_load(sources, settings):
        files |= _read_by_learner(method.name, settings.model_dump_json(), setup, folders, version)
    if encoder and is_pretrained({"encoder": encoder}):
        files |= _read_by_encoder(encoder, setup.shape, folders, version)
    return {_shown(path): digest for path in sorted(files) if (digest := file_digest(path))}


def _may_load(files: Iterable[Path], settings: Settings) -> bool:
    """If not, planning does not build the method, which may be costly or may crash."""
    texts = [str(value) for key, value in settings if key != "network"]
    for file in (file for file in files if file.suffix == ".py"):
        with contextlib.suppress(OSError, SyntaxError, ValueError):  # importing it says why
            for node in ast.walk(ast.parse(file.read_bytes())):
                fields = (getattr(node, key, None) for key in ("id", "attr", "arg", "value"))
                texts += (field for field in fields if isinstance(field, str))
    return any(map(SIGN_OF_LOADING.search, texts))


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

"""Running a user's Python file, and finding the other files of theirs that it depends on.

The modules of each folder form a package of their own, so two folders can each have a `utils.py`.
"""

import ast
import builtins
import contextlib
import importlib.util
import itertools
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from oddl.base.code import file_digest, source_digest
from oddl.base.errors import UserError, located
from oddl.base.files import user_path
from oddl.base.names import match_name
from oddl.base.randomness import borrowed_globals, derive_seed
from oddl.base.reads import is_installed, noting_reads
from oddl.base.tracebacks import OWN_PREFIX


def own_module(typed: str, kind: str) -> tuple[types.ModuleType, str, str]:
    """The module, the name after the colon, and a digest of the file's code."""
    path, name = _parts(typed, kind)
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the {kind} file {path}: {error.strerror}.") from error
    return _folder_of(path).run(path.resolve()), name, source_digest(source)


def own_function(typed: str, kind: str) -> tuple[Callable[..., Any], str]:
    """The function, and what stands for it in a run's name: never a path."""
    module, name, digest = own_module(typed, kind)
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    name = match_name(name, functions, f"{kind} in {module.__file__}:")
    return functions[name], f"{name}-{digest}"


def files_behind(typed: str, kind: str) -> set[Path]:
    """The user's other files that it imports, or that are read when it is imported."""
    path = _parts(typed, kind)[0].resolve()
    folder = _folder_of(path)
    folder.run(path)
    return folder.closure(path) - {path}


@contextlib.contextmanager
def fresh_imports() -> Iterator[None]:
    """The block gets copies of the user's modules, which have cached nothing yet."""
    kept = dict(_latest)
    _latest.clear()
    try:
        yield
    finally:
        packages = {folder.package for folder in _latest.values()}
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
        _latest.clear()
        _latest.update(kept)


def is_own_module(name: str) -> bool:
    return name.startswith(OWN_PREFIX)


@contextlib.contextmanager
def pointing_at_own_code() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (found := located(error)) is error:
            raise
        raise found from error


def _parts(typed: str, kind: str) -> tuple[Path, str]:
    file, separator, name = typed.rpartition(".py:")
    if not separator or not name:
        wanted, example = ("class", "ClassName") if kind == "method" else ("function", "name")
        raise UserError(f"Name the {wanted} as well: {typed.rstrip(':')}:{example}.")
    return user_path(f"{file}.py"), name


class _Folder:
    """One version of a folder's modules. An edit to any file that they used makes a new one."""

    numbers = itertools.count()

    def __init__(self, path: Path) -> None:
        self.path, self.package = path, f"{OWN_PREFIX}{next(self.numbers)}"
        self.used: dict[Path, set[Path]] = {}  # by each module while it was imported
        self.digests: dict[Path, str | None] = {}
        self.closures: dict[Path, set[Path]] = {}
        self.builtins = vars(builtins) | {"__import__": self._import}
        spec = ModuleSpec(self.package, None, is_package=True)
        spec.submodule_search_locations = [str(path)]
        sys.modules[self.package] = importlib.util.module_from_spec(spec)
        _Finder.folders[self.package] = self
        importlib.invalidate_caches()

    def is_edited(self) -> bool:
        return any(file_digest(path) != digest for path, digest in self.digests.items())

    def run(self, file: Path) -> types.ModuleType:
        name = f"{self.package}.{file.stem.replace('.', '-')}"
        if name in sys.modules:
            return sys.modules[name]
        spec = importlib.util.spec_from_loader(name, _Loader(name, str(file)), is_package=False)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            self.execute(module)
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(file)]
            raise UserError(
                f"Cannot import {file}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"
            ) from error
        return module

    def execute(self, module: types.ModuleType) -> None:
        """From its source, as compiled files miss a quick edit, and with draws that repeat."""
        file = Path(module.__file__ or "")
        vars(module)["__builtins__"] = self.builtins
        self.digests[file], used = file_digest(file), self.used.setdefault(file, set())
        with (
            borrowed_globals(derive_seed(0, module.__name__.partition(".")[2])),
            noting_reads(used, self.path),
            self._importable_by_name(used),
        ):
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        self.digests |= {path: file_digest(path) for path in used}

    def closure(self, file: Path) -> set[Path]:
        if file not in self.closures:
            found, waiting = set(), {file}
            while waiting:
                found.add(path := waiting.pop())
                imported = _imported_by(path, self.path) if path.suffix == ".py" else ()
                waiting |= {*imported, *self.used.get(path, ())} - found
            self.closures[file] = found
            self.digests = {path: file_digest(path) for path in found} | self.digests
        return self.closures[file]

    @contextlib.contextmanager
    def _importable_by_name(self, used: set[Path]) -> Iterator[None]:
        """For `importlib` and pickles, and the user's modules elsewhere on the path.

        Those are noted and then forgotten, so that no other folder or version gets them.
        """
        before = set(sys.modules)
        appended = [entry for entry in sys.path if entry in _appended]
        sys.path[:] = [entry for entry in sys.path if entry not in appended]
        if str(self.path) not in sys.path:
            sys.path.append(str(self.path))
            _appended.add(str(self.path))
        try:
            yield
        finally:
            sys.path.extend(entry for entry in appended if entry not in sys.path)
            for name in sys.modules.keys() - before:
                file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
                is_source = file.suffix == ".py" and file.is_absolute()
                if is_source and not (is_own_module(name) or is_installed(file)):
                    used.add(file)
                    del sys.modules[name]

    def _import(
        self, name: str, scope: Any = None, _: Any = None, wanted: Any = (), level: int = 0
    ) -> Any:
        top = name.partition(".")[0]
        if level or not _is_neighbour(top, self.path):
            return __import__(name, scope, None, wanted, level)
        module = __import__(f"{self.package}.{name}", scope, None, wanted)
        return module if wanted else sys.modules[f"{self.package}.{top}"]


_appended: set[str] = set()  # to sys.path, by this module
_latest: dict[Path, _Folder] = {}


def _folder_of(file: Path) -> _Folder:
    path = file.resolve().parent
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if path not in _latest or _latest[path].is_edited():
        _latest[path] = _Folder(path)
    return _latest[path]


class _Finder:
    folders: dict[str, _Folder] = {}  # noqa: RUF012  # by package

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if is_own_module(name) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        _Finder.folders[self.name.partition(".")[0]].execute(module)


def _is_neighbour(top: str, folder: Path) -> bool:
    """As for a script, but nothing hides Python's own modules, or oddl."""
    if top in sys.stdlib_module_names or top == "oddl":
        return False
    if (folder / f"{top}.py").is_file() or (folder / top / "__init__.py").is_file():
        return not is_installed(folder / top)
    if not (folder / top).is_dir():
        return False
    found = PathFinder.find_spec(top)  # a plain folder gives way to a package of its name
    return found is None or found.origin is None


def _imported_by(file: Path, folder: Path) -> Iterator[Path]:
    """The user's modules in its import statements, those inside functions included."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return  # importing it says what is wrong
    for node in _reachable(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _modules_along(alias.name, _roots(alias.name, folder))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if node.module else alias.name
                relative = [str(parent) for parent in file.parents[node.level - 1 : node.level]]
                yield from _modules_along(name, relative if node.level else _roots(name, folder))


def _reachable(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    guard = ast.unparse(node.test) if isinstance(node, ast.If) else ""
    never_true = guard == "__name__ == '__main__'" or guard.endswith("TYPE_CHECKING")
    for child in getattr(node, "orelse", ()) if never_true else ast.iter_child_nodes(node):
        yield from _reachable(child)


def _roots(name: str, folder: Path) -> list[str]:
    top = name.partition(".")[0]
    if _is_neighbour(top, folder):
        return [str(folder)]
    with contextlib.suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(top):  # it may be installed as editable
            module = [spec.origin] if spec.origin and spec.has_location else []
            places = spec.submodule_search_locations or module
            roots = [Path(place).parent for place in places if not is_installed(Path(place))]
            return [str(root) for root in roots if str(root) not in _appended]
    return []


def _modules_along(name: str, roots: Sequence[str]) -> Iterator[Path]:
    """The files of a dotted name's packages, and of its module."""
    for part in name.split("."):
        spec = PathFinder.find_spec(part, list(roots))
        if spec and spec.origin:
            yield Path(spec.origin)
        roots = [str(Path(root, part)) for root in roots]

"""Finding a method by name. Nothing is imported until it is asked for."""

import ast
import functools
import hashlib
import importlib
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddl.base.errors import UserError
from oddl.base.names import match_name

if TYPE_CHECKING:
    from oddl.learning.learner import Learner

# name: (label in tables, where it is defined)
METHODS = {
    "oddl": ("ODDL", "oddl.methods.oddl.variants:OddlOldest"),
    "oddl-s": ("ODDL-S", "oddl.methods.oddl.variants:OddlS"),
    "oddl-random": ("ODDL-Random", "oddl.methods.oddl.variants:OddlRandom"),
    "oddl-gss": ("ODDL-GSS", "oddl.methods.oddl.variants:OddlGss"),
    "oddl-reservoir": ("ODDL-reservoir", "oddl.methods.oddl.variants:OddlReservoir"),
    "finetune": ("finetune", "oddl.baselines.finetune:Finetune"),
    "reservoir": ("reservoir", "oddl.baselines.reservoir:ReservoirReplay"),
    "er-a": ("ER_a", "oddl.baselines.er_a:AugmentedReplay"),
    "mir": ("MIR", "oddl.baselines.mir:Mir"),
    "gss": ("GSS", "oddl.baselines.gss:Gss"),
    "gem": ("GEM", "oddl.baselines.gem:Gem"),
    "icarl": ("iCaRL", "oddl.baselines.icarl:Icarl"),
    "cope": ("CoPE", "oddl.baselines.cope:Cope"),
    "cope-ce": ("CoPE-CE", "oddl.baselines.cope_ce:CopeCe"),
    "er-gmed": ("ER+GMED", "oddl.baselines.gmed:ErGmed"),
    "er-a-gmed": ("ER_a+GMED", "oddl.baselines.gmed:ErAGmed"),
    "mir-gmed": ("MIR+GMED", "oddl.baselines.gmed:MirGmed"),
    "curl": ("CURL", "oddl.baselines.curl:Curl"),
    "cn-dpm": ("CN-DPM", "oddl.baselines.cn_dpm:CnDpm"),
    "dynamic-ocm": ("Dynamic-OCM", "oddl.baselines.dynamic_ocm:DynamicOcm"),
    "iid-online": ("iid-online", "oddl.baselines.iid_online:IidOnline"),
    "er-ace": ("ER-ACE", "oddl.baselines.er_ace:ErAce"),
    "der++": ("DER++", "oddl.baselines.der:DerPlusPlus"),
    "gdumb": ("GDumb", "oddl.baselines.gdumb:Gdumb"),
    "slda": ("streaming LDA", "oddl.baselines.slda:StreamingLda"),
    "randumb": ("RanDumb", "oddl.baselines.randumb:Randumb"),
}
ALIASES = {"er": "reservoir"}


@dataclass(frozen=True)
class Method:
    name: str  # registered, or file.py:Class
    label: str
    key: str  # what stands for it in a run's name: never a path
    revision: str
    learner: "type[Learner[Any]]"


def is_own(typed: str) -> bool:
    return typed.endswith(".py") or ".py:" in typed


def method_name(typed: str) -> str:
    if is_own(typed):
        return typed
    name = match_name(typed, [*METHODS, *ALIASES], "method")
    return ALIASES.get(name, name)


def find_method(typed: str) -> Method:
    name = method_name(typed)
    if is_own(name):
        return _own_method(name)
    label, place = METHODS[name]
    module, class_name = place.split(":")
    learner = getattr(importlib.import_module(module), class_name)
    return Method(name, label, name, str(learner.revision), learner)


def _own_method(name: str) -> Method:
    from oddl.learning.learner import Learner

    file, separator, class_name = name.rpartition(".py:")
    if not separator or not class_name:
        raise UserError(f"Name the class as well: {name.rstrip(':')}:ClassName.")
    path = Path(f"{file}.py").expanduser()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the method file {path}: {error.strerror}.") from error
    module, code_digest = _execute(path.resolve(), source)
    learners = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Learner) and value is not Learner
    }
    if not learners:
        raise UserError(f"{path} defines no subclass of oddl.Learner.")
    class_name = match_name(class_name, learners, f"learner in {path}:")
    learner = learners[class_name]
    for required in ("observe", "predict"):
        if getattr(learner, required) is getattr(Learner, required):
            raise UserError(f"{class_name} in {path} does not define `{required}`.")
    return Method(name, class_name, class_name, f"{learner.revision}-{code_digest}", learner)


@functools.cache
def _execute(path: Path, source: bytes) -> tuple[types.ModuleType, str]:
    """The module, and a digest of its code that comments and layout do not change."""
    try:
        tree = ast.parse(source, path)
        code = compile(tree, path, "exec")
        digest = hashlib.sha256(ast.unparse(_WithoutDocstrings().visit(tree)).encode()).hexdigest()
        module = types.ModuleType(f"oddl_own_{digest[:12]}")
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
    return module, digest[:12]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

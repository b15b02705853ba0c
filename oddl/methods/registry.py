"""Finding a method by name. Nothing is imported until it is asked for."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.imports import own_module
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
    "oddl-plus": ("oddl-plus", "oddl.methods.plus.algorithm:OddlPlus"),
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
    "scr": ("SCR", "oddl.baselines.scr:Scr"),
    "pcr": ("PCR", "oddl.baselines.pcr:Pcr"),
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
    return Method(name, label, name, _revision(learner), learner)


def _own_method(name: str) -> Method:
    from oddl.learning.learner import Learner

    module, class_name, code_digest = own_module(name, "method")
    path = module.__file__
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
    return Method(name, class_name, class_name, f"{_revision(learner)}-{code_digest}", learner)


def _revision(learner: "type[Learner[Any]]") -> str:
    """Every raised revision in its ancestry, so that its own does not hide a parent's."""
    declared = (vars(ancestor).get("revision", 1) for ancestor in learner.__mro__)
    return ".".join(str(number) for number in declared if number != 1) or "1"

"""The workflow's configuration (docs/workflow.md). Unknown keys are refused."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.names import match_name
from oddl.base.settings import split_list
from oddl.report import VIEWS
from oddl.report.scores import column_names, name_or_trace
from oddl.results.manifest import Experiment, Manifest
from oddl.suite import suite_folder
from oddl.suite.configfiles import read_yaml

PACKAGED_FILES = ("experiments.yaml", "tuning.yaml")
LIMITS = ("methods", "benchmarks", "seeds", "only")
RESERVED_TARGETS = ("all", "report", "readme", "tune", "download", "train", "winners", "page")


def _as_list(value: Any) -> Any:
    """`--config seeds=0,1` arrives as text, and `seeds=0` as a number."""
    if isinstance(value, str):
        return split_list(value)
    return [value] if isinstance(value, int | float) else value


def _as_seeds(value: Any) -> Any:
    """`0-4` is each seed from 0 to 4."""
    if not isinstance(items := _as_list(value), list):
        return items
    seeds: list[Any] = []
    for item in items:
        span = re.fullmatch(r"(\d{1,5}) ?(?:-|–|\.\.) ?(\d{1,5})", str(item))
        if span and int(span[1]) > int(span[2]):
            raise ValueError(f"the range {item} runs backwards")
        seeds += range(int(span[1]), int(span[2]) + 1) if span else [item]
    return seeds


Names = Annotated[list[str], BeforeValidator(_as_list)]
SomeNames = Annotated[Names, Field(min_length=1)]
Seeds = Annotated[list[NonNegativeInt], BeforeValidator(_as_seeds), Field(min_length=1)]
Values = Annotated[list[Any], BeforeValidator(_as_list), Field(min_length=1)]
Folder = Annotated[Path, AfterValidator(user_path)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        known = {match_name(key, cls.model_fields, "config key"): v for key, v in values.items()}
        return {key: value for key, value in known.items() if value is not None}


class Grid(Section):
    methods: SomeNames
    benchmarks: SomeNames
    settings: dict[str, Any] = {}
    sweep: dict[str, Values] = {}
    label: str = ""
    seeds: Seeds | None = None
    first_seed_only: bool = False
    probes: Names = []
    optional: bool = False
    tuned_by: str | None = None  # an experiment on validation data, whose winning values apply
    published: tuple[float, float] | None = None  # a mean and its standard deviation


class Declaration(Section):
    kind: Literal["table", "figure"] = "table"
    view: str | None = None
    title: str = ""
    grids: list[Grid] = []
    reads: Names = []
    quotes: Names = []  # like `reads`, but its target does not train them
    figure: str | None = None  # the view of a figure to draw beside a table
    columns: Names = []
    caption: str = ""
    tuning: bool = False  # trained by `tune` and not by `all`, as the view `tuning` is


class OwnMethod(Section):
    method: str
    settings: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"method": value} if isinstance(value, str) else value


class Scale(Section):
    """Shrinks every experiment, for the quick and the smoke suite."""

    note: str
    preset: str
    benchmarks: Names
    settings: dict[str, Any] = {}
    stream_samples: PositiveInt
    memory_factor: PositiveFloat = 1
    sweep_values: int = Field(default=3, ge=2)


class Config(Section):
    results: Folder = Path("results")
    figures: Folder = Path("figures")
    table_seeds: Seeds = [0, 1, 2, 3, 4]
    # These limit what is trained, not what is shown.
    seeds: Seeds | None = None
    methods: SomeNames | None = None
    benchmarks: SomeNames | None = None
    hours: PositiveFloat | None = Field(default=None, allow_inf_nan=False)
    optional: bool = False
    strict: bool = False
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    jobs_per_gpu: PositiveInt = 4
    settings: dict[str, Any] = {}
    own_methods: dict[str, OwnMethod] = {}
    own_benchmarks: dict[str, str] = {}
    experiments: dict[str, Declaration] = {}
    only: SomeNames | None = None
    scale: Scale | None = None
    _own: set[str] = PrivateAttr(default_factory=set)  # experiments

    @model_validator(mode="after")
    def _check_experiments(self) -> Self:
        for name in self.experiments:
            if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) or name in RESERVED_TARGETS:
                raise UserError(
                    f"{name!r} cannot name an experiment, as that is a file and a target: use "
                    f"letters, digits and hyphens, and none of {', '.join(RESERVED_TARGETS)}."
                )
            self.reads(name)
            self.quotes(name)
            self.columns(name)
            self.figure(name)
            self.view(name)
        return self

    def view(self, name: str) -> str:
        declared = self.experiments[name]
        views = VIEWS[declared.kind]
        generic = "table" if declared.kind == "table" else "sweep"
        typed = declared.view or (name if name in views else generic)
        match = match_name if declared.kind == "table" else name_or_trace
        return match(typed, views, f"view for the {declared.kind} {name}:")

    def columns(self, name: str) -> list[str]:
        tunes = self._is_tuning(name) or any(name in self.tuners(n) for n in self.experiments)
        return column_names(self.experiments[name].columns, picks_winner=tunes)

    def reads(self, name: str) -> list[str]:
        others = [*self.experiments[name].reads, *self.tuners(name)]
        return [match_name(other, self.experiments, "experiment") for other in others]

    def quotes(self, name: str) -> list[str]:
        others = self.experiments[name].quotes
        return [match_name(other, self.experiments, "experiment") for other in others]

    def figure(self, name: str) -> str | None:
        typed = self.experiments[name].figure if self.experiments[name].kind == "table" else None
        return typed and name_or_trace(typed, VIEWS["figure"], f"figure for {name}:")

    def tuners(self, name: str) -> list[str]:
        typed = filter(None, (grid.tuned_by for grid in self.experiments[name].grids))
        return [match_name(other, self.experiments, "experiment") for other in typed]

    @functools.cached_property
    def built(self) -> list[str]:
        """A tuning experiment comes along with one that uses its winner."""
        typed = self.experiments if self.only is None else self.only
        chosen = [match_name(name, self.experiments, "experiment") for name in typed]
        return list(dict.fromkeys(each for name in chosen for each in (*self.tuners(name), name)))

    @functools.cached_property
    def tuning(self) -> set[str]:
        """The experiments that `tune` trains and `all` does not."""
        needed = {tuner for name in self.built for tuner in self.tuners(name)}
        return set(filter(self._is_tuning, self.built)) - needed

    def behind(self, targets: set[str]) -> set[str]:
        """The experiments whose runs these named targets train."""
        chosen = set(self.built) - self.tuning if "all" in targets else set()
        for name in self.built:
            if target_of(name) in targets or ("tune" in targets and name in self.tuning):
                chosen |= {name, *self.reads(name)}
        return chosen & set(self.built)

    def _is_tuning(self, name: str) -> bool:
        return self.experiments[name].tuning or self.view(name) == "tuning"

    @property
    def work(self) -> Path:
        """Checkpoints and logs; not for version control."""
        return self.results / "work"

    def outline(self) -> Manifest:
        """The manifest without its cells: enough to name every output."""
        experiments = {
            name: Experiment(
                kind=self.experiments[name].kind,
                view=self.view(name),
                title=self.experiments[name].title or name,
                cells=[],
                columns=self.columns(name),
                reads=[n for n in (*self.reads(name), *self.quotes(name)) if n in self.built],
                figure=self.figure(name),
                caption=self.experiments[name].caption,
                is_own=name in self._own,
                is_tuning=self._is_tuning(name),
            )
            for name in self.built
        }
        return Manifest(results=self.results, figures=self.figures, experiments=experiments)


def load_config(entries: Mapping[str, Any]) -> Config:
    """A user's experiment replaces a packaged one of the same name."""
    experiments: dict[str, Any] = {}
    for file in PACKAGED_FILES:
        experiments |= read_yaml(suite_folder() / "config" / file)["experiments"]
    values = {match_name(key, Config.model_fields, "config key"): v for key, v in entries.items()}
    own = values.get("experiments") or {}
    if not isinstance(own, Mapping):
        raise UserError("Invalid config: `experiments` maps names to experiments; see `only`.")
    if empty := [key for key in LIMITS if key in values and values[key] is None]:
        raise UserError(f"Invalid config: `{empty[0]}` is empty. Leave it out to mean all.")
    named = _under_known_names(own, experiments)
    try:
        config = Config.model_validate(values | {"experiments": experiments | named})
        config._own = set(named) - set(experiments)
        return config
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        found = "" if first["type"] == "missing" else f" (found {first['input']!r})"
        raise UserError(f"Invalid config at {place}: {first['msg']}{found}.") from None


def target_of(experiment: str) -> str:
    """What Snakemake is called with, as a rule's name has no hyphens."""
    return experiment.replace("-", "_")


def _under_known_names(own: Mapping[str, Any], packaged: Mapping[str, Any]) -> dict[str, Any]:
    """`batch_size` and `batch-size` would be one target, and on some disks so would two cases."""
    known, named = {target_of(name).lower(): name for name in packaged}, {}
    for typed, declared in own.items():
        name = known.setdefault(target_of(str(typed)).lower(), typed)
        if name in named:
            raise UserError(f"The experiments {name} and {typed} would be one target. Rename one.")
        named[name] = declared
    return named

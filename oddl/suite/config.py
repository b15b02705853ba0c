"""The workflow's configuration (docs/workflow.md). Unknown keys are refused."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from oddl.base.errors import UserError
from oddl.base.names import match_name
from oddl.report import VIEWS
from oddl.results.manifest import Experiment, Manifest
from oddl.suite import suite_folder

PACKAGED_FILES = ("experiments.yaml", "tuning.yaml")
RESERVED_TARGETS = ("all", "report", "readme", "tune", "train", "page")


def _as_list(value: Any) -> Any:
    """`--config seeds=0,1` arrives as text, and `seeds=0` as a number."""
    if isinstance(value, str):
        return [item.strip() for item in value.strip("[] ").split(",") if item.strip()]
    return [value] if isinstance(value, int | float) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
Seeds = Annotated[list[NonNegativeInt], BeforeValidator(_as_list), Field(min_length=1)]
Values = Annotated[list[Any], BeforeValidator(_as_list), Field(min_length=1)]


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
    methods: Names
    benchmarks: Names
    settings: dict[str, Any] = {}
    sweep: dict[str, Values] = {}
    label: str = ""
    seeds: Seeds | None = None
    first_seed_only: bool = False
    probes: Names = []
    optional: bool = False


class Declaration(Section):
    kind: Literal["table", "figure"] = "table"
    view: str | None = None
    title: str = ""
    grids: list[Grid] = []
    reads: Names = []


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
    results: Path = Path("results")
    figures: Path = Path("figures")
    table_seeds: Seeds = [0, 1, 2, 3, 4]
    # These limit what is trained, not what is shown.
    seeds: Seeds | None = None
    methods: Names | None = None
    benchmarks: Names | None = None
    optional: bool = False
    strict: bool = False
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    settings: dict[str, Any] = {}
    own_methods: dict[str, OwnMethod] = {}
    own_benchmarks: dict[str, str] = {}
    experiments: dict[str, Declaration] = {}
    only: Names | None = None
    scale: Scale | None = None

    @model_validator(mode="after")
    def _check_experiments(self) -> Self:
        for name, declared in self.experiments.items():
            if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) or name in RESERVED_TARGETS:
                raise UserError(
                    f"{name!r} cannot name an experiment, as that is a file and a target: use "
                    f"letters, digits and hyphens, and none of {', '.join(RESERVED_TARGETS)}."
                )
            for other in declared.reads:
                match_name(other, self.experiments, "experiment")
            self.view(name)
        return self

    def view(self, name: str) -> str:
        declared = self.experiments[name]
        views = VIEWS[declared.kind]
        generic = "table" if declared.kind == "table" else "sweep"
        typed = declared.view or (name if name in views else generic)
        return match_name(typed, views, f"view for the {declared.kind} {name}:")

    @property
    def built(self) -> list[str]:
        chosen = self.experiments if self.only is None else self.only
        return [match_name(name, self.experiments, "experiment") for name in chosen]

    @property
    def tuning(self) -> set[str]:
        """The experiments that `tune` trains and `all` does not."""
        return {name for name in self.built if self.view(name) == "tuning"}

    @property
    def work(self) -> Path:
        """Checkpoints and job files; not for version control."""
        return self.results / "work"

    def outline(self) -> Manifest:
        """The manifest without its cells: enough to name every output."""
        experiments = {
            name: Experiment(
                kind=self.experiments[name].kind,
                view=self.view(name),
                title=self.experiments[name].title or name,
                cells=[],
            )
            for name in self.built
        }
        return Manifest(results=self.results, figures=self.figures, experiments=experiments)


def load_config(given: Mapping[str, Any]) -> Config:
    """A user's experiment replaces a packaged one of the same name."""
    experiments: dict[str, Any] = {}
    for file in PACKAGED_FILES:
        experiments |= read_yaml(suite_folder() / "config" / file)["experiments"]
    values = {match_name(key, Config.model_fields, "config key"): v for key, v in given.items()}
    own = values.get("experiments") or {}
    if not isinstance(own, Mapping):
        raise UserError("Invalid config: `experiments` maps names to experiments; see `only`.")
    try:
        return Config.model_validate(values | {"experiments": experiments | dict(own)})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        found = "" if first["type"] == "missing" else f" (found {first['input']!r})"
        raise UserError(f"Invalid config at {place}: {first['msg']}{found}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold keys and values.")
    return content or {}

"""The resolved experiments: all that the report needs to find its records, without PyTorch."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from oddl.moves import former_names

TABLE_SUFFIXES = ("csv", "md", "tex")
FIGURE_SUFFIXES = ("pdf", "png")


class SeedFiles(BaseModel):
    """Where one seed's files are, or will be once it has been trained."""

    seed: int
    record: Path
    extras: dict[str, Path] = {}  # by probe
    estimated_seconds: float = 0


class Cell(BaseModel):
    """One method on one benchmark with one choice of settings, over all seeds."""

    method: str  # a registered name, or a user's file.py:Class
    method_label: str
    benchmark: str  # a registered name, or a user's path
    benchmark_label: str
    protocol: str
    variant: str = ""  # the grid's label, if the method's name does not tell the rows apart
    swept: dict[str, Any] = {}  # this cell's values of the grid's swept settings
    settings: dict[str, Any] = {}  # every setting, resolved
    uses_boundaries: bool = False
    optional: bool = False  # too costly for `all`; shown with its estimated cost
    unavailable: str | None = None  # why missing seeds cannot be trained here
    slots: list[SeedFiles] = []


class Experiment(BaseModel):
    kind: Literal["table", "figure"]
    view: str  # the function in oddl.report that draws it
    title: str
    cells: list[Cell]


class Manifest(BaseModel):
    results: Path
    figures: Path
    scale_note: str | None = None  # set unless the runs have the paper's scale
    experiments: dict[str, Experiment]

    def outputs(self, name: str) -> list[Path]:
        if self.experiments[name].kind == "figure":
            return [self.figures / f"{name}.{suffix}" for suffix in FIGURE_SUFFIXES]
        suffixes = ("csv",) if self.experiments[name].view == "cells" else TABLE_SUFFIXES
        return [self.results / "tables" / f"{name}.{suffix}" for suffix in suffixes]

    @property
    def report(self) -> Path:
        return self.results / "report.html"


__getattr__ = former_names(__name__)

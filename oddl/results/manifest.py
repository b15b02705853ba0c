"""The resolved experiments: all that the report needs to find its records, without PyTorch."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

TABLE_SUFFIXES = ("csv", "md", "tex")
FIGURE_SUFFIXES = ("pdf", "png")


def trace_in(typed: str) -> str:
    """The name in `trace:NAME`. Empty for any other column or figure."""
    return typed.removeprefix("trace:").strip() if typed.startswith("trace:") else ""


class SeedFiles(BaseModel):
    """Where one seed's files are, or will be once it has been trained."""

    seed: int
    record: Path
    extras: dict[str, Path] = {}  # by probe
    estimated_seconds: float = 0
    run: str | None = None  # the name that its files must hold


class Cell(BaseModel):
    """One method on one benchmark with one choice of settings, over all seeds."""

    method: str  # a registered name, or a user's file.py:Class
    method_label: str
    benchmark: str  # a registered name, or a user's path
    benchmark_label: str
    protocol: str
    variant: str = ""  # the grid's label, if the method's name does not tell the rows apart
    swept: dict[str, Any] = {}  # this cell's values of the grid's swept settings
    fixed: dict[str, Any] = {}  # the settings that the grid and the method's label fix
    settings: dict[str, Any] = {}  # every setting, resolved
    uses_boundaries: bool = False
    optional: bool = False  # too costly for `all`; shown with its estimated cost
    unavailable: str | None = None  # why missing seeds cannot be trained here
    pretrained: bool = False
    tuned_by: str | None = None  # the grid's tuning experiment
    tuned: dict[str, Any] = {}  # the values that won it
    tuned_at_the_edge: list[str] = []  # those of which it tried no lower one, or no higher
    quoted: tuple[float, float] | None = None  # another paper's mean and standard deviation
    slots: list[SeedFiles] = []


class Experiment(BaseModel):
    kind: Literal["table", "figure"]
    view: str  # the function in oddl.report that draws it
    title: str
    cells: list[Cell]
    columns: list[str] = []  # scores of the record, for the generic views
    reads: list[str] = []  # other experiments whose runs it shows
    caption: str = ""
    figure: str | None = None  # the view of a figure that a table has beside it
    is_own: bool = False  # a user's
    is_tuning: bool = False

    @property
    def figure_view(self) -> str | None:
        return "curve" if self.trace else self._figure

    @property
    def trace(self) -> str:
        """The one that its figure shows, if any."""
        return trace_in(self._figure or "")

    @property
    def _figure(self) -> str | None:
        return self.view if self.kind == "figure" else self.figure


class Manifest(BaseModel):
    results: Path
    figures: Path
    scale_note: str | None = None  # set unless the runs have the paper's scale
    experiments: dict[str, Experiment]

    def outputs(self, name: str) -> list[Path]:
        experiment = self.experiments[name]
        figures = [self.figures / f"{name}.{suffix}" for suffix in FIGURE_SUFFIXES]
        if experiment.kind == "figure":
            return figures
        suffixes = ("csv",) if experiment.view == "cells" else TABLE_SUFFIXES
        tables = [self.results / "tables" / f"{name}.{suffix}" for suffix in suffixes]
        return tables + figures if experiment.figure else tables

    @property
    def report(self) -> Path:
        return self.results / "report.html"

"""From an experiment's name to its files."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.report import VIEWS
from oddl.report.formats.csv import to_csv
from oddl.report.formats.latex import to_latex
from oddl.report.formats.markdown import to_markdown
from oddl.report.loading import SuiteResults
from oddl.report.table import Table

TABLE_FORMATS = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}


def build_table(suite: SuiteResults, name: str) -> Table:
    experiment = suite.manifest.experiments[name]
    table: Table = _view("table", experiment.view)(suite.experiment(name))
    return replace(table, caption=f"{experiment.caption} {table.caption}".strip())


def write_experiment(suite: SuiteResults, name: str) -> None:
    experiment, paths = suite.manifest.experiments[name], suite.manifest.outputs(name)
    if experiment.kind == "table":
        table = build_table(suite, name)
        for path in (path for path in paths if path.suffix in TABLE_FORMATS):
            write_atomically(path, TABLE_FORMATS[path.suffix](table))
    if experiment.figure_view:
        from oddl.report.figures.canvas import write_figure

        drawn = [path for path in paths if path.suffix not in TABLE_FORMATS]
        write_figure(_view("figure", experiment.figure_view), suite.experiment(name), drawn)


def _view(kind: str, typed: str) -> Callable[..., Any]:
    view = match_name(typed, VIEWS[kind], f"{kind} view")
    return pkgutil.resolve_name(f"oddl.report.{VIEWS[kind][view]}")

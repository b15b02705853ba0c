"""From an experiment's name to its files."""

import pkgutil
from collections.abc import Callable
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


def build_table(study: SuiteResults, name: str) -> Table:
    return _view(study, name)(study.topic(name))


def write_experiment(study: SuiteResults, name: str) -> None:
    paths = study.manifest.outputs(name)
    if study.manifest.experiments[name].kind == "table":
        table = build_table(study, name)
        for path in paths:
            write_atomically(path, TABLE_FORMATS[path.suffix](table))
    else:
        from oddl.report.figures.sheet import write_figure

        write_figure(_view(study, name), study.topic(name), paths)


def _view(study: SuiteResults, name: str) -> Callable[..., Any]:
    experiment = study.manifest.experiments[name]
    views = VIEWS[experiment.kind]
    view = match_name(experiment.view, views, f"{experiment.kind} view")
    return pkgutil.resolve_name(f"oddl.report.{views[view]}")

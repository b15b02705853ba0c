"""The stored runs as a pandas table."""

from os import PathLike
from typing import Any

import pandas as pd

from oddl.base.errors import UserError, warn
from oddl.base.files import user_path
from oddl.base.settings import Settings, StreamSettings, is_pretrained
from oddl.report import SCORES
from oddl.results.records import Record
from oddl.suite.store import Store

FIELDS = (
    "name",
    "method",
    "benchmark",
    "seed",
    "status",
    *SCORES,
    "cpu_seconds",
    "uses_boundaries",
)


def load_results(folder: str | PathLike[str] = "results") -> pd.DataFrame:
    """A row per current run, on test or validation data, and a column per score and setting."""
    results = user_path(folder)
    if not (results / "runs").is_dir():
        raise UserError(f"{results} holds no runs/ folder.")
    store = Store(results)
    for problem in store.problems:
        warn(f"Left out: {problem}")
    rows = list(map(_row, store.versions.current()))
    return pd.DataFrame(rows, columns=None if rows else FIELDS)


def _row(record: Record) -> dict[str, Any]:
    row = {field: getattr(record, field) for field in FIELDS}
    row |= {"parameters": record.parameters.get("total"), "hardware": record.environment.hardware}
    row["pretrained"] = is_pretrained(record.settings)
    for key, value in StreamSettings.as_stored(Settings.as_stored(record.settings)).items():
        # Tuples, since pandas cannot group by a list.
        row[f"setting_{key}" if key in row else key] = (
            tuple(value) if type(value) is list else value
        )
    return row

"""Tidy CSV: one row per cell."""

from typing import Any

import pandas as pd

from oddl.report.table import Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(table: Table) -> str:
    marks = {"scale_note": table.scale_note} if table.scale_note else {}
    rows = [
        {_field(key): _field(value) for key, value in (row | marks).items()} for row in table.data
    ]
    # As objects, so that a column with gaps keeps its integers.
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n")


def _field(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it otherwise
    return float(f"{value:.10g}") if isinstance(value, float) else value

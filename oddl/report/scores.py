"""What an experiment's columns can show of a record: a score, its size, or a trace's last value."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import NamedTuple

from oddl.base.errors import UserError
from oddl.base.names import match_name
from oddl.report import SCORES
from oddl.report.runs import Runs
from oddl.report.text import listed
from oddl.results.manifest import trace_in
from oddl.results.records import Record

COLUMNS = (*SCORES, "parameters")


class Score(NamedTuple):
    header: str
    sign: int  # of better, or 0 if none is
    read: Callable[[Record], float | None]


def score(column: str) -> Score:
    if name := trace_in(column):
        return Score(name, 0, lambda record: _last_value(record, name))
    if column == "parameters":
        return Score(column, 0, lambda record: record.parameters.get("total"))
    return Score(*SCORES[column], attrgetter(column))


def name_or_trace(typed: str, valid: Iterable[str], kind: str) -> str:
    """Only training shows which traces a method records, so any name is taken."""
    return typed if trace_in(typed) else match_name(typed, [*valid, "trace:NAME"], kind)


def column_names(typed: list[str], picks_winner: bool) -> list[str]:
    columns = [name_or_trace(each, COLUMNS, "column") for each in typed]
    if picks_winner and columns and columns[0] not in SCORES:
        raise UserError(
            f"The first column picks a sweep's winner, and no value of {columns[0]} is known to "
            "be better than another. Put a score such as accuracy first."
        )
    return columns


def absent_trace_note(name: str, cells: list[Runs]) -> list[str]:
    """One sentence if there are runs and none has it, as when the name is misspelt."""
    traces = (record.traces for runs in cells for record in runs.finished)
    known = sorted({key for each in traces for key, points in each.items() if points})
    if not known or name in known:
        return []
    return [f"No run has the trace {name!r}. They have {listed(known)}."]


def _last_value(record: Record, name: str) -> float | None:
    points = record.traces.get(name)
    return record.last_values.get(name, points[-1][1]) if points else None

"""The two shapes of a table: benchmarks side by side, or one under another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from oddl.report.loading import ExperimentResults
from oddl.report.runs import MIXED, Runs, by_benchmark, group_by, legend_of_marks
from oddl.report.settings_notes import fixed_note, tuned_text, tuning_note
from oddl.report.table import Entry, Header, Section, Table
from oddl.report.tables.columns import NOT_APPLICABLE, Column
from oddl.report.text import (
    NOT_RUN,
    corrupt_note,
    listed,
    setting_name,
    value_text,
)

SPREAD = "Measured values are means ± the sample standard deviation over n seeds."
PROTOCOLS = {
    "cope": "De Lange & Tuytelaars 2021",
    "gmed": "Jin et al. 2021",
    "cndpm": "Lee et al. 2020",
}
MOST_BLANK_ROWS = 6
LONGEST_UNWRAPPED = 32
Layout = Callable[[list[Runs], Sequence[Column]], list[Section]]


def tabulate(
    experiment: ExperimentResults,
    caption: str,
    layout: Layout,
    columns: Sequence[Column],
    notes: Sequence[str] = (),
    cells: list[Runs] | None = None,
) -> Table:
    cells = experiment.cells if cells is None else cells
    pretraining = any(runs.cell.pretrained for runs in cells)
    tuning = any(runs.cell.tuned for runs in cells)
    data = [
        _state(runs)
        | ({"pretrained": runs.cell.pretrained} if pretraining else {})
        | ({"tuned": tuned_text(runs)} if tuning else {})
        | {k: v for c in columns for k, v in c.fields(runs).items()}
        for runs in cells
    ]
    data = with_identities(cells, data)
    legend = [SPREAD, *legend_of_marks(cells)]
    if any(runs.mixtures for runs in cells):
        legend.append(MIXED)
    if any(runs.on_validation for runs in cells):
        legend.append("Rows marked as validation hold no test score.")
    return Table(
        name=experiment.name,
        title=experiment.title,
        caption=caption,
        sections=layout(cells, columns)
        if cells
        else [Section("", [], [], f"Nothing is declared, so this was {NOT_RUN}.")],
        data=data or [{"status": NOT_RUN}],
        scale_note=experiment.scale_note,
        legend=legend + corrupt_note(name for runs in cells for name in runs.corrupt),
        notes=[*notes, *tuning_note(cells), *_protocol_note(cells), *fixed_note(experiment)],
    )


def with_identities(cells: list[Runs], data: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each row of a CSV after its cell's names and swept values."""
    taken = {"method", "label", "variant", "scale_note", *(key for row in data for key in row)}
    swept = {key: key for key in _swept_keys(cells)}
    for key in swept:
        while swept[key] in taken | swept.keys() - {key}:
            swept[key] = f"setting_{swept[key]}"
    rows = []
    for cell, row in zip((runs.cell for runs in cells), data, strict=True):
        # A blank stands for a setting that the row does not sweep.
        values = {key: "none" if value is None else value for key, value in cell.swept.items()}
        names = {"method": cell.method, "label": cell.method_label, "variant": cell.variant}
        rows.append(names | {column: values.get(key) for key, column in swept.items()} | row)
    return rows


def side_by_side(cells: list[Runs], columns: Sequence[Column]) -> list[Section]:
    """A row per method; under each benchmark, the columns."""
    swept, benchmarks = _swept_keys(cells), by_benchmark(cells)
    headers = _label_headers(cells, swept) + [
        Header(column.header, label, column.numeric)
        for label, _ in benchmarks
        for column in columns
    ]
    rows = []
    for method in group_by(cells, lambda runs: runs.cell.method).values():
        for row in _rows(method, swept):
            *entries, protocol = _labels(row[0], swept)
            if len({runs.cell.protocol for runs in row}) > 1:
                in_order = (runs for _, members in benchmarks for runs in members if runs in row)
                protocol = replace(protocol, text=" / ".join(r.cell.protocol for r in in_order))
            entries.append(protocol)
            for _, members in benchmarks:
                runs = next((runs for runs in row if runs in members), None)
                entries += [column.entry(runs) if runs else NOT_APPLICABLE for column in columns]
            rows.append(entries)
    return [Section("", headers, rows)]


def _rows(cells: list[Runs], swept: list[str]) -> Iterator[list[Runs]]:
    """Protocols share a row unless they meet on a benchmark."""
    alike = group_by(cells, lambda runs: (*_labels(runs, swept)[:-1], runs.on_validation))
    for row in alike.values():
        if len(by_benchmark(row)) == len(row):
            yield row
        else:
            yield from group_by(row, lambda runs: runs.cell.protocol).values()


def stacked(cells: list[Runs], columns: Sequence[Column]) -> list[Section]:
    """A section per benchmark, a row per cell."""
    sections = []
    for label, group in by_benchmark(cells):
        swept = _swept_keys(group)
        headers = _label_headers(cells, swept) + [
            Header(c.header, numeric=c.numeric) for c in columns
        ]
        rows = [_labels(runs, swept) + [c.entry(runs) for c in columns] for runs in group]
        # A row of blanks says less than a name in a list.
        blank = [all(e.role in ("label", "absent") and not e.detail for e in row) for row in rows]
        remark = ""
        if all(blank) or sum(blank) > MOST_BLANK_ROWS:
            names = (runs.marked_label for runs, empty in zip(group, blank, strict=True) if empty)
            rows = [row for row, empty in zip(rows, blank, strict=True) if not empty]
            remark = f"Rows {NOT_RUN}: {listed(names, '; ')}."
        sections.append(Section(label, headers, rows, remark=remark))
    return sections


def emphasised(column: Column, chosen: Callable[[Runs], bool]) -> Column:
    return replace(column, entry=lambda runs: replace(column.entry(runs), strong=chosen(runs)))


def _swept_keys(cells: list[Runs]) -> list[str]:
    keys = dict.fromkeys(key for runs in cells for key in runs.cell.swept)
    return [key for key in keys if key != "protocol"]  # which has a column in any case


def _label_headers(cells: list[Runs], swept: list[str]) -> list[Header]:
    wraps = any(len(runs.label) > LONGEST_UNWRAPPED for runs in cells)
    method = Header("Method", width=0.36 if wraps else None)
    return [method, *(Header(setting_name(key)) for key in swept), Header("Protocol")]


def _labels(runs: Runs, swept: list[str]) -> list[Entry]:
    cell = runs.cell
    return [
        Entry(runs.label + runs.marks),
        *(Entry(value_text(cell.swept[key]) if key in cell.swept else "–") for key in swept),
        Entry(cell.protocol, detail="validation" if runs.on_validation else ""),
    ]


def _state(runs: Runs) -> dict[str, Any]:
    cell = runs.cell
    if runs.finished:
        status = "complete" if len(runs.finished) == runs.planned else "partial"
    else:
        status = "diverged" if runs.diverged else "corrupt" if runs.corrupt else NOT_RUN
    return {
        "benchmark": cell.benchmark,
        "protocol": cell.protocol,
        "scored_on": "validation" if runs.on_validation else "test",
        "uses_boundaries": runs.uses_boundaries,
        "status": status,
        "n": len(runs.finished),
        "missing": len(runs.missing),
        "diverged": len(runs.diverged),
        "corrupt": "; ".join(runs.corrupt),
        "pooled": "; ".join(runs.mixtures),
    }


def _protocol_note(cells: list[Runs]) -> list[str]:
    used = {runs.cell.protocol for runs in cells}
    sources = [f"{name} follows {source}" for name, source in PROTOCOLS.items() if name in used]
    if not sources:
        return []
    caution = " Rows under different protocols are not comparable." if len(used) > 1 else ""
    return [f"A protocol fixes the stream and the memory size: {'; '.join(sources)}.{caution}"]

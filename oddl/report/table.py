"""A table, before it is written as Markdown, LaTeX, HTML or CSV. All its strings are plain text."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Role = Literal["label", "measured", "published", "absent"]


@dataclass(frozen=True)
class Entry:
    text: str = ""
    role: Role = "label"
    detail: str = ""  # in small print after the text
    strong: bool = False
    verdict: str = ""  # against a published value; only the report has room for it


@dataclass(frozen=True)
class Header:
    text: str
    group: str = ""  # spans the neighbouring columns that share it
    numeric: bool = False
    width: float | None = None  # share of the line, for a column of prose

    @property
    def full_text(self) -> str:
        return f"{self.group}, {self.text}" if self.group else self.text


@dataclass(frozen=True)
class Section:
    heading: str
    headers: list[Header]
    rows: list[list[Entry]]
    lead: str = ""  # before the rows
    remark: str = ""  # after them

    def spans(self) -> list[tuple[str, int]]:
        """Each group of columns with its size; empty if no column is in a group."""
        spans: list[tuple[str, int]] = []
        for header in self.headers:
            if spans and spans[-1][0] == header.group:
                spans[-1] = (header.group, spans[-1][1] + 1)
            else:
                spans.append((header.group, 1))
        return spans if any(group for group, _ in spans) else []

    def without(self, dropped: Container[Header]) -> "Section":
        return self._only([i for i, header in enumerate(self.headers) if header not in dropped])

    def only_what_ran(self) -> "Section":
        rows = [row for row in self.rows if any(entry.role == "measured" for entry in row)]
        columns = list(zip(*rows, strict=True))
        groups = {
            header.group
            for header, column in zip(self.headers, columns, strict=False)
            if any(entry.role == "measured" for entry in column)
        }
        kept = [
            index
            for index, column in enumerate(columns)
            if self.headers[index].group in {"", *groups}
            and any(entry.text and entry.role != "absent" for entry in column)
        ]
        return replace(self, rows=rows)._only(kept)

    def _only(self, columns: list[int]) -> "Section":
        rows = [[row[i] for i in columns] for row in self.rows]
        return replace(self, headers=[self.headers[i] for i in columns], rows=rows)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    sections: list[Section]
    data: list[dict[str, Any]]  # the CSV: one row per cell, numbers as numbers
    scale_note: str | None
    legend: list[str] = field(default_factory=list)  # needed to read it at all
    notes: list[str] = field(default_factory=list)
    brief: list[Section] | None = None  # stands in for the sections in the compact form

    def without_constant_columns(self) -> "Table":
        """The legend says once what a column would repeat in every row."""
        columns: dict[Header, list[Entry]] = defaultdict(list)
        rows = [(section.headers, row) for section in self.sections for row in section.rows]
        for headers, row in rows:
            for header, entry in zip(headers, row, strict=True):
                columns[header].append(entry)
        constant = {
            header: entries[0]
            for header, entries in columns.items()
            if entries == entries[:1] * len(rows) and _can_be_said_once(header, entries[0])
        }
        if len(rows) < 2 or any(constant.keys() >= set(headers) for headers, _ in rows):
            return self
        said = "; ".join(
            header.full_text + f": {entry.text}" + (f" ({entry.detail})" if entry.detail else "")
            for header, entry in constant.items()
            if entry.text
        )
        legend = [*self.legend, f"In every row, {said}."] if said else self.legend
        return replace(self, sections=[s.without(constant) for s in self.sections], legend=legend)

    def compact(self) -> "Table":
        sections = (section.only_what_ran() for section in self.brief or self.sections)
        return replace(self, sections=[section for section in sections if section.rows], notes=[])


def _can_be_said_once(header: Header, entry: Entry) -> bool:
    """Prose stays, and so do a table's main result, which carries n, and the lack of one."""
    if entry.role == "absent":
        return not entry.text
    return not (header.width or entry.strong or (entry.role == "measured" and entry.detail))

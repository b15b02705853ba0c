"""A table, before it is written as Markdown, LaTeX, HTML or CSV. All its strings are plain text."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Role = Literal["label", "measured", "published", "absent"]


@dataclass(frozen=True)
class Entry:
    text: str = ""
    role: Role = "label"
    detail: str = ""  # in small print after the text
    strong: bool = False


@dataclass(frozen=True)
class Header:
    text: str
    group: str = ""  # spans the neighbouring columns that share it
    numeric: bool = False
    width: float | None = None  # share of the line, for a column of prose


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
        headers = [self.headers[index] for index in kept]
        return replace(self, headers=headers, rows=[[row[i] for i in kept] for row in rows])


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

    def compact(self) -> "Table":
        sections = (section.only_what_ran() for section in self.brief or self.sections)
        return replace(self, sections=[section for section in sections if section.rows], notes=[])

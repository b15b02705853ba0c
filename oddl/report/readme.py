"""Keeping the tables in README.md and docs/*.md in step with the records."""

import re
from pathlib import Path

from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.report import VIEWS
from oddl.report.build import build_table
from oddl.report.formats.markdown import escape, markdown_body
from oddl.report.loading import SuiteResults
from oddl.report.summary import claims_sentence, finding, summary
from oddl.report.text import NOT_RUN

# A marker counts only on a line of its own, so that prose can mention one.
MARKER = re.compile(
    r"^<!-- (headline|finding|summary|table:\S+):(start|end) -->[ \t]*(?=\r?$)", re.MULTILINE
)


def refresh_documents(suite: SuiteResults, root: Path) -> None:
    paths = [
        path for path in (root / "README.md", *sorted(root.glob("docs/*.md"))) if path.exists()
    ]
    if not paths:
        raise UserError("There is no README.md here; run this in the project's folder.")
    old = {path: _read(path) for path in paths}
    # Everything is worked out first: a fault in one file must not leave the others half done.
    new = {path: _refreshed(suite, path, text) for path, text in old.items()}
    for path in paths:
        if new[path] != old[path]:
            write_atomically(path, new[path])


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error


def _refreshed(suite: SuiteResults, path: Path, text: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    pieces, position = [], 0
    markers = MARKER.finditer(text)
    for start in markers:
        end = next(markers, None)
        if start[2] != "start" or end is None or end.groups() != (start[1], "end"):
            raise UserError(f"{path}: the marker {start[0].strip()} lacks its partner.")
        block = f"\n\n{_block(suite, path, start[1])}\n".replace("\n", newline)
        pieces += [text[position : start.end()], block]
        position = end.start()
    return "".join([*pieces, text[position:]])


def _block(suite: SuiteResults, path: Path, marker: str) -> str:
    if marker in ("finding", "summary"):
        sentences = (
            finding(suite) if marker == "finding" else [*summary(suite), claims_sentence(suite)]
        )
        return escape(" ".join(sentences)) + "\n"
    name = "accuracy" if marker == "headline" else marker.removeprefix("table:")
    tables = [n for n, e in suite.manifest.experiments.items() if e.kind == "table"]
    if name not in tables and name in VIEWS["table"]:
        return f"{escape(name)}: {NOT_RUN}.\n"  # built in, but left out of this manifest
    try:
        name = name if name in tables else match_name(name, tables, "table")
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    table = build_table(suite, name).compact()
    return markdown_body(table) if table.sections else f"{escape(table.title)}: {NOT_RUN}.\n"

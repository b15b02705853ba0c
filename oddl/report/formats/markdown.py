"""GitHub-flavoured Markdown."""

import html
import re

from oddl.report.table import Entry, Section, Table


def to_markdown(table: Table) -> str:
    return f"# {escape(table.title)}\n\n{escape(table.caption)}\n\n{markdown_body(table)}"


def markdown_body(table: Table) -> str:
    """The table without its title and caption, to go inside another page."""
    blocks = [f"> **{escape(table.scale_note)}**"] if table.scale_note else []
    for section in table.sections:
        blocks += _section(section)
    blocks += [escape(" ".join(table.legend)), "\n".join(f"- {escape(n)}" for n in table.notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", " ".join(text.split()))
    return html.escape(text, quote=False).replace("&amp; ", "& ")  # no entity starts that way


def _section(section: Section) -> list[str]:
    blocks = [f"**{escape(section.heading)}**" if section.heading else "", escape(section.lead)]
    if section.rows:
        lines = [
            [escape(header.full_text) for header in section.headers],
            ["--:" if header.numeric else ":--" for header in section.headers],
            *([_entry(entry) for entry in row] for row in section.rows),
        ]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return [*blocks, escape(section.remark)]


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    if text and entry.strong:
        text = f"**{text}**"
    elif text and entry.role == "published":
        text = f"*{text}*"
    return f"{text} ({escape(entry.detail)})" if entry.detail else text

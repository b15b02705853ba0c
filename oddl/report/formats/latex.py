"""LaTeX floats for \\input. They need booktabs; with graphicx they shrink to fit the line."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from oddl.report.formats.latex_text import escape
from oddl.report.table import Entry, Header, Section, Table

# Rough sizes of a page of the article class, in \footnotesize.
LINES_PER_FLOAT = 48
CHARACTERS_PER_LINE = 85
WIDEST_IN_A_COLUMN = 58
WIDEST_UNFOLDED = 110  # characters; a wider table would shrink past reading
FIT_TO_LINE = [
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
    r"\makebox[\linewidth]{\usebox0}\par\medskip",
]


def to_latex(table: Table) -> str:
    table = table.without_constant_columns()
    lines = [r"% Needs \usepackage{booktabs}. Load graphicx too, and wide tables shrink to fit."]
    title, small_print = escape(table.title), " ".join([*table.legend, *table.notes])
    mark = rf" \textbf{{{escape(table.scale_note)}}}" if table.scale_note else ""
    fold = any(_width(section) > WIDEST_UNFOLDED for section in table.sections)
    floats = list(_floats(table.sections, fold, _lines(table.caption + small_print)))
    # In a two-column paper a starred float spans both; with one column it is an ordinary float.
    is_wide = len(floats) > 1 or any(_width(s) > WIDEST_IN_A_COLUMN for s in table.sections)
    kind, places = ("table*", "tp") if is_wide else ("table", "htbp")
    for index, sections in enumerate(floats):
        lines.append(rf"\begin{{{kind}}}[{places}]")
        if index == 0:
            lines.append(rf"\caption[{{{title}}}]{{{title}. {escape(table.caption)}{mark}}}")
            lines.append(rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', table.name)}}}")
        else:
            lines.append(rf"\addtocounter{{table}}{{-1}}\caption[]{{{title} (continued).{mark}}}")
        lines.append(r"\medskip\footnotesize\setlength{\tabcolsep}{4pt}")
        # Sections with the same columns share a tabular, so that they line up.
        for _, alike in itertools.groupby(sections, lambda part: (part.headers, part.lead)):
            lines += _block(list(alike), fold)
        if index == len(floats) - 1:
            lines.append(rf"{{\scriptsize {escape(small_print)}\par}}")
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"


def _floats(sections: list[Section], fold: bool, reserved: int) -> Iterator[list[Section]]:
    """A float cannot break across pages, so a long table becomes several."""
    current: list[Section] = []
    used = reserved
    for part in (part for section in sections for part in _pieces(section, fold)):
        if current and used + _height(part, fold) > LINES_PER_FLOAT:
            yield current
            current, used = [], 4
        current.append(part)
        used += _height(part, fold)
    yield current


def _pieces(section: Section, fold: bool) -> list[Section]:
    """The section, halved until each piece fits on a page."""
    if _height(section, fold) <= LINES_PER_FLOAT - 6 or len(section.rows) < 2:
        return [section]
    half = len(section.rows) // 2
    return [
        *_pieces(replace(section, rows=section.rows[:half], remark=""), fold),
        *_pieces(replace(section, rows=section.rows[half:], lead=""), fold),
    ]


def _lines(text: str, width: float = 1) -> int:
    return math.ceil(len(text) / (CHARACTERS_PER_LINE * width))


def _height(section: Section, fold: bool) -> int:
    def lines(header: Header, entry: Entry) -> int:
        return (
            _lines(entry.text, header.width) if header.width else 1 + (fold and bool(entry.detail))
        )

    rows = sum(max(map(lines, section.headers, row)) for row in section.rows)
    return 3 + sum(map(_lines, (section.heading, section.lead, section.remark))) + rows


def _width(section: Section) -> int:
    return sum(
        2 + max(len(header.text), *(len(entry.text + entry.detail) for entry in column))
        if not header.width
        else int(header.width * CHARACTERS_PER_LINE)
        for header, *column in zip(section.headers, *section.rows, strict=True)
        if column
    )


def _block(sections: list[Section], fold: bool) -> list[str]:
    filled = [section for section in sections if section.rows]
    lines = []
    if filled:
        first = filled[0]
        if first.lead:
            lines += [
                rf"{_bold(first.heading)}\par\smallskip",
                rf"{escape(first.lead)}\par\medskip",
            ]
        lines += [*_tabular(filled, fold), *FIT_TO_LINE]
    for section in sections:
        if text := section.remark or ("" if section.rows else section.lead):
            heading = _bold(f"{section.heading}.") + " " if section.heading else ""
            lines.append(rf"{heading}{escape(text)}\par\smallskip")
    return lines


def _tabular(sections: list[Section], fold: bool) -> Iterator[str]:
    headers = sections[0].headers
    yield rf"\sbox0{{\begin{{tabular}}{{@{{}}{''.join(map(_alignment, headers))}@{{}}}}"
    yield r"\toprule"
    yield from _group_headers(sections[0])
    yield " & ".join(escape(header.text) for header in headers) + r" \\"
    airy = fold or any(header.width for header in headers)
    for section in sections:
        yield r"\midrule"
        if section.heading and not section.lead:
            yield rf"\multicolumn{{{len(headers)}}}{{@{{}}l}}{{{_bold(section.heading)}}} \\"
        for row in section.rows:
            entries = (_entry(*pair, fold) for pair in zip(headers, row, strict=True))
            yield " & ".join(entries) + (r" \\ \addlinespace[2pt]" if airy else r" \\")
    yield r"\bottomrule"
    yield r"\end{tabular}}"


def _alignment(header: Header) -> str:
    if header.width:
        return rf"p{{\dimexpr{header.width}\linewidth-2\tabcolsep\relax}}"
    return "r" if header.numeric else "l"


def _group_headers(section: Section) -> list[str]:
    names, rules, first = [], [], 1
    for group, size in section.spans():
        names.append(rf"\multicolumn{{{size}}}{{c}}{{{escape(group)}}}")
        if group:
            rules.append(rf"\cmidrule(l){{{first}-{first + size - 1}}}")
        first += size
    return [" & ".join(names) + r" \\", "".join(rules)] if names else []


def _entry(header: Header, entry: Entry, fold: bool) -> str:
    """Folded, the small print goes under the value instead of after it."""
    text = _bold(entry.text) if entry.strong else escape(entry.text)
    if text and entry.role == "published":
        text = rf"\textit{{{text}}}"
    if entry.detail:
        detail = rf"{{\scriptsize({escape(entry.detail)})}}"
        stack = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-1pt]{detail}\end{{tabular}}"
        text = stack if fold else f"{text} {detail}"
    return rf"\parbox[t]{{\hsize}}{{\raggedright\strut {text}\strut}}" if header.width else text


def _bold(text: str) -> str:
    return rf"\textbf{{{escape(text)}}}"

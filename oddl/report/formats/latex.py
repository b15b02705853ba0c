"""LaTeX floats for \\input, in ASCII. They need booktabs; with graphicx they shrink to fit."""

import math
import re
import unicodedata
from collections.abc import Iterator

from oddl.report.table import Entry, Header, Section, Table

LINES_PER_FLOAT = 48
CHARACTERS_PER_LINE = 85
SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",  # after \\ it would open an optional argument
    "]": "{]}",
    "*": "{*}",
    "`": "{`}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "λ": r"$\lambda$",
    "η": r"$\eta$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "’": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
FIT_TO_LINE = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    "\n"
    r"\makebox[\linewidth]{\usebox0}\par\medskip"
)


def to_latex(table: Table) -> str:
    lines = [r"% Needs \usepackage{booktabs}. Load graphicx too, and wide tables shrink to fit."]
    small_print = " ".join([*table.legend, *table.notes])
    mark = rf" \textbf{{{escape(table.scale_note)}}}" if table.scale_note else ""
    floats = list(_floats(table.sections, _lines(table.caption) + _lines(small_print)))
    for index, sections in enumerate(floats):
        lines.append(r"\begin{table}[htbp]")
        title = escape(table.title)
        if index == 0:
            label = re.sub(r"[^A-Za-z0-9]+", "-", table.name)
            lines.append(rf"\caption[{{{title}}}]{{{title}. {escape(table.caption)}{mark}}}")
            lines.append(rf"\label{{tab:{label}}}")
        else:
            lines.append(rf"\addtocounter{{table}}{{-1}}\caption[]{{{title} (continued).{mark}}}")
        lines.append(r"\medskip\footnotesize\setlength{\tabcolsep}{4pt}")
        for section in sections:
            lines += _section(section)
        if index == len(floats) - 1:
            lines.append(rf"{{\scriptsize {escape(small_print)}\par}}")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    # Braces keep a typed "--" from turning into a dash.
    return "".join(map(_character, text.replace("--", "-\0-")))


def _character(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    if " " <= character <= "~":
        return character
    if character == "\0":
        return "{}"
    letter, *marks = unicodedata.normalize("NFD", character)
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdfLaTeX stops at a character that it has no font for


def _floats(sections: list[Section], reserved: int) -> Iterator[list[Section]]:
    """A float cannot break across pages, so a long table becomes several."""
    current: list[Section] = []
    used = reserved
    for whole in sections:
        step = LINES_PER_FLOAT - 14
        for start in range(0, max(len(whole.rows), 1), step):
            rows = whole.rows[start : start + step]
            part = Section(whole.heading, whole.headers, rows, "" if start else whole.remark)
            if current and used + _height(part) > LINES_PER_FLOAT:
                yield current
                current, used = [], 4
            current.append(part)
            used += _height(part)
    yield current


def _lines(text: str, width: float = 1) -> int:
    return math.ceil(len(text) / (CHARACTERS_PER_LINE * width))


def _height(section: Section) -> int:
    rows = sum(
        max(
            _lines(e.text, h.width) if h.width else 1
            for h, e in zip(section.headers, row, strict=True)
        )
        for row in section.rows
    )
    return 4 + _lines(section.heading) + _lines(section.remark) + rows


def _section(section: Section) -> list[str]:
    lines = []
    if section.heading:
        lines.append(rf"\textbf{{{escape(section.heading)}}}\par\smallskip")
    if section.remark:
        lines.append(rf"{escape(section.remark)}\par\medskip")
    if not section.rows:
        return lines
    columns = "".join(map(_alignment, section.headers))
    rows = [" & ".join(map(_entry, section.headers, row)) + r" \\" for row in section.rows]
    return [
        *lines,
        rf"\sbox0{{\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        *_group_headers(section),
        " & ".join(escape(header.text) for header in section.headers) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        FIT_TO_LINE,
    ]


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


def _entry(header: Header, entry: Entry) -> str:
    text = escape(entry.text)
    if entry.strong:
        text = rf"\textbf{{{text}}}"
    elif text and entry.role == "published":
        text = rf"\textit{{{text}}}"
    if entry.detail:
        text += rf" {{\scriptsize({escape(entry.detail)})}}"
    return rf"\parbox[t]{{\hsize}}{{\raggedright\strut {text}\strut}}" if header.width else text

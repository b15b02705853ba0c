"""Any text as ASCII that pdfLaTeX prints as it was typed, with no extra package."""

import unicodedata

# TeX has no command for a Greek letter that looks like a Latin one.
GREEK = {
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΥΦΨΩ"},
    "λ": r"\lambda",
    "Λ": r"\Lambda",
    "ε": r"\varepsilon",
    "ϵ": r"\epsilon",
    "φ": r"\varphi",
    "ϕ": r"\phi",
    "ς": r"\varsigma",
    "µ": r"\mu",  # the micro sign of keyboards
}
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
    **{letter: f"${command}$" for letter, command in GREEK.items()},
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
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdfLaTeX stops at a character that it has no font for

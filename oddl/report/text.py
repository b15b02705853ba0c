"""Numbers and settings as a reader sees them, the same in every output."""

from collections.abc import Iterable
from typing import Any

from oddl.report.stats import Sample

NOT_RUN = "not run"
SETTING_NAMES = {
    "threshold": "λ",
    "batch_size": "stream batch",
    "renumber_classes": "classes renumbered",
}


def number(value: float, digits: int = 2, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''}z,.{digits}f}".replace("-", "−")


def spread(sample: Sample, digits: int = 2) -> str:
    mean = number(sample.mean, digits)
    return mean if sample.std is None else f"{mean} ± {number(sample.std, digits)}"


def magnitude(value: float, digits: int = 3) -> str:
    """To so many significant digits: 478K, 3.52M."""
    value = float(f"{value:.{digits}g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "K")):
        if value >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    hours = seconds / 3600
    return f"{number(hours, 1 if hours < 10 else 0)} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Iterable[str], separator: str = ", ") -> str:
    """Joined, each item once."""
    return separator.join(dict.fromkeys(items))


def setting_name(key: str) -> str:
    return SETTING_NAMES.get(key, key)


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def setting_text(key: str, value: Any) -> str:
    return f"{setting_name(key)} = {value_text(value)}"


def corrupt_note(names: Iterable[str]) -> list[str]:
    """One sentence, or none if no file is corrupt."""
    files = listed(sorted(names))
    return [f"Corrupt, and not read as a result: {files}."] if files else []

"""One look for every figure, and one colour and marker for each method."""

import contextlib
import zlib
from collections.abc import Iterable
from typing import Any

import seaborn as sns
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from oddl.base.errors import warn

FONT = "DejaVu Sans"  # ships with Matplotlib, so it is the same everywhere
INK, GREY, FAINT, ALERT = "#222222", "#666666", "#DDDDDD", "#A11212"

# The palettes of Okabe & Ito and of Paul Tol, both safe for colour-blind readers.
COLOURS = {
    "oddl": "#0072B2",
    "oddl-s": "#D55E00",
    "oddl-random": "#000000",
    "reservoir": "#E69F00",
    "mir": "#009E73",
    "cope": "#CC79A7",
    "gss": "#56B4E9",
    "curl": "#999933",
    "cn-dpm": "#882255",
}
SPARE_COLOURS = ("#332288", "#CC6677", "#44AA99", "#AA4499", "#997700", "#6699CC", "#004488")
MARKERS = "so^Dv><Ph"
LINE_STYLES = ("-", "--", ":", "-.")


def colour(method: str) -> str:
    return COLOURS.get(method) or SPARE_COLOURS[zlib.crc32(method.encode()) % len(SPARE_COLOURS)]


def distinct_colours(methods: Iterable[str]) -> dict[str, str]:
    """For one figure. A method with no colour of its own takes one that is still free."""
    methods = list(dict.fromkeys(methods))
    own = {method: COLOURS[method] for method in methods if method in COLOURS}
    free = [shade for shade in (*SPARE_COLOURS, *COLOURS.values()) if shade not in own.values()]
    others = [method for method in methods if method not in own]
    free += sns.color_palette("husl", max(len(others) - len(free), 1)).as_hex()
    return own | dict(zip(others, free, strict=False))


def fonts_for(text: str) -> list[str]:
    """The usual font, then installed ones that have the characters which it lacks."""
    families, usual = [FONT], FT2Font(font_manager.findfont(FONT))
    lacking = {ord(c) for c in text if c.isprintable()} - usual.get_charmap().keys()
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with contextlib.suppress(RuntimeError, OSError, NotImplementedError):  # no outlines
            if found := lacking & (font := FT2Font(path)).get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= found
    if lacking:
        characters = "".join(map(chr, sorted(lacking)))
        warn(f"No installed font has {characters}, so figures show boxes. Install Noto Sans CJK.")
    return families


def marker(method: str) -> str:
    index = list(COLOURS).index(method) if method in COLOURS else zlib.crc32(method.encode()) >> 8
    return MARKERS[index % len(MARKERS)]


def theme() -> dict[str, Any]:
    return sns.axes_style("ticks") | {
        "font.family": FONT,
        "font.size": 8,
        "text.color": INK,
        "text.parse_math": False,  # a user's "$x$" is text
        "axes.titlesize": 8.5,
        "axes.labelsize": 8,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "xtick.labelsize": 7.5,
        "ytick.labelsize": 7.5,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "grid.color": "#EBEBEB",
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.3,
        "lines.markersize": 4,
        "legend.fontsize": 7.5,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    }

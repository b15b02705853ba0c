"""One look for every figure, and one colour and marker for each method."""

import zlib
from typing import Any

import seaborn as sns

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
SPARE_COLOURS = ("#44AA99", "#AA4499", "#332288", "#CC6677", "#6699CC", "#997700", "#004488")
MARKERS = "so^Dv><Ph"


def colour(method: str) -> str:
    return COLOURS.get(method) or SPARE_COLOURS[zlib.crc32(method.encode()) % len(SPARE_COLOURS)]


def marker(method: str) -> str:
    index = list(COLOURS).index(method) if method in COLOURS else zlib.crc32(method.encode()) >> 8
    return MARKERS[index % len(MARKERS)]


def theme() -> dict[str, Any]:
    return sns.axes_style("ticks") | {
        "font.family": "DejaVu Sans",  # ships with Matplotlib, so it is the same everywhere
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

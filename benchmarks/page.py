"""The tables of docs/performance.md, from the stored measurements."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.race import WORKS
from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.streams.protocols import BENCHMARKS


def refresh_page(page: Path, folder: Path) -> None:
    paths = (folder / f"{name}.json" for name in WORKS)
    stored = {path.stem: json.loads(path.read_text()) for path in paths if path.exists()}
    text = page.read_text(encoding="utf-8") if page.is_file() else ""
    for name, table in (("replay", replay(stored)), ("paths", paths_table(stored))):
        block = re.search(rf"<!-- {name}:start -->(.*?)<!-- {name}:end -->", text, re.DOTALL)
        if not block:
            raise UserError(f"{page} lacks the markers {name}:start and {name}:end.")
        text = f"{text[: block.start(1)]}\n\n{table}\n\n{text[block.end(1) :]}"
    write_atomically(page, text)


def times(stored: dict[str, Any]) -> str:
    rows = []
    for name, entry in stored.items():
        if entry["work"]["passes"] == 1 and "eager" in entry["results"]:
            stream = f"{BENCHMARKS[entry['work']['benchmark']].label} (`{name}`)"
            for who, result in entry["results"].items():
                speed = f"{result['ms_per_step']:.2f}", f"{result['times_eager']:.2f}"
                rows.append([stream, NAMES.get(who, f"`{who}`"), *speed, f"{result['peak_mb']:,}"])
                stream = ""
    header = ["Stream", "Contender", "ms per step", "× plain loop", "Peak MB"]
    return f"{_markdown(header, rows, labels=2)}\n\n{places(stored)}"


def places(stored: dict[str, Any]) -> str:
    works = defaultdict(list)
    for name, entry in stored.items():
        place = entry["environment"]
        works[f"{place['hardware']} with PyTorch {place['versions']['torch']}"].append(f"`{name}`")
    return "\n".join(f"- {place}: {', '.join(names)}" for place, names in sorted(works.items()))


def dear(stored: dict[str, Any]) -> str:
    rows = []
    for name, entry in stored.items():
        if "eager" not in entry["results"]:
            before, now = entry["results"].values()
            speeds = (f"{result['ms_per_step']:,.0f}" for result in (before, now))
            gain = before["ms_per_step"] / now["ms_per_step"]
            rows.append([f"`{name}`", *speeds, f"{gain:.2f}", f"{now['peak_mb']:,}"])
    header = ["Work", f"ms per step at `{RELEASED}`", "ms per step now", "Times faster", "Peak MB"]
    return _markdown(header, rows, labels=1)


def passes(stored: dict[str, Any]) -> str:
    if "long-stream" not in stored:
        return "Not measured."
    rows = []
    for who, result in stored["long-stream"]["results"].items():
        if who != "eager":
            rows.append([f"`{who}`", *(f"{ratio:.2f}" for ratio in result["times_eager_per_pass"])])
        if result["components_per_pass"][0]:
            rows.append(["Its components", *map(str, result["components_per_pass"])])
    return _markdown(["Pass", *map(str, range(1, len(rows[0])))], rows, labels=1)


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> str:
    rule = [":--"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

"""The tables of docs/performance.md, from the stored measurements."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.contender import PEERS, VARIANTS
from benchmarks.race import WORKS
from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.streams.protocols import BENCHMARKS

PATHS = {
    "mnist-oddl": "ODDL-S, Split MNIST",
    "cifar10-oddl": "ODDL-S",
    "cifar10-mir": "MIR",
    "cifar10-cope": "CoPE",
    "cifar10-gmed": "ER+GMED",
    "cifar10-gem": "GEM",
    "cifar10-gss": "GSS",
    "cifar10-cn-dpm": "CN-DPM",
    "cifar10-full-width": "Replay, full-width ResNet",
    "miniimagenet-replay": "Replay, 84 pixels",
}


def refresh_page(page: Path, folder: Path) -> None:
    files = (folder / f"{name}.json" for name in (*WORKS, "peak"))
    stored = {file.stem: json.loads(file.read_text()) for file in files if file.exists()}
    text = page.read_text(encoding="utf-8") if page.is_file() else ""
    for make in (replay, paths, peak, places):
        name = make.__name__
        block = re.search(rf"<!-- {name}:start -->(.*?)<!-- {name}:end -->", text, re.DOTALL)
        if not block:
            raise UserError(f"{page} lacks the markers {name}:start and {name}:end.")
        text = f"{text[: block.start(1)]}\n\n{make(stored)}\n\n{text[block.end(1) :]}"
    write_atomically(page, text)


def replay(stored: dict[str, Any]) -> str:
    rows = []
    for entry in (
        entry for name, entry in stored.items() if name.endswith("-replay") and name not in PATHS
    ):
        stream = BENCHMARKS[entry["work"]["benchmark"]].label
        for who, result in entry["results"].items():
            method, _, variant = who.partition("@")
            label = PEERS.get(who) or f"`{method}` {VARIANTS.get(variant, '')}".strip()
            speed = f"{result['ms_per_step']:.2f}", f"{result['speed']:.2f}"
            rows.append([stream, label, *speed, f"{result['peak_mb']:,}"])
            stream = ""
    return _markdown(["Stream", "Contender", "ms per step", "Speed", "Peak MB"], rows, labels=2)


def paths(stored: dict[str, Any]) -> str:
    rows = []
    for name in (name for name in PATHS if name in stored):
        pytorch, compiled, *unpinned = stored[name]["results"].values()
        pinning = [f"{compiled['ms_per_step'] / u['ms_per_step'] - 1:+.0%}" for u in unpinned]
        times = (f"{result['ms_per_step']:,.1f}" for result in (pytorch, compiled))
        peaks = f"{pytorch['peak_mb']:,} → {compiled['peak_mb']:,}"
        rows.append([PATHS[name], *times, f"{compiled['speed']:.2f}", *(pinning or "–"), peaks])
    header = ["Method", "PyTorch, ms", "Compiled, ms", "Speed", "Time for portability", "Peak MB"]
    return _markdown(header, rows, labels=1)


def peak(stored: dict[str, Any]) -> str:
    rates = stored.get("peak", {}).get("results", {})
    labels = {
        "peak": "Multiply-adds that touch no memory: the core's peak",
        "product": "A product of 240×784 and 784×400",
        "step": "A training step of the slim ResNet on 20 images",
    }
    rows = [[labels[k], f"{rate:.0f}", f"{rate / rates['peak']:.0%}"] for k, rate in rates.items()]
    return _markdown(["Work", "GFLOP/s", "Share of the peak"], rows, labels=1)


def places(stored: dict[str, Any]) -> str:
    environments = (entry["environment"] for entry in stored.values())
    found = {
        f"{each['hardware']} with PyTorch {each['versions']['torch']}" for each in environments
    }
    return f"Measured on {'; '.join(sorted(found))}."


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> str:
    rule = [":--"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

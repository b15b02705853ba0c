"""What the subcommands share: reading KEY=VALUE, columns of text, and a progress bar."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from oddl.base.errors import UserError
from oddl.learning.learner import Learner
from oddl.results.records import Record
from oddl.training.environment import choose_device
from oddl.training.loop import ACCURACY_CURVE, Listener, train
from oddl.training.portability import can_be_portable, pin_mkl
from oddl.training.runs import Run


def key_values(pairs: Iterable[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator:
            raise UserError(f"Expected KEY=VALUE, not {pair!r}.")
        values[key.strip()] = value.strip()
    return values


def print_columns(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        print(("  " + "  ".join(cells)).rstrip())


def train_with_progress_bar(
    run: Run,
    device: str,
    checkpoint: Path | None = None,
    keep: Callable[[Learner[Any]], None] = lambda learner: None,
    listeners: Sequence[Listener] = (),
) -> Record:
    chosen = choose_device(device)
    if can_be_portable(run, chosen):
        pin_mkl()
    pause = 1 if sys.stderr.isatty() else 60  # a log keeps every redrawing
    new_bar = partial(tqdm, desc=str(run), unit=" samples", mininterval=pause, miniters=1)
    bars: list[tqdm] = []  # made at the first batch, so that a mistake prints no empty bar
    latest = ""

    def show_accuracy(curve: str, _: int, value: float) -> None:
        nonlocal latest
        if curve == ACCURACY_CURVE:
            latest = f"accuracy {value:.1f}%"
            for bar in bars:
                bar.set_postfix_str(latest, refresh=False)

    def progress(done: int, total: int) -> None:
        if not bars:
            bars.append(new_bar(initial=done, total=total, postfix=latest))
        bars[0].update(done - bars[0].n)

    try:
        return train(run, chosen, checkpoint, (), progress, keep, [show_accuracy, *listeners])
    finally:
        for bar in bars:
            bar.close()

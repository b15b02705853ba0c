"""`oddl run`: one run."""

import tempfile
from pathlib import Path

from oddl.base.errors import UserError
from oddl.commands.terminal import key_values, print_columns, train_with_progress_bar
from oddl.results import records
from oddl.training.runs import define_run


def main(
    method: str, benchmark: str, seed: int, settings: list[str], out: Path | None, device: str
) -> None:
    run = define_run(method, benchmark, seed, key_values(settings))
    checkpoint = None
    if out:
        _require_writable(out)
        checkpoint = out.with_name(f"{out.name}.{run.name}.checkpoint")
    record = train_with_progress_bar(run, device, checkpoint)
    print(f"{run}: {record.status}")
    print_columns(_scores(record))
    if out and checkpoint:
        records.write(out, record)
        checkpoint.unlink(missing_ok=True)


def _require_writable(out: Path) -> None:
    """Before training, not after it."""
    if out.is_dir():
        raise UserError(f"--out takes a file, and {out} is a folder.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from error


def _scores(record: records.Record) -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = []
    if record.accuracy is not None:
        rows.append((f"{record.settings['score_on']} accuracy", f"{record.accuracy:.2f}%"))
        rows.append(("per task", "  ".join(f"{a:.1f}" for a in record.task_accuracies[-1])))
    for routing, accuracy in record.routed_accuracy.items():
        rows.append((f"routed per {routing}", f"{accuracy:.2f}% (uses task information)"))
    if record.forgetting is not None:
        rows.append(("forgetting", f"{record.forgetting:.2f} points"))
    if record.components is not None:
        rows.append(("components", record.components))
    work = f"{record.samples_seen:,} samples, {record.updates:,} updates"
    rows.append(("training", f"{record.train_seconds:.1f} s, {work}"))
    return rows + [("data", note) for note in record.data_notes]

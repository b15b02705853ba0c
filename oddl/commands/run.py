"""`oddl run`: one run."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from oddl.base import archive
from oddl.base.errors import UserError, warn
from oddl.commands.tensorboard import writing_curves
from oddl.commands.terminal import key_values, print_columns, train_with_progress_bar
from oddl.learning.encoders import require_extra
from oddl.learning.learner import Learner
from oddl.results import records
from oddl.training import model_files
from oddl.training.environment import choose_device, prepare_process
from oddl.training.inputs import data_of, encoder_of
from oddl.training.runs import Run, define_run


def main(
    method: str,
    benchmark: str,
    seed: int,
    settings: list[str],
    out: Path | None,
    device: str,
    save_model: Path | None = None,
    tensorboard: Path | None = None,
) -> None:
    prepare_process()
    run = define_run(method, benchmark, seed, key_values(settings))
    require_extra(run.stream.encoder)
    choose_device(device)
    if out:
        _require_writable(out, "--out", "record", records.read_record)
    if save_model:
        if out and save_model.resolve() == out.resolve():
            raise UserError("--out and --save-model name the same file.")
        _require_writable(save_model, "--save-model", "model", lambda p: archive.load(p, "model"))
    for note in data_of(run).notes:
        warn(f"{run.benchmark.label}: {note}")
    checkpoint = out and out.with_name(f"{out.name}.{run.name}.checkpoint")
    trained: list[Learner[Any]] = []
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(writing_curves(tensorboard, run))] if tensorboard else []
        record = train_with_progress_bar(run, device, checkpoint, trained.append, listeners)
    try:  # before printing, which can fail; and if this fails, the scores are still shown
        if out:
            records.write(out, record)
        if save_model and record.status == "finished":
            _save(save_model, run, trained[0])
        if checkpoint:
            checkpoint.unlink(missing_ok=True)
    finally:
        print(f"{run}: {record.status}")
        print_columns(_scores(record))
    if save_model and record.status != "finished":
        raise UserError(f"The run diverged, so {save_model} was not written.")


def _save(path: Path, run: Run, learner: Learner[Any]) -> None:
    shape, encoder = tuple(data_of(run).train.x.shape[1:]), encoder_of(run, learner.setup.device)
    code = model_files.code_of(run.method, learner, run.stream.encoder, shape)
    model_files.save_model(path, run.method, learner, shape, encoder, run.stream.image_size, code)


def _require_writable(out: Path, flag: str, kind: str, read: Callable[[Path], object]) -> None:
    """Before training, not after it."""
    if out.is_dir():
        raise UserError(f"{flag} takes a file, and {out} is a folder.")
    try:
        if out.exists() and not (out.is_file() and out.stat().st_size == 0):
            read(out)
    except UserError as error:
        raise UserError(f"{flag} would replace {out}, which is no {kind} of oddl.") from error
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
    if record.anytime_accuracy is not None:
        rows.append(("anytime accuracy", f"{record.anytime_accuracy:.2f}%"))
    if record.worst_case_accuracy is not None:
        rows.append(("worst case", f"{record.worst_case_accuracy:.2f}%"))
    if record.forgetting is not None:
        rows.append(("forgetting", f"{record.forgetting:.2f} points"))
    if record.components is not None:
        rows.append(("components", record.components))
    work = f"{record.samples_seen:,} samples, {record.updates:,} updates"
    rows.append(("training", f"{record.train_seconds:.1f} s, {work}"))
    return rows + [("data", note) for note in record.data_notes]

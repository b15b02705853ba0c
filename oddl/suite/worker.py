"""Trains the runs that a supervisor hands it, and stores them."""

import contextlib
import functools
import itertools
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from oddl.base.errors import CorruptFile, Interrupted, UserError, exit_on_user_error, warn
from oddl.base.files import set_aside
from oddl.base.locks import locked
from oddl.probes import PROBES
from oddl.results import records
from oddl.results.agreement import accuracies_beside, compare, score_text
from oddl.suite.jobs import TrainingRequest, read_job
from oddl.suite.store import is_sound_extra
from oddl.suite.supervisor import supervise
from oddl.training.environment import choose_device, prepare_process
from oddl.training.loop import train
from oddl.training.portability import can_be_portable, pin_mkl
from oddl.training.runs import Run, define_run

SECONDS_BETWEEN_PROGRESS_LINES = 300


def main(job_file: str, device_name: str) -> None:
    with exit_on_user_error():
        sys.exit(supervise(read_job(Path(job_file)).model_copy(update={"device": device_name})))


def serve(pipe: Connection, device_name: str, jobs_per_gpu: int | None) -> None:
    """Answers each request with messages, each a kind and a text. The last is not `progress`."""
    prepare_process()
    with (
        contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt),
        contextlib.ExitStack() as held,
    ):
        device, pinned = None, None
        while True:
            order = pipe.recv()
            try:
                device = device or held.enter_context(own_device(device_name, jobs_per_gpu))
                run = define_run(order.method, order.benchmark, order.seed, order.settings)
                portable = can_be_portable(run, device)
                if pinned not in (None, portable):  # MKL keeps the mode that it began in
                    pipe.send(("declined", ""))
                    return
                if pinned := portable:
                    pin_mkl()
                outcome = carry_out(order, device, lambda line: pipe.send(("progress", line)))
                pipe.send(("done", outcome))
            except Interrupted as stop:
                pipe.send(("stopped", f"{order}: {stop}"))
            except Exception as error:
                cause = error if isinstance(error, UserError) else traceback.format_exc()
                pipe.send(("failed", f"{order} failed: {cause}"))


def carry_out(
    order: TrainingRequest, device: torch.device, say: Callable[[str], None] = warn
) -> str:
    run = define_run(order.method, order.benchmark, order.seed, order.settings)
    if run.name != order.name:
        raise UserError("its method or data is not what was planned with. Plan it again.")
    order.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    # A worker that outlived a killed Snakemake may still be at this run.
    with locked(order.checkpoint.with_name(f"{run.name}.lock")):
        has_record = _is_sound(order.record, records.read_named_record)
        stored = records.read_record(order.record) if has_record else None
        has_extras = [
            _is_sound(path, functools.partial(is_sound_extra, probe=name, record=stored))
            for name, path in order.extras.items()
        ]
        if stored and all(has_extras):
            return f"{run}: already stored."
        probes = {name: PROBES[name](run.seed) for name in order.extras}
        progress = _progress_lines(run, say)
        record = train(run, device, order.checkpoint, list(probes.values()), progress)
        cell = accuracies_beside(order.record, stored) if stored else []
        agrees, verdict = compare(stored, record, cell) if stored else (True, "")
        if not agrees:
            order.checkpoint.unlink(missing_ok=True)
            raise UserError(f"its probes saw another run than {order.record}: {verdict}")
        for name, probe in probes.items():
            extra = records.Extra(
                format=records.FORMAT,
                run=run.name,
                probe=name,
                cpu_seconds=record.cpu_seconds,
                data=probe.result(),
            )
            records.write(order.extras[name], extra)
        if not stored:
            records.write(order.record, record)
        order.checkpoint.unlink(missing_ok=True)
    return f"{run}: {score_text(record)} after {record.train_seconds:.0f} s."


@contextlib.contextmanager
def own_device(typed: str, jobs_per_gpu: int | None = None) -> Iterator[torch.device]:
    """A place on the GPU that fewest jobs hold, or on the one that is named."""
    device = choose_device(typed)
    if device.type != "cuda":
        yield device
        return
    with first_free_gpu(torch.cuda.device_count(), jobs_per_gpu, device.index) as index:
        yield torch.device("cuda", index or 0)


@contextlib.contextmanager
def first_free_gpu(
    count: int, jobs_per_gpu: int | None = None, only: int | None = None
) -> Iterator[int | None]:
    """Jobs share the GPUs evenly. With `jobs_per_gpu` on each, the next waits for a place."""
    if count < 2 and not jobs_per_gpu:
        yield only
        return
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else list(map(str, range(count)))
    indices = range(count) if only is None else [only]
    owner = f"{os.getuid()}-{os.environ.get('SLURM_JOB_ID', '')}"  # Slurm numbers per job
    while True:
        for place, index in itertools.product(range(jobs_per_gpu or 1000), indices):
            name = f"oddl-{owner}-gpu-{ids[index]}-{place}.lock"
            with locked(Path(tempfile.gettempdir(), name), wait=False) as is_ours:
                if is_ours:
                    yield index
                    return
        time.sleep(1)


def _is_sound(path: Path, read: Callable[[Path], object]) -> bool:
    try:
        return path.exists() and bool(read(path))
    except CorruptFile as error:
        warn(f"{error} Kept as {set_aside(path)}.")
        return False


def _progress_lines(run: Run, say: Callable[[str], None]) -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_PROGRESS_LINES:
            last = time.monotonic()
            say(f"{run}: {done / total:.0%} of the stream")

    return report


if __name__ == "__main__":
    main(*sys.argv[1:])

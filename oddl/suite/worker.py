"""Trains the runs of one job: `python -m oddl.suite.worker JOB.json DEVICE`."""

import contextlib
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from oddl.base.errors import CorruptFile, UserError, exit_on_user_error
from oddl.base.files import set_aside
from oddl.probes import PROBES
from oddl.results import records
from oddl.suite.jobs import TrainingRequest, read_job
from oddl.suite.store import read_named_record
from oddl.training.environment import choose_device, prepare_process
from oddl.training.loop import train
from oddl.training.runs import Run, define_run

SECONDS_BETWEEN_PROGRESS_LINES = 300


def main(job_file: str, device_name: str) -> None:
    prepare_process()
    failures = 0
    with exit_on_user_error(), own_device(device_name) as device:
        for order in read_job(Path(job_file)).orders:
            try:
                carry_out(order, device)
            except Exception as error:  # one bad run must not cost the job's other runs
                failures += 1
                cause = error if isinstance(error, UserError) else traceback.format_exc()
                _say(f"{order.method} on {order.benchmark}, seed {order.seed} failed: {cause}")
    sys.exit(1 if failures else 0)


def carry_out(order: TrainingRequest, device: torch.device) -> None:
    run = define_run(order.method, order.benchmark, order.seed, order.settings)
    if run.name != order.name:
        raise UserError("its method or data changed after planning. Run the command again.")
    order.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    # A worker that outlived a killed Snakemake may still be at this run.
    with FileLock(order.checkpoint.with_name(f"{run.name}.lock")):
        has_record = _is_sound(order.record, read_named_record)
        has_extras = [_is_sound(path, records.read_extra) for path in order.extras.values()]
        if has_record and all(has_extras):
            return
        probes = {name: PROBES[name](run.seed) for name in order.extras}
        record = train(run, device, order.checkpoint, list(probes.values()), _progress_lines(run))
        for name, probe in probes.items():
            extra = records.Extra(
                format=records.FORMAT,
                run=run.name,
                probe=name,
                cpu_seconds=record.cpu_seconds,
                data=probe.result(),
            )
            records.write(order.extras[name], extra)
        if not has_record:
            records.write(order.record, record)
        order.checkpoint.unlink(missing_ok=True)
    score = record.status if record.accuracy is None else f"{record.accuracy:.2f}%"
    _say(f"{run}: {score} after {record.train_seconds:.0f} s")


@contextlib.contextmanager
def own_device(typed: str) -> Iterator[torch.device]:
    """With several GPUs in sight and none named, hold one that no other job holds."""
    device = choose_device(typed)
    count = torch.cuda.device_count() if device == torch.device("cuda") else 0
    with first_free_gpu(count) as index:
        yield device if index is None else torch.device("cuda", index)


@contextlib.contextmanager
def first_free_gpu(count: int) -> Iterator[int | None]:
    if count < 2:
        yield None
        return
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else list(map(str, range(count)))
    for turn in range(1000):  # more jobs than GPUs share them evenly
        name = f"oddl-{os.getuid()}-gpu-{ids[turn % count]}-{turn // count}.lock"
        lock = FileLock(Path(tempfile.gettempdir(), name), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            continue
        try:
            yield turn % count
        finally:
            lock.release()
        return


def _is_sound(path: Path, read: Callable[[Path], object]) -> bool:
    try:
        return path.exists() and bool(read(path))
    except CorruptFile as error:
        _say(f"{error} Kept as {set_aside(path)}.")
        return False


def _progress_lines(run: Run) -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_PROGRESS_LINES:
            last = time.monotonic()
            _say(f"{run}: {done / total:.0%} of the stream")

    return report


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

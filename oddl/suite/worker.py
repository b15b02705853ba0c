"""The process that trains one run, and stores it."""

import contextlib
import functools
import itertools
import os
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from oddl.base.errors import CorruptFile, Interrupted, UserError, explained, warn
from oddl.base.files import set_aside
from oddl.base.locks import locked
from oddl.probes import PROBES
from oddl.results import records
from oddl.results.agreement import accuracies_beside, compare, score_text
from oddl.suite.jobs import Job
from oddl.suite.store import is_sound_extra
from oddl.training.environment import choose_device, prepare_process
from oddl.training.loop import train
from oddl.training.portability import can_be_portable, pin_mkl
from oddl.training.runs import as_stored, define_run

SECONDS_BETWEEN_PROGRESS_LINES = 300


def work(pipe: Connection, job: Job, device_name: str, jobs_per_gpu: int | None) -> None:
    """Sends messages, each a kind and a text. The last is not `progress`."""

    def send(kind: str, text: str) -> None:
        with contextlib.suppress(ConnectionError):  # the run is worth storing with nobody listening
            pipe.send((kind, text))

    prepare_process()
    try:
        with own_device(device_name, jobs_per_gpu) as device:
            send("done", carry_out(job, device, functools.partial(send, "progress")))
    except (Interrupted, KeyboardInterrupt) as stop:
        send("stopped", f"{job}: {str(stop) or 'stopped.'}")
    except Exception as error:
        cause = explained(error) if isinstance(error, UserError) else traceback.format_exc()
        send("failed", f"{job} failed: {cause}")


def carry_out(job: Job, device: torch.device, say: Callable[[str], None] = warn) -> str:
    run = define_run(job.method, job.benchmark, job.seed, as_stored(job.method, job.settings))
    if run.name != job.name:
        raise UserError("its method or data is not what was planned with. Plan it again.")
    if can_be_portable(run, device):
        pin_mkl()
    job.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    # A worker that outlived a killed Snakemake may still be at this run.
    with locked(job.checkpoint.with_name(f"{run.name}.lock")):
        if is_stored(job):
            return f"{job}: already stored."
        stored = records.read_record(job.record) if job.record.exists() else None
        probes = {name: PROBES[name](run.seed) for name in job.extras}
        progress = _progress_lines(job, say)
        record = train(run, device, job.checkpoint, list(probes.values()), progress)
        cell = accuracies_beside(job.record, stored) if stored else []
        agrees, verdict = compare(stored, record, cell) if stored else (True, "")
        if not agrees:
            job.checkpoint.unlink(missing_ok=True)
            raise UserError(f"its probes saw another run than {job.record}: {verdict}")
        for name, probe in probes.items():
            extra = records.Extra(
                format=records.FORMAT,
                run=run.name,
                probe=name,
                cpu_seconds=record.cpu_seconds,
                data=probe.result(),
            )
            if not job.extras[name].exists():
                records.write(job.extras[name], extra)
        if not job.record.exists():
            records.write(job.record, record)
        job.checkpoint.unlink(missing_ok=True)
    return f"{job}: {score_text(record)} after {record.train_seconds:.0f} s."


def is_stored(job: Job) -> bool:
    """Whether all its files exist, once those that are corrupt have been set aside."""
    record = None
    for probe, path in [(None, job.record), *job.extras.items()]:
        try:
            if probe is None:
                record = records.read_named_record(path)
            else:
                is_sound_extra(path, probe, record)
        except CorruptFile as error:
            warn(f"{error} Kept as {set_aside(path)}.")
        except UserError:  # absent; or unreadable and perhaps sound, so never to be replaced
            continue
    return all(path.exists() for path in job.files)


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


def _progress_lines(job: Job, say: Callable[[str], None]) -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_PROGRESS_LINES:
            last = time.monotonic()
            say(f"{job}: {done / total:.0%} of the stream")

    return report

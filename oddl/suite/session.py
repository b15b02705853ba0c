"""What the Snakefile asks of the plan, for one call of Snakemake.

Snakemake resolves the targets, and asks for the inputs of the tables and figures behind them. That
is how the session learns which runs are wanted.
"""

import atexit
import contextlib
import functools
import json
import os
import re
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import ResourceSettings

from oddl.base.errors import DataUnavailable, UserError, exit_on_user_error, warn
from oddl.base.files import write_atomically
from oddl.report import stamps
from oddl.report.__main__ import main as build_outputs
from oddl.suite.config import load_config, target_of
from oddl.suite.configfiles import read_yaml
from oddl.suite.jobs import Job
from oddl.suite.runner import Runner

if TYPE_CHECKING:
    from oddl.suite.plan import NeededRun, Plan

SECONDS_TO_BUILD = 90  # of a time budget, kept for the tables and figures
PLAIN_PATH = r"[\w+/-]+"
HANDED_ON = "ODDL_DEVICE_AND_DEADLINE"  # to cluster nodes, which read the Snakefile for themselves


class Session:
    """Planning writes only in .snakemake/, so `-n` and `--dag` are safe."""

    def __init__(
        self, config: Mapping[str, Any], files: Iterable[str], limits: ResourceSettings
    ) -> None:
        with exit_on_user_error():
            for file in files:
                read_yaml(Path(file))  # refuses what Snakemake has misread in silence
            self.config = load_config(config)
            self.outline = self.config.outline()
        self.limits = limits
        seconds = (self.config.hours or 0) * 3600
        deadline = time.time() + seconds - min(SECONDS_TO_BUILD, seconds / 4) if seconds else None
        self.device, self.deadline = self.config.device, deadline
        if HANDED_ON in os.environ:
            self.device, self.deadline = json.loads(os.environ[HANDED_ON])
        folders = (self.config.results / name for name in ("runs", "extras"))
        self.stored = {path for folder in folders for path in folder.rglob("*.json")}
        self.wanted: set[str] = set()  # experiments
        self.chosen: dict[str, NeededRun] = {}  # the runs to train, by name
        self.outputs: dict[str, Path] = {}  # of their jobs
        self.sources: dict[str, Path] = {}  # of each data set: its files, or its download
        self.absent_data: dict[str, str] = {}  # how to get each
        self.awaited: dict[Path, float | None] = {}  # checkpoints' outputs, and their last times
        self.announced: set[str] | None = None  # the runs told of, once the call has started
        self._building = threading.Lock()  # Matplotlib's settings are global
        self._manifest = Path(".snakemake", "oddl", f"manifest-{uuid.uuid4().hex[:8]}.json")

    @property
    def not_stored(self) -> str:
        """The files that a job may write, as a pattern for paths in the results folder."""
        stems = (path.relative_to(self.config.results).with_suffix("") for path in self.stored)
        plain = sorted(stem for stem in map(str, stems) if re.fullmatch(PLAIN_PATH, stem))
        stored = "|".join(plain).replace("+", r"\+")
        return rf"(?!(?:{stored})\.)(?:runs|extras|work/attempts)/{PLAIN_PATH}"

    # Inputs

    def records(self, name: str) -> list[Path]:
        """What an experiment shows: stored files, those to be made, and checkpoints to wait for."""
        with self._planning():
            self._want(self.config.behind({target_of(name)}))
            shown = [name, *self.outline.experiments[name].reads]
            return list(dict.fromkeys(self._files_of(shown)))

    def tables_and_figures(self) -> list[Path]:
        """All but those of `tune`, whose runs would be trained if they were listed."""
        names = [name for name in self.config.built if name not in self.config.tuning]
        with self._planning():
            self._want(self.config.behind({"all"}))
        return [path for name in names for path in self.outline.outputs(name)]

    def is_up_to_date(self, name: str) -> bool:
        """By content, as a clone scrambles the times of files."""
        files = [] if name == "report" else self.records(name)
        return self.stored.issuperset(files) and stamps.is_up_to_date(self._plan.manifest, name)

    def manifest(self) -> Path:
        """The resolved experiments of this call, and so newer than any output."""
        with self._planning():
            if not self._manifest.exists():
                atexit.register(self._manifest.unlink, missing_ok=True)
                write_atomically(self._manifest, self._plan.manifest.model_dump_json())
        return self._manifest

    def data(self, run: str) -> Path:
        job = self.job(run)
        return self.sources[job.settings["dataset"]]

    def manifest_if_attempt(self, run: str) -> list[Path]:
        return [self.manifest()] if run.startswith("work/") else []

    # Jobs

    def job(self, run: str) -> Job:
        """`run` is the output's wildcard, which ends with the run's name."""
        name = run.rpartition("-")[2]
        if name not in self._runner.jobs:  # a record is the target, as on a cluster node
            with self._planning():
                if name not in self._plan.needs:
                    raise UserError(f"No experiment has the run {run}.")
                need = self._plan.needs[name]
                self._choose([replace(need, probes=self._plan.missing_probes(need))])
        return self._runner.jobs[name]

    def priority(self, run: str) -> int:
        """By tier, then cheapest first. A run that needs every core goes after the others."""
        job = self.job(run)
        rank = 2 * self.chosen[job.name].tier + job.is_timed
        return 10**6 * (20 - rank) + round(1e6 / (1 + job.seconds))

    def memory_mb(self, run: str) -> int:
        from oddl.suite.costs import memory_mb

        return memory_mb(self.chosen[self.job(run).name].run, self._plan.device)

    def gpus(self) -> int:
        return 0 if self._plan.device == "cpu" else 1

    def every_core(self) -> int:
        return 1 if self._on_cluster else self.limits.cores or 1

    def train(self, run: str, log: str) -> None:
        def say(message: str) -> None:
            warn(message)
            with Path(log).open("a", encoding="utf-8") as file:
                print(message, file=file)

        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        output = self.config.results / f"{run}.json"
        ending = self._runner.train(self.job(run), say)
        if run.startswith("work/"):
            write_atomically(output, json.dumps(ending))
            is_late = ending == "stopped" and time.time() >= self._runner.deadline
            has_succeeded = ending == "done" or is_late
        else:  # even after a signal, as Snakemake may delete the output of a failed job
            has_succeeded = output.exists()
        if not has_succeeded:
            raise WorkflowError(f"{self.job(run)} did not finish.")

    def build(self, manifest: str, name: str) -> None:
        """In this process, as importing Matplotlib takes longer than drawing a figure."""
        with self._building:
            if build_outputs([manifest, name]) != 0:
                raise WorkflowError(f"{name} was not built.")

    def download(self, dataset: str, output: str) -> None:
        """The output says why it failed, if it did."""
        from oddl.data import load_dataset

        advice = ""
        try:
            load_dataset(dataset)
        except DataUnavailable as error:
            advice = str(error)
        write_atomically(Path(output), advice)

    def start(self) -> None:
        from oddl.suite import preflight

        with self._planning():
            os.environ[HANDED_ON] = json.dumps([self._plan.device, self.deadline])
            preflight.fetch_weights(self.chosen.values())
            self._plan.remember_versions()
            self._announce()
            self.announced = set(self.chosen)

    # Planning

    @functools.cached_property
    def _plan(self) -> "Plan":
        from oddl.suite.plan import Plan

        atexit.unregister(self._close)
        atexit.register(self._close)  # `onsuccess` misses dry runs, and calls with nothing to do
        # The machine that submits jobs says nothing of those that run them.
        device = "cpu" if self._on_cluster and self.device == "auto" else self.device
        return Plan(self.config.model_copy(update={"device": device}))

    @functools.cached_property
    def _runner(self) -> Runner:
        return Runner(self._plan.device, self.deadline, self.config.jobs_per_gpu)

    @contextlib.contextmanager
    def _planning(self) -> Iterator[None]:
        """Snakemake would swallow an error if the outputs exist, and keep them."""
        try:
            yield
        except Exception as error:
            warn(f"oddl: {error if isinstance(error, UserError) else traceback.format_exc()}")
            atexit.unregister(self._close)
            sys.exit(1)

    def _want(self, experiments: set[str]) -> None:
        from oddl.suite import budget, preflight

        ended = [path for path, seen in self.awaited.items() if _time_of(path) not in (seen, None)]
        if not ended and experiments <= self.wanted:
            return
        self.wanted |= experiments
        failed = {p.name: p.read_text("utf-8") for p in ended if p.parent.name == "downloads"}
        if any(path.parent.name == "winners" for path in ended):
            del self._plan
        self.awaited |= {path: _time_of(path) for path in ended}
        needs = self._plan.missing(self.wanted)
        self.absent_data = preflight.absent_data(self._plan, needs, self.absent_data | failed)
        needs = [need for need in needs if need.run.stream.dataset not in self.absent_data]
        if self.deadline:
            needs = budget.within(self._plan, needs, self.deadline - time.time(), self._at_once)
        self._choose(needs)
        if self._manifest.exists():
            write_atomically(self._manifest, self._plan.manifest.model_dump_json())
        if ended and self.announced is not None:
            self.start()

    def _choose(self, needs: list["NeededRun"]) -> None:
        from oddl.data import location

        for need in needs:
            if need.run.name not in self.chosen:
                job = self._runner.jobs[need.run.name] = self._plan.job(need)
                self.chosen[job.name] = need
                # A job that the deadline may stop, or that replaces a corrupt file, cannot promise
                # a new one. Its output only says how it ended.
                new = [] if self.deadline else [f for f in job.files if f not in self.stored]
                attempt = self.config.work / "attempts" / need.run.path
                self.outputs[job.name] = new[0] if new else attempt
        for dataset in {need.run.stream.dataset for need in needs} - self.sources.keys():
            download = self.config.work / "downloads" / dataset
            self.sources[dataset] = location(dataset) or self._await(download)

    def _files_of(self, experiments: Iterable[str]) -> Iterator[Path]:
        for name in experiments:
            for cell in self._plan.manifest.experiments[name].cells:
                dataset = cell.settings["dataset"]
                for slot in cell.slots:
                    if slot.run in self.outputs and dataset not in self.absent_data:
                        yield self.outputs[slot.run]
                    else:
                        stored = self.stored & {slot.record, *slot.extras.values()}
                        yield from sorted(path for path in stored if os.access(path, os.R_OK))
                if self.sources.get(dataset) in self.awaited:
                    yield self.sources[dataset]
            for sweep in self.config.tuners(name) if name in self.wanted else []:
                winners = self.config.work / "winners" / sweep
                if winners in self.awaited or not self.stored.issuperset(self.records(sweep)):
                    yield self._await(winners)

    def _await(self, path: Path) -> Path:
        self.awaited.setdefault(path, _time_of(path))
        return path

    @property
    def _on_cluster(self) -> bool:
        """`--jobs` sets `nodes`, and only remote execution brings default resources along."""
        limits = self.limits
        return bool(limits.nodes) and (not limits.cores or limits.default_resources is not None)

    @property
    def _at_once(self) -> int:
        """How many jobs can train side by side."""
        if self._on_cluster or self._plan.device == "cpu":
            return self.limits.nodes if self._on_cluster else self.every_core()
        import torch

        cards = 1 if ":" in self._plan.device else max(torch.cuda.device_count(), 1)
        granted = self.limits.resources.get("gpu")
        granted = getattr(granted, "value", granted)
        places = [self.limits.cores, cards * self.config.jobs_per_gpu, granted]
        return min(filter(None, places))

    def _announce(self) -> None:
        from oddl.suite import preflight

        new = self.chosen.keys() - (self.announced or set())
        if new or (self.wanted and self.announced is None):
            jobs = [self._runner.jobs[name] for name in new]
            preflight.announce(self._plan, jobs, self._at_once, self.deadline)
            if self.absent_data:
                warn(f"Left out, as the data is absent: {', '.join(self.absent_data)}.")

    def _close(self) -> None:
        if self.announced is None:
            self._announce()
        for problem in dict.fromkeys(self._plan.store.problems):
            warn(f"Not counted as a result: {problem}")
        for dataset, advice in self.absent_data.items():
            warn(f"Runs on {dataset} were left out, and their cells say `not run`. {advice}")


def _time_of(path: Path) -> float | None:
    return path.stat().st_mtime if path.exists() else None

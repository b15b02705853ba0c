"""One call of Snakemake: what to train for its targets, and what to rebuild afterwards.

Records are no rule's output. Snakemake deletes the outputs of a failed job, and would call a
clone's records outdated; as plain inputs, named by what determines them, they are safe from both.
"""

import functools
import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import oddl.report
from oddl.base.errors import DataUnavailable, UserError, exit_on_user_error
from oddl.base.files import write_atomically
from oddl.suite.config import load_config
from oddl.suite.jobs import Job, pack, read_job

if TYPE_CHECKING:
    from oddl.suite.plan import NeededRun, Plan


class Session:
    def __init__(self, given: Mapping[str, Any], workflow: Any) -> None:
        with exit_on_user_error():
            self.config = load_config(given)
            self.outline = self.config.outline()
        self.workflow = workflow
        self.jobs_folder = self.config.work / "jobs"
        self.manifest_path = self.config.work / "manifest.json"
        self.absent_data: dict[str, str] = {}

    def inputs(self, experiment: str) -> list[str]:
        # Planning waits until now: the targets are unknown while the Snakefile is read, and a
        # cluster node, which reads it too, never asks.
        return self._inputs[experiment]

    def job(self, name: str) -> Job:
        return read_job(self.jobs_folder / f"{name}.json")

    def threads(self, name: str) -> int:
        """A timed run takes every core, and uses one."""
        return self.workflow.cores if self.job(name).alone and self.workflow.local_exec else 1

    def closing_message(self) -> None:
        for dataset, advice in self.absent_data.items():
            _say(f"Runs on {dataset} were left out, and their cells say `not run`. {advice}")

    @functools.cached_property
    def _inputs(self) -> dict[str, list[str]]:
        from oddl.suite.plan import Plan

        with exit_on_user_error():
            plan = Plan(self.config)
            experiments = self._to_train()
            needs = self._with_data(plan, plan.missing(experiments))
            for problem in plan.store.problems:
                _say(f"Not counted as a result: {problem}")
            jobs = list(pack(plan, needs, self._cores))
            if experiments:
                self._announce(plan, jobs)
            for job in jobs:
                write_atomically(self.jobs_folder / f"{job.name}.json", job.model_dump_json())
                (self.jobs_folder / f"{job.name}.done").unlink(missing_ok=True)
            write_atomically(self.manifest_path, plan.manifest.model_dump_json())
            return {name: self._inputs_of(name, plan, jobs) for name in self.config.built}

    @property
    def _cores(self) -> int:
        return self.workflow.resource_settings.cores or self.workflow.resource_settings.nodes or 1

    def _to_train(self) -> set[str]:
        """The experiments behind the targets."""
        if self.workflow.executor_plugin is None:  # --report, --lint, --dag and the like
            return set()
        targets = {str(target) for target in self.workflow.dag_settings.targets} or {"all"}
        tuning = self.config.tuning
        chosen = set(self.config.built) - tuning if "all" in targets else set()
        for name in self.config.built:
            names = {name.replace("-", "_"), *map(str, self.outline.outputs(name))}
            if names & targets or ("tune" in targets and name in tuning):
                chosen |= self._sources(name)
        return chosen

    def _sources(self, name: str) -> set[str]:
        return {name, *self.config.experiments[name].reads} & set(self.config.built)

    def _with_data(self, plan: "Plan", needs: list["NeededRun"]) -> list["NeededRun"]:
        """Download here, once: a cluster's nodes often have no network."""
        from oddl.data import how_to_get, is_present, load_dataset
        from oddl.suite.plan import why_unavailable

        for dataset in sorted({need.run.stream.dataset for need in needs}):
            advice = why_unavailable(dataset)
            if not (advice or is_present(dataset) or self.workflow.dryrun):
                try:
                    load_dataset(dataset)
                except DataUnavailable as error:
                    advice = str(error)
            if advice and self.config.strict:
                raise UserError(f"{dataset} is absent, and strict=true. {advice}")
            if advice:
                self.absent_data[dataset] = advice
        for experiment in plan.manifest.experiments.values():
            for cell in experiment.cells:
                if cell.settings["dataset"] in self.absent_data:
                    advice = how_to_get(cell.settings["dataset"], portable=True)
                    cell.unavailable = cell.unavailable or advice
        return [need for need in needs if need.run.stream.dataset not in self.absent_data]

    def _announce(self, plan: "Plan", jobs: list[Job]) -> None:
        from oddl.suite.costs import duration

        if not jobs:
            _say("No run to train.")
        else:
            count, total = sum(len(job.orders) for job in jobs), sum(job.seconds for job in jobs)
            alone = sum(job.seconds for job in jobs if job.alone)
            wall = max(alone + (total - alone) / self._cores, *(job.seconds for job in jobs))
            _say(
                f"{count:,} missing run{'s' * (count > 1)} to train, cheapest first: about "
                f"{duration(total)} of one CPU core, or {duration(wall)} on {self._cores}."
            )
        if self.absent_data:
            _say(f"Left out, as the data is absent: {', '.join(self.absent_data)}.")

    def _inputs_of(self, name: str, plan: "Plan", jobs: list[Job]) -> list[str]:
        """Stored files, jobs that make more, and a stamp for all else that the output shows."""
        experiments = [plan.manifest.experiments[source] for source in sorted(self._sources(name))]
        slots = [slot for each in experiments for cell in each.cells for slot in cell.slots]
        files = {path for slot in slots for path in (slot.record, *slot.extras.values())}
        stored = {path for path in files if path.exists()}
        own_jobs = [job for job in jobs if any(order.record in files for order in job.orders)]
        orders = [order for job in own_jobs for order in job.orders]
        coming = {path for order in orders for path in (order.record, *order.extras.values())}

        estimates = {"cells": {"__all__": {"slots": {"__all__": {"estimated_seconds"}}}}}
        shown = [experiment.model_dump_json(exclude=estimates) for experiment in experiments]
        shown += [str(plan.manifest.scale_note), *sorted(map(str, files & (stored | coming)))]
        digest = hashlib.sha256("\n".join([_report_code_digest(), *shown]).encode()).hexdigest()
        stamp = self.config.work / "stamps" / name
        if own_jobs or not stamp.exists() or stamp.read_text() != digest:
            write_atomically(stamp, digest)
        markers = [self.jobs_folder / f"{job.name}.done" for job in own_jobs]
        return [str(path) for path in (stamp, *markers, *sorted(stored))]


@functools.cache
def _report_code_digest() -> str:
    files = sorted(Path(oddl.report.__file__).parent.rglob("*.*"))
    sources = (file.read_bytes() for file in files if file.suffix != ".pyc" and file.is_file())
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

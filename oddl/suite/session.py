"""One call of Snakemake: what to train for its targets, and what to rebuild afterwards.

Records are no rule's output. Snakemake deletes the outputs of a failed job, and would call a
clone's records outdated; so the plan, not Snakemake, says which are missing and which changed.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
import traceback
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddl.base.errors import exit_on_user_error, warn
from oddl.base.files import write_atomically
from oddl.report.stamps import is_up_to_date
from oddl.suite.campaign import Campaign
from oddl.suite.config import load_config
from oddl.suite.configfiles import check_yaml
from oddl.suite.jobs import Job, pack, read_job

if TYPE_CHECKING:
    from oddl.suite.plan import Plan

SECONDS_TO_BUILD = 90  # of a time budget, kept for the tables and figures
DEADLINE_VARIABLE = "ODDL_DEADLINE"  # hands a budget on to the call that follows a tuning sweep


class Session:
    """Planning changes no file, so `-n` and `--dag` are safe. `start` writes what jobs read."""

    def __init__(self, given: Mapping[str, Any], workflow: Any) -> None:
        with exit_on_user_error():
            for file in getattr(workflow, "configfiles", ()):
                check_yaml(Path(file))
            self.config = load_config(given)
            self.outline = self.config.outline()
        self.workflow = workflow
        self.jobs_folder = self.config.work / "jobs"
        self.logs_folder = self.config.work / "logs"
        self.manifest_path = self.config.work / "manifest.json"
        self.absent_data: dict[str, str] = {}
        self.jobs: dict[str, Job] = {}
        self.call = uuid.uuid4().hex[:6]  # so that no job of an earlier call counts as done
        self.deadline: float | None = None
        if seconds := (self.config.hours or 0) * 3600:
            own = time.time() + seconds - min(SECONDS_TO_BUILD, seconds / 4)
            self.deadline = float(os.environ.get(DEADLINE_VARIABLE, own))

    def inputs(self, experiment: str) -> list[str]:
        # Planning waits until now: the targets are unknown while the Snakefile is read, and a
        # cluster node, which reads it too, never asks.
        try:
            with exit_on_user_error():
                return self._inputs[experiment]
        except Exception:  # Snakemake would swallow it if the outputs exist, and keep them
            sys.exit(f"oddl: planning failed.\n{traceback.format_exc()}")

    def job(self, name: str) -> Job:
        return self.jobs.get(name) or read_job(self.jobs_folder / f"{name}.json")

    def threads(self, name: str) -> int:
        """A timed run takes every core, and uses one."""
        return self.workflow.cores if self.job(name).alone and self.workflow.local_exec else 1

    def start(self) -> None:
        if "_inputs" not in vars(self):  # a cluster node, whose files are already there
            return
        requests = (order for job in self.jobs.values() for order in job.orders)
        campaign = self.jobs_folder / f"campaign.{self.call}.json"
        with exit_on_user_error():
            write_atomically(self.manifest_path, self._plan.manifest.model_dump_json())
            write_atomically(campaign, Campaign.of(requests, self.deadline).model_dump_json())
            for name, job in self.jobs.items():
                job.campaign = campaign
                write_atomically(self.jobs_folder / f"{name}.json", job.model_dump_json())

    def finish(self) -> None:
        """Runs that waited for a sweep's winner can be planned only now, by the same command."""
        from oddl.suite.plan import Plan

        for path in self.jobs_folder.glob(f"*.{self.call}.*"):
            path.unlink()
        self.closing_message()
        waiting = self._plan.waiting_for if self.jobs else set()
        with exit_on_user_error():
            decided = waiting and waiting - Plan(self.config).waiting_for
        if decided:
            warn(f"Going on with the winners of {', '.join(sorted(decided))}.")
            budget = {DEADLINE_VARIABLE: str(self.deadline)} if self.deadline else {}
            if status := subprocess.call(
                [sys.executable, *sys.orig_argv[1:]], env=os.environ | budget
            ):
                sys.exit(status)

    def closing_message(self) -> None:
        for dataset, advice in self.absent_data.items():
            warn(f"Runs on {dataset} were left out, and their cells say `not run`. {advice}")

    @functools.cached_property
    def _plan(self) -> "Plan":
        from oddl.suite.plan import Plan

        return Plan(self.config)

    @functools.cached_property
    def _inputs(self) -> dict[str, list[str]]:
        from oddl.suite import preflight
        from oddl.suite.budget import within

        plan, experiments = self._plan, self._to_train()
        needs = plan.missing(experiments)
        only_looks = self.workflow.executor_plugin is None or self.workflow.dryrun
        self.absent_data = preflight.absent_data(plan, needs, download=not only_looks)
        needs = missing = [n for n in needs if n.run.stream.dataset not in self.absent_data]
        for problem in plan.store.problems:
            warn(f"Not counted as a result: {problem}")
        seconds_left = self.deadline - time.time() if self.deadline else None
        if seconds_left is not None:
            needs = within(plan, missing, seconds_left, self._cores)
        self.jobs = {f"{job.name}.{self.call}": job for job in pack(plan, needs, self._cores)}
        if experiments:
            preflight.announce(plan, self.jobs.values(), len(missing), self._cores, seconds_left)
            if self.absent_data:
                warn(f"Left out, as the data is absent: {', '.join(self.absent_data)}.")
        makers = {order.record: name for name, job in self.jobs.items() for order in job.orders}
        return {name: self._inputs_of(name, makers) for name in self.config.built}

    @property
    def _cores(self) -> int:
        return self.workflow.resource_settings.cores or self.workflow.resource_settings.nodes or 1

    def _to_train(self) -> set[str]:
        """The experiments behind the targets."""
        if "--report" in sys.argv:  # Snakemake's own, which describes what exists
            return set()
        targets = {str(target) for target in self.workflow.dag_settings.targets} or {"all"}
        return self.config.behind(targets)

    def _inputs_of(self, name: str, makers: Mapping[Path, str]) -> list[str]:
        """The jobs that add to it, and, if its outputs are outdated, a file that is newer."""
        manifest = self._plan.manifest
        sources = (manifest.experiments[each] for each in (name, *manifest.experiments[name].reads))
        slots = (slot for each in sources for cell in each.cells for slot in cell.slots)
        jobs = sorted({makers[slot.record] for slot in slots if slot.record in makers})
        markers = [str(self.jobs_folder / f"{job}.done") for job in jobs]
        return markers + [self._outdated.name] * bool(jobs or not is_up_to_date(manifest, name))

    @functools.cached_property
    def _outdated(self) -> Any:
        return tempfile.NamedTemporaryFile(prefix="oddl-results-changed-")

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
            decided = waiting and waiting - Plan(self._plan.config).waiting_for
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

        # The machine that submits jobs says nothing of those that run them.
        is_cpu = self._on_cluster and self.config.device == "auto"
        return Plan(self.config.model_copy(update={"device": "cpu"}) if is_cpu else self.config)

    @functools.cached_property
    def _inputs(self) -> dict[str, list[str]]:
        from oddl.suite import preflight
        from oddl.suite.budget import within

        plan, experiments = self._plan, self._to_train()
        needs = plan.missing(experiments)
        only_looks = self.workflow.executor_plugin is None or self.workflow.dryrun
        self.absent_data = preflight.absent_data(plan, needs, download=not only_looks)
        needs = missing = [n for n in needs if n.run.stream.dataset not in self.absent_data]
        if not only_looks:
            preflight.fetch_weights(needs)
            plan.remember_versions()
        for problem in plan.store.problems:
            warn(f"Not counted as a result: {problem}")
        seconds_left = self.deadline - time.time() if self.deadline else None
        if seconds_left is not None:
            needs = within(plan, missing, seconds_left, self._at_once)
        self.jobs = {f"{job.name}.{self.call}": job for job in pack(plan, needs, self._at_once)}
        if experiments:
            preflight.announce(plan, self.jobs.values(), len(missing), self._at_once, seconds_left)
            if self.absent_data:
                warn(f"Left out, as the data is absent: {', '.join(self.absent_data)}.")
        makers = {order.record: name for name, job in self.jobs.items() for order in job.orders}
        return {name: self._inputs_of(name, makers) for name in self.config.built}

    @property
    def _on_cluster(self) -> bool:
        if self.workflow.dryrun:  # which hides the executor, and leaves this trace of a remote one
            return self.workflow.execution_settings.use_threads
        return not getattr(self.workflow, "local_exec", True)

    @property
    def _at_once(self) -> int:
        """How many jobs can train side by side."""
        limits = self.workflow.resource_settings
        if self._on_cluster:
            return limits.nodes or 1
        if self._plan.device == "cpu":
            return limits.cores or 1
        import torch

        cards = 1 if ":" in self._plan.device else max(torch.cuda.device_count(), 1)
        granted = getattr(self.workflow, "global_resources", {}).get("gpu")
        places = [limits.cores, cards * self.config.jobs_per_gpu, granted and granted.value]
        return min(filter(None, places))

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

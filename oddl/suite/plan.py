"""Every run that the experiments need, and which of them are stored."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from oddl.base.errors import DataUnavailable, UserError
from oddl.base.names import match_name
from oddl.base.settings import Execution, Settings, StreamSettings, is_pretrained, with_known_keys
from oddl.data import BUILT_IN, can_download, how_to_get, is_present, load_dataset
from oddl.methods.registry import find_method, method_name
from oddl.probes import PROBES
from oddl.report.runs import Runs
from oddl.results.manifest import Cell, Manifest, SeedFiles
from oddl.results.records import DataProfile
from oddl.streams.protocols import Benchmark, find_benchmark
from oddl.suite import grids
from oddl.suite.config import Config, Grid
from oddl.suite.costs import Estimator
from oddl.suite.jobs import Job
from oddl.suite.labels import tell_apart
from oddl.suite.store import Store
from oddl.suite.tuning import winner_for
from oddl.training.environment import choose_device
from oddl.training.runs import (
    Run,
    define_run,
    profile_data,
    setting_names,
    size_on_loading,
    source_of,
)

COMMON_SETTINGS = [*StreamSettings.model_fields, *Settings.model_fields, *Execution.model_fields]
SMALLEST_MEMORY = 10  # in a scaled suite: one sample per digit
HARMLESS_SETTINGS = {"precision", "checkpoint_seconds"}  # the paper's scale survives these


@dataclass
class NeededRun:
    """A run, with all that the experiments want of it."""

    run: Run
    cell: Cell  # the first that shows it
    probes: set[str] = field(default_factory=set)
    experiments: set[str] = field(default_factory=set)
    optional: bool = True
    tier: int = 0  # under a time budget, lower ones are trained first


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.device = str(choose_device()) if config.device == "auto" else config.device
        self.store = Store(config.results)
        self.estimator = Estimator(self.store.records.values(), self.device.partition(":")[0])
        self.common = with_known_keys(config.settings, COMMON_SETTINGS)
        self.benchmark_labels = grids.own_benchmarks(config)
        self.needs: dict[str, NeededRun] = {}
        self.profiles: dict[str, DataProfile] = {}
        self.manifest: Manifest = config.outline()
        for name, experiment in self.manifest.experiments.items():
            for grid, label in grids.grids_of(name, config):
                points = grids.sweep_points(grid, config)
                for method, benchmark, swept in itertools.product(
                    grid.methods, grid.benchmarks, points
                ):
                    place = find_benchmark(config.own_benchmarks.get(benchmark, benchmark))
                    cell = self._cell(name, grid, method, place, swept)
                    cell.method_label = label or cell.method_label
                    experiment.cells.append(cell)
        for experiment in self.manifest.experiments.values():
            tell_apart(experiment.cells)
        self.manifest.scale_note = self._scale_note()

    def remember_versions(self) -> None:
        self.store.versions.remember([need.run for need in self.needs.values()])

    def missing(self, experiments: Iterable[str]) -> list[NeededRun]:
        """What these experiments lack, within the config's limits; `probes` holds only those
        still to be made."""
        wanted, missing = set(experiments), []
        for need in self.needs.values():
            if not need.experiments & wanted or not self._within_limits(need.run):
                continue
            probes = self.missing_probes(need)
            if (probes or not self.store.has_record(need.run)) and (
                self.config.optional or not need.optional
            ):
                missing.append(replace(need, probes=probes))
        return missing

    def missing_probes(self, need: NeededRun) -> set[str]:
        return {probe for probe in need.probes if not self.store.has_extra(need.run, probe)}

    def job(self, need: NeededRun) -> Job:
        run = need.run
        extras = {probe: self.store.extra_path(run, probe) for probe in sorted(need.probes)}
        # The probes' state is in the checkpoint, so they are in its name.
        stem = "+".join([run.name, *(path.parents[2].name for path in extras.values())])
        return Job(
            name=run.name,
            method=run.method.name,
            benchmark=run.benchmark.name,
            seed=run.seed,
            settings=run.settings | run.execution.model_dump(),
            record=self.store.record_path(run),
            extras=extras,
            checkpoint=self.config.work / "checkpoints" / f"{stem}.checkpoint",
            seconds=round(self.seconds(need), 1),
            label=f"{Runs(need.cell).full_label} on {need.cell.benchmark_label}",
        )

    def seconds(self, need: NeededRun) -> float:
        probing = sum(PROBES[probe].estimated_seconds for probe in need.probes)
        return self.estimator.seconds(need.run, probing)

    def data_notes(self) -> list[str]:
        """What was done to the user's own data, to be said before any training."""
        sources = {
            (need.run.stream.dataset, size_on_loading(need.run.stream.model_dump()))
            for need in self.needs.values()
            if need.run.benchmark.is_own and not self.store.has_record(need.run)
        }
        present = (source for source in sorted(sources, key=str) if is_present(source[0]))
        return [
            f"{name}: {note}" for name, side in present for note in load_dataset(name, side).notes
        ]

    def _cell(
        self, experiment: str, grid: Grid, method: str, benchmark: Benchmark, swept: dict[str, Any]
    ) -> Cell:
        scale = self.config.scale
        in_scale = not scale or benchmark.is_own or benchmark.name in scale.benchmarks
        own = self.config.own_methods.get(method)
        try:
            found = find_method(own.method if own else method)
            base, fixed, swept = (
                with_known_keys(typed, setting_names(found))
                for typed in (own.settings if own else {}, grid.settings, swept)
            )

            def cell_with(tuned: dict[str, Any]) -> tuple[Cell, Run]:
                run = self._define(found.name, benchmark, base | tuned | fixed | swept, in_scale)
                absent = _never_downloaded(run.stream.dataset) if in_scale else "Not in this suite."
                cell = Cell(
                    method=found.name,
                    method_label=method if own else found.label,
                    benchmark=benchmark.name,
                    benchmark_label=self.benchmark_labels.get(benchmark.name, benchmark.label),
                    protocol=run.stream.protocol,
                    variant=grid.label,
                    swept=_resolved(swept, run),
                    fixed=_resolved({k: v for k, v in base.items() if k not in tuned} | fixed, run),
                    settings=run.settings,
                    uses_boundaries=found.learner.uses_boundaries,
                    optional=grid.optional or experiment in self.config.tuning,
                    unavailable=absent,
                    pretrained=is_pretrained(run.settings),
                    tuned=_resolved(tuned, run),
                    quoted=grid.published,
                )
                return cell, run

            cell, run = cell_with({})
            probes = [match_name(probe, PROBES, "probe") for probe in grid.probes]
            if grid.tuned_by:
                name = match_name(grid.tuned_by, self.manifest.experiments, "experiment")
                sweep = self.manifest.experiments[name]
                if not (winner := winner_for(cell, fixed | swept, name, sweep, self.store)):
                    cell.tuned_by, cell.unavailable = name, f"It waits for the winner of {name}."
                    return cell
                cell, run = cell_with(winner.values)
                cell.tuned_by, cell.tuned_at_the_edge = name, winner.at_the_edge
        except UserError as error:
            raise UserError(f"In experiment {experiment}, {method}: {error}") from error
        # A small suite leaves out what is optional at full scale.
        trainable = in_scale and not (scale and cell.optional)
        for seed in grids.seeds_of(grid, self.config):
            need = NeededRun(replace(run, seed=seed), cell, set(probes))
            if trainable:  # even if a timed run stands in: a cluster's job may already name it
                self.needs.setdefault(need.run.name, need)
            if not probes:
                need = NeededRun(self._stored_twin(need.run) or need.run, cell)
            extras = {probe: self.store.extra_path(need.run, probe) for probe in probes}
            record, seconds = self.store.record_path(need.run), round(self.seconds(need))
            cell.slots.append(
                SeedFiles(
                    seed=seed,
                    record=record,
                    extras=extras,
                    estimated_seconds=seconds,
                    run=need.run.name,
                )
            )
            if trainable:
                need = self.needs.setdefault(need.run.name, need)
                need.probes.update(probes)
                need.experiments.add(experiment)
                need.optional &= grid.optional
        return cell

    def _stored_twin(self, run: Run) -> Run | None:
        """The same run, timed, if only that is stored: being alone changes nothing but its time."""
        if self.store.has_record(run):
            return None
        timed = replace(run, stream=run.stream.model_copy(update={"timed_alone": True}))
        return timed if self.store.has_record(timed) else None

    def _define(
        self, method: str, benchmark: Benchmark, settings: dict[str, Any], scaled: bool
    ) -> Run:
        scale, settings = self.config.scale if scaled else None, self.common | settings
        if scale:
            presets = ",".join(filter(None, [scale.preset, settings.get("preset")]))
            settings |= {"preset": presets} | ({} if benchmark.is_own else scale.settings)
        data = self._profile(method, benchmark, settings)
        run = define_run(method, benchmark.name, 0, settings, data)
        if scale:
            settings["memory"] = max(
                SMALLEST_MEMORY, round(run.learner.memory * scale.memory_factor)
            )
            settings["samples_per_task"] = max(1, scale.stream_samples // run.stream.tasks)
            run = define_run(method, benchmark.name, 0, settings, data)
        return run

    def _profile(self, method: str, benchmark: Benchmark, settings: dict[str, Any]) -> DataProfile:
        dataset, side = source_of(method, benchmark, settings)
        inputs = {key: settings.get(key) for key in ("image_size", "encoder")}
        key = f"{dataset} at {side}, from {inputs}"
        if key not in self.profiles:
            try:
                self.profiles[key] = profile_data(dataset, side)
            except DataUnavailable:
                facts = BUILT_IN.get(dataset, BUILT_IN["mnist"]).facts
                unknown = DataProfile(
                    fingerprint=f"absent {dataset}", family=facts.family, classes=facts.classes
                )
                stream = StreamSettings.parse(
                    inputs | {"dataset": "", "protocol": "cope", "tasks": 1}
                )
                resolved = stream.model_dump(include=set(inputs))
                self.profiles[key] = self.store.data_behind(dataset, **resolved) or unknown
        return self.profiles[key]

    def _within_limits(self, run: Run) -> bool:
        methods, benchmarks = self._limits
        return (
            (methods is None or run.method.name in methods)
            and (benchmarks is None or run.benchmark.name in benchmarks)
            and (self.config.seeds is None or run.seed in self.config.seeds)
        )

    @functools.cached_property
    def _limits(self) -> tuple[set[str] | None, set[str] | None]:
        """A user's method or data may be named by its label."""
        config = self.config
        own = {label: entry.method for label, entry in config.own_methods.items()}
        methods = {method_name(own.get(name, name)) for name in config.methods or []}
        typed = [config.own_benchmarks.get(name, name) for name in config.benchmarks or []]
        return methods or None, {find_benchmark(name).name for name in typed} or None

    def _scale_note(self) -> str | None:
        if self.config.scale:
            return self.config.scale.note
        cells = [cell for each in self.manifest.experiments.values() for cell in each.cells]
        changed = []
        for key, value in self.common.items():
            used = [key not in cell.fixed | cell.tuned | cell.swept for cell in cells]
            if key not in HARMLESS_SETTINGS:
                exception = "" if all(used) else " where a grid sets no other"
                changed.append(f"{key}={value}{exception}" if any(used) or not cells else key)
        return f"Not the paper's settings: {', '.join(changed)}." if changed else None


def _resolved(typed: dict[str, Any], run: Run) -> dict[str, Any]:
    settings = run.settings
    return {key: settings.get(key, value) for key, value in typed.items()}


def why_unavailable(dataset: str) -> str | None:
    """None if the data is here, or can be downloaded."""
    return None if _obtainable(dataset) else how_to_get(dataset)


def _never_downloaded(dataset: str) -> str | None:
    """For the report, which should read the same wherever it is built."""
    supplied_by_user = dataset not in BUILT_IN or not BUILT_IN[dataset].fingerprint
    absent = supplied_by_user and not _obtainable(dataset)
    return how_to_get(dataset, portable=True) if absent else None


def _obtainable(dataset: str) -> bool:
    return is_present(dataset) or can_download(dataset)

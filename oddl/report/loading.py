"""A manifest and its stored runs, each file read at most once."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddl.base.errors import UserError
from oddl.report.published import Published
from oddl.report.runs import Runs
from oddl.results.extras import PROBES, read_probe
from oddl.results.manifest import Cell, Experiment, Manifest, SeedFiles
from oddl.results.records import Record, read_named_record, read_record


@dataclass(frozen=True)
class ExperimentResults:
    """What a view is given: one experiment's runs, and the suite for those that read others."""

    name: str
    title: str
    cells: list[Runs]
    suite: "SuiteResults"

    @property
    def declared(self) -> Experiment:
        return self.suite.manifest.experiments[self.name]

    @property
    def scale_note(self) -> str | None:
        return self.suite.manifest.scale_note


class SuiteResults:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._files: dict[Path, Any] = {}
        self._cells: dict[str, list[Runs]] = {}
        self._labels: dict[str, str] = {}
        for experiment in manifest.experiments.values():
            for cell in experiment.cells:
                self._labels.setdefault(cell.method, cell.method_label)
                self._labels.setdefault(cell.benchmark, cell.benchmark_label)

    def label(self, name: str) -> str:
        """How a method or a benchmark is written."""
        return self._labels.get(name, name)

    def experiment(self, name: str) -> ExperimentResults:
        return ExperimentResults(
            name, self.manifest.experiments[name].title, self.cells(name), self
        )

    def cells(self, name: str) -> list[Runs]:
        """The runs of an experiment, or none if the manifest lacks it."""
        if name not in self._cells:
            experiment = self.manifest.experiments.get(name)
            self._cells[name] = list(map(self._load, experiment.cells)) if experiment else []
        return self._cells[name]

    def find(
        self,
        experiment: str,
        method: str,
        benchmark: str,
        protocol: str = "cope",
        variant: str = "",
        **swept: Any,
    ) -> Runs:
        """The runs of exactly this cell, scored on test data; empty if there is no such cell."""
        wanted = (method, benchmark, protocol, variant, swept)
        for runs in self.cells(experiment):
            cell = runs.cell
            key = (cell.method, cell.benchmark, cell.protocol, cell.variant, cell.swept)
            if key == wanted and runs.comparable:
                return runs
        return Runs(
            Cell(
                method=method,
                method_label=self.label(method),
                benchmark=benchmark,
                benchmark_label=self.label(benchmark),
                protocol=protocol,
                variant=variant,
                swept=swept,
            )
        )

    def counterpart(self, value: Published) -> Runs:
        return self.find(value.table, value.method, value.benchmark, value.protocol)

    def file_name(self, path: Path) -> str:
        """A name that is the same in every clone."""
        inside = path.is_relative_to(self.manifest.results)
        return path.relative_to(self.manifest.results).as_posix() if inside else path.name

    def _load(self, cell: Cell) -> Runs:
        runs = Runs(cell, relabelled=cell.method_label != self.label(cell.method))
        for slot in sorted(cell.slots, key=lambda slot: slot.seed):
            if not slot.record.exists():
                runs.missing.append(slot)
            elif (record := self._read(slot)) is None:
                runs.corrupt.append(self.file_name(slot.record))
            elif record.status == "diverged":
                runs.diverged.append(record)
            else:
                runs.finished.append(record)
                self._load_probes(runs, slot, record)
        return runs

    def _load_probes(self, runs: Runs, slot: SeedFiles, record: Record) -> None:
        for probe, path in slot.extras.items():
            if probe not in PROBES or not path.exists():
                continue
            if (data := self._read(slot, probe)) is None:
                runs.corrupt_probes.append(self.file_name(path))
            else:
                runs.probes.append((record, data))

    def _read(self, slot: SeedFiles, probe: str | None = None) -> Any:
        """A record or a probe's data; None, with one warning, if the file is unusable."""
        path = slot.extras[probe] if probe else slot.record
        if path not in self._files:
            read = read_named_record if slot.run else read_record
            try:
                self._files[path] = read_probe(path, probe, slot.run) if probe else read(path)
            except UserError as error:
                print(f"warning: {error} It is left out.", file=sys.stderr)
                self._files[path] = None
        return self._files[path]

"""The records and extras under one results folder."""

import functools
from pathlib import Path
from typing import Any

from oddl.base.errors import CorruptFile, UserError
from oddl.probes import PROBES
from oddl.results.extras import read_probe
from oddl.results.records import DataProfile, Record, read_extra, read_named_record
from oddl.suite.versions import Versions
from oddl.training.runs import Run


class Store:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.records: dict[Path, Record] = {}
        self.problems: list[str] = []
        self.unreadable: set[Path] = set()  # sound, perhaps, so never to be replaced
        for path in sorted((results / "runs").rglob("[!.]*.json")):
            try:
                self.records[path] = read_named_record(path)
            except UserError as error:
                self.problems.append(str(error))
                if not isinstance(error, CorruptFile):
                    self.unreadable.add(path)

    def record_path(self, run: Run) -> Path:
        return self.results / "runs" / run.path

    def extra_path(self, run: Run, probe: str) -> Path:
        return self.results / "extras" / f"{probe}-{PROBES[probe].revision}" / run.path

    def has_record(self, run: Run) -> bool:
        path = self.record_path(run)
        return path in self.records or path in self.unreadable

    def has_extra(self, run: Run, probe: str) -> bool:
        path = self.extra_path(run, probe)
        try:
            return path.exists() and is_sound_extra(
                path, probe, self.records.get(self.record_path(run))
            )
        except UserError as error:
            self.problems.append(str(error))
            return not isinstance(error, CorruptFile)

    @functools.cached_property
    def versions(self) -> Versions:
        return Versions(self.results, self.records.values())

    def data_behind(self, dataset: str, **inputs: Any) -> DataProfile | None:
        """What stored runs say about the latest version of a data set that is absent here."""
        return self.versions.last_data(inputs | {"dataset": dataset})


def is_sound_extra(path: Path, probe: str, record: Record | None) -> bool:
    """Raises what is wrong with it. A run that diverged may have left a probe with nothing."""
    if record and record.status == "finished":
        return bool(read_probe(path, probe, record.name))
    return bool(read_extra(path))

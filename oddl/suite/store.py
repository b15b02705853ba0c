"""The records and extras under one results folder."""

from pathlib import Path

from oddl.base.errors import CorruptFile, UserError
from oddl.probes import PROBES
from oddl.results.records import DataProfile, Record, read_extra, read_record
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
            return path.exists() and bool(read_extra(path))
        except UserError as error:
            self.problems.append(str(error))
            return not isinstance(error, CorruptFile)

    def data_behind(self, dataset: str) -> DataProfile | None:
        """What stored runs say about a data set that is absent here."""
        profiles = [r.data for r in self.records.values() if r.settings["dataset"] == dataset]
        return max(profiles, key=profiles.count, default=None)


def read_named_record(path: Path) -> Record:
    record = read_record(path)
    if not path.stem.endswith(record.name):
        raise CorruptFile(f"{path} holds another run, {record.name}.")
    return record

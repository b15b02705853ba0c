"""The records and extras under one results folder."""

from collections import Counter
from pathlib import Path

from oddl.base.code import code_digest, is_own
from oddl.base.errors import CorruptFile, UserError
from oddl.methods.registry import find_method
from oddl.probes import PROBES
from oddl.results.extras import read_probe
from oddl.results.records import DataProfile, Record, read_extra, read_named_record
from oddl.training.runs import Run, run_behind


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

    def data_behind(self, dataset: str) -> DataProfile | None:
        """What stored runs say about a data set that is absent here."""
        profiles = [r.data for r in self.records.values() if r.settings["dataset"] == dataset]
        counts = Counter(profile.fingerprint for profile in profiles)
        return max(profiles, key=lambda profile: counts[profile.fingerprint], default=None)


def is_sound_extra(path: Path, probe: str, record: Record | None) -> bool:
    """Raises what is wrong with it. A run that diverged may have left a probe with nothing."""
    if record and record.status == "finished":
        return bool(read_probe(path, probe, record.name))
    return bool(read_extra(path))


def is_current(record: Record) -> bool:
    """Whether today's code would make this run. A file is never run because a record names it."""
    if is_own(record.method):
        digest = code_digest(record.method)
        return digest is None or record.revision.endswith(digest)
    try:
        if any(is_own(str(record.settings.get(key))) for key in ("network", "encoder")):
            return find_method(record.method).revision == record.revision
        return run_behind(record, record.data).name == record.name
    except UserError:
        return False

"""Which version of a user's code and data is today's, told without running that code.

A record holds no date, and naming a run imports the user's files. So the workflow, which may import
them, notes in versions.json what it found, and readers compare the files with that.
"""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from oddl.base.code import code_digest, file_digest, is_own
from oddl.base.errors import UserError, warn
from oddl.base.files import user_path, write_atomically
from oddl.base.settings import is_pretrained
from oddl.data import DATASETS, is_at_hand
from oddl.methods.registry import find_method
from oddl.results.records import DataProfile, Record
from oddl.training.runs import Run, profile_data, run_behind, size_on_loading


class Seen(BaseModel):
    # By what was asked for, then by the digests of its code, latest last: the run's name.
    names: dict[str, dict[str, str]] = {}
    data: dict[str, DataProfile] = {}  # the latest of each data set that has had several


class Versions:
    def __init__(self, results: Path, records: Iterable[Record]) -> None:
        self.path, self.records = results / "versions.json", list(records)
        self.folders = [*results.resolve().parents, Path.cwd()]  # where the workflow may have run
        self._digests: dict[str, str | None] = {}
        self._present: dict[str, DataProfile | None] = {}
        self._stored: dict[str, dict[str, DataProfile]] = defaultdict(dict)
        for record in self.records:
            self._stored[_data_key(record.settings)][record.data.fingerprint] = record.data
        self.seen = Seen()
        try:
            self.seen = Seen.model_validate_json(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValidationError):
            warn(f"Cannot read {self.path}, so it is not used.")

    def last_data(self, settings: Mapping[str, Any]) -> DataProfile | None:
        """Of a data set that is absent. None if no run is stored, or the latest is unknown."""
        key = _data_key(settings)
        stored = list(self._stored[key].values())
        if key not in self.seen.data and len(stored) > 1:
            warn(
                f"{settings['dataset']} is absent, and runs on {len(stored)} versions of it are "
                "stored. They are left out until the workflow has seen which is the latest."
            )
        return self.seen.data.get(key) or (stored[0] if len(stored) == 1 else None)

    def current(self) -> list[Record]:
        """The records that today's code would make of today's data."""
        by_data = {_data_key(record.settings): record.settings for record in self.records}
        data = {key: self._data_here(s) or self.last_data(s) for key, s in by_data.items()}
        rivals = defaultdict(list)
        for record in self.records:
            today = data[_data_key(record.settings)]
            if today and _has_data(record, today) and self._has_its_code(record):
                rivals[_request(record)].append(record)
        if unclear := [group[0] for group in rivals.values() if len(group) > 1]:
            files = sorted({file for r in unclear for file in (*_own_code(r), *r.own_files)})
            warn(
                f"Runs of several versions of {', '.join(files)} are stored. They are left out "
                "until the workflow has seen which is the latest."
            )
        return [group[0] for group in rivals.values() if len(group) == 1]

    def remember(self, planned: Collection[Run]) -> None:
        """Note today's names of these runs, and of stored ones that need no other code."""
        self.folders, before = [Path.cwd()], self.seen.model_dump_json(indent=1)
        imported = {file for run in planned for file in _own_code(run)}
        datasets = {run.stream.dataset for run in planned}
        encoders = {run.stream.encoder for run in planned if is_pretrained(run.settings)}
        for run in planned:
            self._note_name(run, run.name)
        for record in self.records:
            key, code = _data_key(record.settings), _own_code(record)
            is_planned = imported.issuperset(code) and record.settings["dataset"] in datasets
            if is_planned and (code or record.settings.get("encoder") in encoders):
                with contextlib.suppress(UserError):  # settings that are no longer taken
                    data = self._data_here(record.settings) or self.seen.data.get(key, record.data)
                    self._note_name(record, run_behind(record, data).name)
            today = (
                self._data_here(record.settings) if record.settings["dataset"] in datasets else None
            )
            if today and (not _has_data(record, today) or key in self.seen.data):
                self.seen.data[key] = today
        if (after := self.seen.model_dump_json(indent=1)) != before:
            write_atomically(self.path, f"{after}\n")

    def _note_name(self, run: Run | Record, name: str) -> None:
        if digests := self._code_digests(run):
            names = self.seen.names.setdefault(_request(run), {})
            names.pop(digests, None)
            names[digests] = name

    def _has_its_code(self, record: Record) -> bool:
        if not is_current(record.model_copy(update={"method": self._located(record.method)})):
            return False
        files = record.own_files.items()
        if any(self._file_digest(file) not in (None, digest) for file, digest in files):
            return False
        if not (names := self.seen.names.get(_request(record))):
            return True
        return names.get(self._code_digests(record) or [*names][-1]) == record.name

    def _code_digests(self, run: Run | Record) -> str | None:
        """None if a file is absent."""
        for typed in set(_own_code(run)) - self._digests.keys():
            located = self._located(typed)
            is_there = user_path(located.rpartition(":")[0]).exists()
            self._digests[typed] = (code_digest(located) or "broken") if is_there else None
        digests = [self._digests[typed] for typed in _own_code(run)]
        digests += map(self._file_digest, run.own_files)
        return None if None in digests else " ".join(map(str, digests))

    def _file_digest(self, file: str) -> str | None:
        path = self._found(file)
        return (file_digest(path) or "broken") if path.exists() else None

    def _located(self, typed: str) -> str:
        if not is_own(typed):
            return typed
        file, _, name = typed.rpartition(":")
        return f"{self._found(file)}:{name}"

    def _found(self, file: str) -> Path:
        places = (folder / user_path(file) for folder in self.folders)
        return next(filter(Path.exists, places), user_path(file))

    def _data_here(self, settings: Mapping[str, Any]) -> DataProfile | None:
        key, source = _data_key(settings), settings["dataset"]
        if key not in self._present:
            source = source if source in DATASETS else str(self._found(source))
            inputs = {"encoder": None, "image_size": None, **settings, "dataset": source}
            self._present[key] = None
            with contextlib.suppress(UserError):
                if is_at_hand(source):
                    self._present[key] = profile_data(source, size_on_loading(inputs))
        return self._present[key]


def is_current(record: Record) -> bool:
    """As far as the record alone shows. A file is never run because a record names it."""
    is_before_version_1 = "kernels" not in record.environment.model_fields_set
    if is_before_version_1 and (
        is_pretrained(record.settings) or is_own(record.settings["network"])
    ):
        return False  # such networks were then called in other ways, and not named by their weights
    if is_own(record.method):
        digest = code_digest(record.method)
        return digest is None or record.revision.endswith(digest)
    try:
        if _own_code(record) or is_pretrained(record.settings):
            return find_method(record.method).revision == record.revision
        return run_behind(record, record.data).name == record.name
    except UserError:
        return False


def _has_data(record: Record, data: DataProfile) -> bool:
    return data.version(record.settings) == record.data.version(record.settings)


def _method(run: Run | Record) -> str:
    return run.method if isinstance(run.method, str) else run.method.name


def _own_code(run: Run | Record) -> list[str]:
    named = map(run.settings.get, ("network", "encoder", "dataset"))
    return list(filter(is_own, map(str, (_method(run), *named))))


def _request(run: Run | Record) -> str:
    """The same for every version of a run."""
    benchmark = run.benchmark if isinstance(run.benchmark, str) else run.benchmark.name
    asked = json.dumps([_method(run), benchmark, run.seed, run.settings], sort_keys=True)
    return hashlib.sha256(asked.encode()).hexdigest()[:16]


def _data_key(settings: Mapping[str, Any]) -> str:
    """A user's data has a fingerprint for each size, which an encoder may apply later."""
    dataset, side = settings["dataset"], settings.get("image_size")
    if dataset in DATASETS or not side:
        return dataset
    return f"{dataset} at {side}" + (" for an encoder" if settings.get("encoder") else "")

"""The stored result of a run, and the extras that probes store beside it (docs/records.md)."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from oddl.base.errors import CorruptFile, UserError
from oddl.base.files import user_path, write_atomically

FORMAT = 1
ROUNDING_VERSIONS = ("torch", "arithmetic")  # all that a portable run depends on
NEED_FINISHED_MODELS = ("forgetting", "backward_transfer", "worst_case_accuracy")
ESSENTIAL_SETTINGS = ("dataset", "protocol", "tasks", "batch_size", "memory", "network", "score_on")


class Stored(BaseModel):
    # Fields that a later release adds within one format pass through untouched.
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)


class DataProfile(Stored):
    """What planning has to know about a data set."""

    fingerprint: str
    family: str  # the built-in data set whose defaults apply
    classes: int
    # Of a user's data: its own tasks, and digests of which image is in which, and of their order.
    tasks: int = 0
    task_fingerprint: str | None = None
    order_fingerprint: str | None = None

    @property
    def is_absent(self) -> bool:
        """Then this is a guess, for a data set that was never seen here."""
        return self.fingerprint.startswith("absent")

    def version(self, settings: Mapping[str, Any]) -> str:
        """All of the data that a run with these settings depends on."""
        tasks = self.task_fingerprint if settings.get("own_tasks") else None
        order = self.order_fingerprint if settings.get("order") == "given" else None
        return " ".join(filter(None, [self.fingerprint, tasks, order]))


class Environment(Stored):
    commit: str | None
    versions: dict[str, str]
    hardware: str
    device: str
    threads: int
    precision: str  # the one used; the one asked for is a setting
    source: str | None = None  # a digest of the package's code, for when a commit is lost
    kernels: str = "pytorch"  # or "compiled"
    portable: bool = False  # any x86-64 processor with AVX2 gives this record at these versions
    earlier: list["Environment"] = []  # where it ran before it was resumed, if that was elsewhere

    def differences(self, other: "Environment") -> list[str]:
        """What could make the same run round differently."""
        if self.portable and other.portable:
            differs = any(self.versions.get(k) != other.versions.get(k) for k in ROUNDING_VERSIONS)
            return ["versions"] if differs else []
        return [
            key
            for key in (
                "versions",
                "hardware",
                "device",
                "threads",
                "precision",
                "kernels",
                "portable",
            )
            if any(getattr(a, key) != getattr(b, key) for a in self.all for b in other.all)
        ]

    @property
    def all(self) -> list["Environment"]:
        return [*self.earlier, self]


class Record(Stored):
    format: int
    name: str
    method: str
    revision: str
    benchmark: str
    seed: int
    settings: dict[str, Any]
    status: Literal["finished", "diverged"]
    accuracy: float | None = Field(ge=0, le=100)
    routed_accuracy: dict[str, float]  # mixtures only: "batch" and "task" use task information
    task_accuracies: list[list[float]]  # after task i, on tasks 0..i; the last row is final
    forgetting: float | None
    backward_transfer: float | None
    train_seconds: float
    cpu_seconds: float  # the whole run, evaluation included
    samples_seen: int
    updates: int
    samples_processed: int
    parameters: dict[str, int]  # "total"; mixtures add "classifier" and "vae"
    components: int | None
    bytes_stored: int
    samples_stored: int  # the most that the learner held at once
    memory_excess: int
    uses_boundaries: bool
    task_classes: list[list[int]]
    task_ends: list[int]  # samples seen when each task ends
    traces: dict[str, list[tuple[int, float]]]  # (samples seen, value)
    data: DataProfile
    data_notes: list[str]
    environment: Environment
    # Older records lack these, and a run that is scored only at its end has no anytime scores.
    anytime_accuracy: float | None = None
    anytime_area: float | None = None
    worst_case_accuracy: float | None = None
    class_accuracies: list[float] | None = None
    confusion: list[tuple[int, int, int]] | None = None  # true class, predicted class, images
    class_arrivals: list[list[int]] | None = None  # per class, its samples in equal intervals
    task_names: list[str] | None = None  # of the data's own tasks, as they arrive
    thinned: list[str] | None = None  # traces that hold the means of intervals
    last_values: dict[str, float] = {}  # of the thinned traces
    own_files: dict[str, str] = {}  # digests of the modules and weights that a user's code loaded

    @model_validator(mode="after")
    def _only_finished_runs_have_a_score(self) -> Self:
        if (self.status == "finished") != (self.accuracy is not None):
            raise ValueError(f"status {self.status} contradicts accuracy {self.accuracy}")
        return self

    def differences(self, other: "Record") -> list[str]:
        """Of the fields and traces that this record has, those that differ in a later one.

        Timing, and where and from which files each was made, do not count.
        """
        if self.thinned is not None and other.thinned is None:
            return other.differences(self)  # which the first release wrote
        # The name stands for the settings and the data's profile, which a later release may add to.
        incidental = {
            "train_seconds",
            "cpu_seconds",
            "environment",
            "settings",
            "data",
            "data_notes",
            "own_files",
        }
        ours = self.model_dump(mode="json", exclude=incidental, exclude_unset=True)
        theirs = other.model_dump(mode="json")
        # A record that does not say which traces are thinned kept their peaks, not their means.
        compared = self.traces.keys() - set(other.thinned or () if self.thinned is None else ())
        for fields in (ours, theirs):
            fields["traces"] = {name: fields["traces"].get(name) for name in compared}
        return [field for field in ours if ours[field] != theirs.get(field)]


class Extra(Stored):
    """What one probe saw of one run."""

    format: int
    run: str
    probe: str
    cpu_seconds: float
    data: dict[str, Any]


StoredT = TypeVar("StoredT", bound=Stored)


def read_record(path: str | PathLike[str]) -> Record:
    """One stored run, checked (docs/records.md)."""
    return _read(user_path(path), Record)


def read_named_record(path: Path) -> Record:
    """A record of the store, whose file is named after its run, as tables may show it."""
    record = read_record(path)
    if not path.stem.endswith(record.name):
        raise CorruptFile(f"{path} holds another run, {record.name}.")
    if lacking := [key for key in ESSENTIAL_SETTINGS if key not in record.settings]:
        raise CorruptFile(f"{path} is corrupt (its settings lack {', '.join(lacking)}).")
    # Older records of ODDL compare its final model with ones that lacked their last VAE updates.
    settings = record.settings
    is_unfinished = settings.get("final_vae_updates") and not settings.get("consolidate_midstream")
    if is_unfinished and len(record.task_ends) > 1:
        return record.model_copy(update=dict.fromkeys(NEED_FINISHED_MODELS))
    return record


def read_extra(path: str | PathLike[str]) -> Extra:
    return _read(user_path(path), Extra)


def write(path: Path, stored: Record | Extra) -> None:
    """One field per line: small, and still readable in a diff."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, separators=(',', ':'), allow_nan=False)}"
        for key, value in stored.model_dump(mode="json", exclude_unset=True).items()
    )
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _read(path: Path, kind: type[StoredT]) -> StoredT:
    try:
        fields = json.loads(path.read_bytes())
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise UserError(f"{path} has format {version}; upgrade oddl to read it.")
        return kind.model_validate(fields)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "content"
        raise CorruptFile(f"{path} is corrupt ({field}: {first['msg']}).") from error
    except (ValueError, RecursionError) as error:
        raise CorruptFile(f"{path} is corrupt (not JSON: {error}).") from error

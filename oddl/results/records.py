"""The stored result of a run, and the extras that probes store beside it (docs/records.md)."""

import json
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from oddl.base.errors import CorruptFile, UserError
from oddl.base.files import write_atomically

FORMAT = 1


class Stored(BaseModel):
    # Fields that a later release adds within one format pass through untouched.
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)


class DataProfile(Stored):
    """What planning has to know about a data set."""

    fingerprint: str
    family: str  # the built-in data set whose defaults apply
    classes: int


class Environment(Stored):
    commit: str | None
    versions: dict[str, str]
    hardware: str
    device: str
    threads: int
    precision: str  # the one used; the one asked for is a setting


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

    @model_validator(mode="after")
    def _only_finished_runs_have_a_score(self) -> Self:
        if (self.status == "finished") != (self.accuracy is not None):
            raise ValueError(f"status {self.status} contradicts accuracy {self.accuracy}")
        return self

    def differences(self, other: "Record") -> list[str]:
        """The fields that differ, apart from timing and the place where each was made."""
        # The name stands for the settings, which a later release may add to.
        incidental = {"train_seconds", "cpu_seconds", "environment", "settings"}
        ours, theirs = (r.model_dump(mode="json", exclude=incidental) for r in (self, other))
        return [field for field in ours if ours[field] != theirs.get(field)]


class Extra(Stored):
    """What one probe saw of one run."""

    format: int
    run: str
    probe: str
    cpu_seconds: float
    data: dict[str, Any]


StoredT = TypeVar("StoredT", bound=Stored)


def read_record(path: Path) -> Record:
    return _read(path, Record)


def read_extra(path: Path) -> Extra:
    return _read(path, Extra)


def write(path: Path, stored: Record | Extra) -> None:
    """One field per line: small, and still readable in a diff."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, separators=(',', ':'), allow_nan=False)}"
        for key, value in stored.model_dump(mode="json").items()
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

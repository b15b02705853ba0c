"""A run to train, with all that another process or machine needs to know of it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from oddl.base.errors import UserError


class Job(BaseModel):
    name: str
    method: str
    benchmark: str
    seed: int
    settings: dict[str, Any]
    record: Path
    extras: dict[str, Path]
    checkpoint: Path
    seconds: float = 0  # estimated
    label: str = ""  # its row and column in a table

    def __str__(self) -> str:
        return f"{self.label or f'{self.method} on {self.benchmark}'}, seed {self.seed}"

    @property
    def files(self) -> list[Path]:
        return [self.record, *self.extras.values()]

    @property
    def is_timed(self) -> bool:
        """Then it must have the machine to itself."""
        return bool(self.settings.get("timed_alone"))


class Export(BaseModel):
    """The file that `oddl export` writes for `oddl train`."""

    jobs: list[Job] = Field(alias="orders")


def read_export(path: Path) -> list[Job]:
    try:
        return Export.model_validate_json(path.read_bytes()).jobs
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise UserError(f"{path} is no list of runs. `oddl export` writes one.") from error

"""Typed settings: coerced once, with unknown keys refused."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from oddl.base.errors import UserError
from oddl.base.names import match_name

Protocol = Literal["cope", "gmed", "cndpm"]


@dataclass(frozen=True)
class AddedLater:
    """Keeps a new setting out of a run's name while its value gives the old behaviour.

    Use as `dropout: Annotated[float, AddedLater(old_behaviour=0.0)] = 0.0`.
    """

    old_behaviour: Any


class BaseSettings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(with_known_keys(values, list(cls.model_fields)))
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            subject = (
                f"setting {first['loc'][0]}={first['input']!r}" if first["loc"] else "settings"
            )
            raise UserError(f"Invalid {subject}: {reason}.") from None

    @classmethod
    def as_stored(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Stored values, and the old behaviour for each setting that came after them."""
        added = {
            key: marker.old_behaviour
            for key, field in cls.model_fields.items()
            for marker in field.metadata
            if isinstance(marker, AddedLater)
        }
        return added | dict(values)

    def naming_values(self) -> dict[str, Any]:
        """The values that enter a run's name."""
        return {
            key: value
            for key, value in self.model_dump(mode="json").items()
            if AddedLater(getattr(self, key)) not in type(self).model_fields[key].metadata
        }

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Command lines and YAML deliver text where a number, a list or None is meant."""
        declared = cls.model_fields[info.field_name or ""].annotation
        options = (declared, *get_args(declared))
        if isinstance(value, bool) and bool not in options and Any not in options:
            raise ValueError("this setting is not a switch")
        if get_origin(declared) is tuple and isinstance(value, str | int):
            return [item for item in str(value).strip("[]() ").split(",") if item.strip()]
        if not isinstance(value, str) or declared is str:
            return value
        if get_origin(declared) is Literal and all(isinstance(o, str) for o in options[1:]):
            return match_name(value, get_args(declared), f"value of {info.field_name}")
        if value.strip().lower() in ("none", "null"):
            return None
        with contextlib.suppress(ValueError):
            return value if str in options else float(value)
        return value


class Settings(BaseSettings):
    """What every learner is told. A method extends this with its own settings."""

    memory: NonNegativeInt = 1000
    """Samples that the learner may hold, in all."""
    lr: PositiveFloat = 0.05
    """Learning rate of the classifier."""
    network: Literal["mlp", "slim-resnet", "resnet"] = "mlp"
    """MLP-400, or ResNet-18 with base width 20 or 64."""
    mlp_init: Annotated[Literal["xavier", "pytorch"], AddedLater("xavier")] = "xavier"
    """The MLP's first weights: Xavier-uniform, or the smaller ones of `nn.Linear`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the classifier. `auto` is bfloat16 for a ResNet on hardware that has it."""
    consolidate_midstream: bool = False
    """Whether evaluations before the stream's end pay for a method's final training."""


class StreamSettings(BaseSettings):
    """How the stream is built and scored. No learner sees these."""

    protocol: Protocol
    """Whose stream and memory sizes apply."""
    dataset: str
    """Where the images come from. A run's name holds their fingerprint instead."""
    batch_size: PositiveInt = 10
    """Samples that arrive together."""
    tasks: PositiveInt
    """Groups that the classes are split into, or permutations."""
    samples_per_task: PositiveInt | None = None
    """At most this many; none means all."""
    fuzzy: Literal["sharp", "ramp", "shuffled", "stages"] = "sharp"
    """How neighbouring tasks mix."""
    pool_seed: Annotated[NonNegativeInt, AddedLater(0)] = 0
    """Which images the tasks and seeds of a permuted stream share."""
    renumber_classes: bool = False
    """Give the classes random numbers and leave the stream as it is."""
    score_on: Literal["test", "validation"] = "test"
    """`validation` holds out a tenth of the training data and never touches the test set."""
    evaluate: Literal["tasks", "end", "batches"] = "tasks"
    """Score after each task, only at the end, or after every batch too."""
    timed_alone: bool = False
    """The workflow gives this run the machine to itself."""


class Execution(BaseSettings):
    """Changes no result, so it is neither in a run's name nor in its record."""

    checkpoint_seconds: PositiveFloat = Field(default=120)
    """Time between checkpoints."""


def with_known_keys(values: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    return {match_name(key, keys, "setting"): value for key, value in values.items()}

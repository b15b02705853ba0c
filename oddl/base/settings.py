"""Typed settings: coerced once, with unknown keys refused."""

import contextlib
import inspect
import re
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

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.names import match_name

Protocol = Literal["cope", "gmed", "cndpm"]
ClassOrder = Literal["ascending", "seeded"] | tuple[NonNegativeInt, ...]
GROUPED_NUMBER = r"\d{1,3}(,\d{3})+"
NETWORKS = ("mlp", "slim-resnet", "resnet", "script-resnet")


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
            # A value that may be a word or a number is told what is wrong with the number.
            problems = [each for each in error.errors() if each["type"] != "literal_error"]
            first = (problems or error.errors())[0]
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
            return split_list(str(value))
        if not isinstance(value, str) or declared is str:
            return value
        words = [word for kind in options if get_origin(kind) is Literal for word in get_args(kind)]
        only_words = get_origin(declared) is Literal
        if value.strip().lower() in ("none", "null") and not only_words:
            return None
        is_word = only_words or (str not in options and value.strip()[:1].isalpha())
        if is_word and words and all(isinstance(word, str) for word in words):
            return match_name(value, words, f"value of {info.field_name}")
        if any(get_origin(option) is tuple for option in options):
            return split_list(value)
        if str not in options and re.fullmatch(GROUPED_NUMBER, value.strip()):
            raise ValueError("write numbers without commas")
        with contextlib.suppress(ValueError):
            return value if str in options else float(value)
        return value


class Settings(BaseSettings):
    """What every learner is told. A method extends this with its own settings."""

    memory: NonNegativeInt = 1000
    """Samples that the learner may hold, in all."""
    lr: PositiveFloat = 0.05
    """Learning rate of the classifier."""
    network: str = "mlp"
    """`mlp`; ResNet-18 as `slim-resnet` or `resnet`; or file.py:function(shape, outputs)."""
    mlp_width: Annotated[PositiveInt, AddedLater(400)] = 400
    """Units in each of the MLP's two hidden layers."""
    mlp_init: Annotated[Literal["xavier", "pytorch"], AddedLater("xavier")] = "xavier"
    """The MLP's first weights: Xavier-uniform, or the smaller ones of `nn.Linear`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the classifier. `auto` is bfloat16 for a ResNet on a GPU that has it, else float32."""
    consolidate_midstream: bool = False
    """Whether evaluations before the stream's end pay for a method's final training."""
    ema: Annotated[float, Field(ge=0, lt=1), AddedLater(0)] = 0
    """Predict with a moving average of the weights that has this decay per step; 0 is off."""

    @field_validator("network")
    @classmethod
    def _known_network(cls, typed: str) -> str:
        if is_own(typed) or cls.redefines("network"):
            return typed
        return match_name(typed, NETWORKS, "value of network")

    @classmethod
    def redefines(cls, key: str) -> bool:
        """A method that declares a common setting again gives it a meaning of its own."""
        below = cls.__mro__[: cls.__mro__.index(Settings)]
        return any(key in inspect.get_annotations(kind) for kind in below)

    def common(self, key: str) -> Any:
        return Settings.model_fields[key].default if self.redefines(key) else getattr(self, key)


class StreamSettings(BaseSettings):
    """How the stream is built and scored. No learner sees these."""

    protocol: Protocol
    """Whose stream and memory sizes apply."""
    dataset: str
    """Where the images come from. A run's name holds their fingerprint instead."""
    batch_size: PositiveInt = 10
    """Samples that arrive together."""
    tasks: PositiveInt
    """Groups that the classes are split into, permutations, or the data's own tasks."""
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
    evaluate: Literal["tasks", "end", "batches"] | PositiveInt = "tasks"
    """Score after each task, only at the end, after every batch, or every so many samples."""
    timed_alone: bool = False
    """The workflow gives this run the machine to itself."""
    stream: Annotated[Literal["tasks", "si-blurry", "gaussian"], AddedLater("tasks")] = "tasks"
    """Disjoint tasks, Si-Blurry's random and overlapping ones, or classes that come and go."""
    class_order: Annotated[ClassOrder | None, AddedLater(None)] = None
    """`ascending`, `seeded`, or a list of class numbers; none means the stream's usual order."""
    own_tasks: Annotated[bool, AddedLater(False)] = False
    """Stream the tasks that the data names, as is the default if it does; false pools them."""
    order: Annotated[Literal["shuffled", "given"], AddedLater("shuffled")] = "shuffled"
    """Shuffle within each task, or stream your data in the order of its file."""
    task_sizes: Annotated[tuple[PositiveInt, ...], AddedLater(())] = ()
    """Samples of each task, for an imbalanced stream."""
    disjoint_percent: Annotated[int, Field(ge=0, le=100), AddedLater(50)] = 50
    """Si-Blurry's N: the classes that stay within one task."""
    blurry_percent: Annotated[int, Field(ge=0, le=100), AddedLater(10)] = 10
    """Si-Blurry's M: the samples of the other classes that are dealt to any task."""
    image_size: Annotated[PositiveInt | None, AddedLater(None)] = None
    """Scale and crop the images to this side; with an encoder, the side that it is given."""
    encoder: Annotated[str | None, AddedLater(None)] = None
    """Frozen features in place of pixels: `patches`, `random`, timm:NAME or file.py:function."""

    @field_validator("encoder")
    @classmethod
    def _known_encoder(cls, typed: str | None) -> str | None:
        return typed and encoder_name(typed)


class Execution(BaseSettings):
    """Changes no result, so it is neither in a run's name nor in its record."""

    checkpoint_seconds: PositiveFloat = Field(default=120)
    """Time between checkpoints."""


def with_known_keys(values: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    return {match_name(key, keys, "setting"): value for key, value in values.items()}


def split_list(text: str) -> list[str]:
    items = [item.strip() for item in text.strip("[]() ").split(",") if item.strip()]
    if padded := [item for item in items[1:] if re.fullmatch(r"0\d\d", item)]:
        raise ValueError(f"a comma separates values, so write numbers without one (,{padded[0]})")
    return items


def encoder_name(typed: str) -> str:
    if is_own(typed) or re.fullmatch(r"timm:.+", typed):
        return typed
    return match_name(typed, ("patches", "random", "timm:NAME", "file.py:function"), "encoder")


def is_pretrained(settings: Mapping[str, Any]) -> bool:
    """A user's encoder counts as pretrained, since nothing shows that it is not."""
    encoder = settings.get("encoder")
    return isinstance(encoder, str) and (is_own(encoder) or encoder.startswith("timm:"))

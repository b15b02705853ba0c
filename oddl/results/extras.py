"""What each probe's data must look like. Anything else counts as a corrupt file."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from oddl.base.errors import CorruptFile
from oddl.results.records import read_extra

if TYPE_CHECKING:
    from PIL.Image import Image

Series = list[float | None]


class Probe(BaseModel):
    name: ClassVar[str]


class Curves(Probe):
    samples: list[int] = Field(min_length=1)

    @model_validator(mode="after")
    def _one_value_per_point(self) -> Self:
        if any(values is not None and len(values) != len(self.samples) for _, values in self):
            raise ValueError("its lists differ in length")
        return self


class Risk(Curves):
    name = "risk"
    memory: Series
    seen: Series
    test: Series


class Bound(Curves):
    name = "bound"
    risk: Series
    source_risk: Series
    discrepancy: Series
    eta: Series
    finite_sample: Series
    selection_bound: Series | None = None


class Diversity(Probe):
    name = "diversity"
    matrix: list[list[float]] = Field(min_length=1)

    @model_validator(mode="after")
    def _square(self) -> Self:
        if any(len(row) != len(self.matrix) for row in self.matrix):
            raise ValueError("its matrix is not square")
        return self


class Images(Probe):
    name = "images"
    samples: str
    originals: str
    reconstructions: str
    chosen: list[int] = Field(min_length=1)
    tile: tuple[PositiveInt, PositiveInt]

    @model_validator(mode="after")
    def _made_of_tiles(self) -> Self:
        height, width = self.tile
        row = (width * len(self.chosen), height)
        if decode(self.samples).height % height or any(
            decode(text).size != row for text in (self.originals, self.reconstructions)
        ):
            raise ValueError("its images do not match the size of a tile")
        return self


class RouterScores(BaseModel):
    routed: float  # per cent of images sent to a component that knows their class
    per_image: float
    per_task: float


class Routers(Probe):
    name = "routers"
    routers: dict[str, RouterScores] = Field(min_length=1)


class Gap(Probe):
    """Accuracies in per cent, each with the classes' probabilities summed over components."""

    name = "gap"
    summed: float
    class_router: float
    oracle: float


PROBES: dict[str, type[Probe]] = {
    kind.name: kind for kind in (Risk, Bound, Diversity, Images, Routers, Gap)
}


def read_probe(path: Path, probe: str, run: str | None = None) -> Probe:
    extra = read_extra(path)
    if run and (extra.run, extra.probe) != (run, probe):
        raise CorruptFile(f"{path} holds the {extra.probe} of another run, {extra.run}.")
    try:
        return PROBES.get(probe, Probe).model_validate(extra.data)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, ["data", *first["loc"]]))
        raise CorruptFile(f"{path} is corrupt ({field}: {first['msg']}).") from error


def decode(text: str) -> "Image":
    from PIL import Image

    try:
        return Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]).convert("RGB")
    except (OSError, SyntaxError) as error:
        raise ValueError("it holds an unreadable image") from error

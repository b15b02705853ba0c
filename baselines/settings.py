"""Settings that several baselines share."""

from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt

from oddl.base.settings import Settings

from .reservoir import Replay


class IteratedSettings(Settings):
    iterations: PositiveInt = 1
    """Steps per incoming batch."""


class RehearsalSettings(IteratedSettings):
    replay_batch: PositiveInt = 10
    """Stored samples in each draw."""


class ContrastiveSettings(RehearsalSettings):
    lr: PositiveFloat = 0.1
    """SGD's learning rate."""
    temperature: PositiveFloat = 0.1
    """τ: divides every similarity in the loss."""
    view: Literal["photograph", "crop", "same"] = "photograph"
    """The second view: cropped, flipped and recoloured; only cropped; or the image itself."""


def view_defaults(data: str) -> dict[str, Any]:
    return {"view": {"mnist": "crop", "permuted-mnist": "same"}.get(data, "photograph")}


def optimiser_defaults(data: str, **published: tuple[float, int]) -> dict[str, Any]:
    """`lr` and `iterations`: as `published` for this data, else those of plain replay."""
    replay = Replay.defaults(data, "gmed" if data == "miniimagenet" else "cope")
    lr, iterations = published.get(data, (replay["lr"], replay["iterations"]))
    return {"lr": lr, "iterations": iterations}

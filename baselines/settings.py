"""Settings that several baselines share."""

from typing import Any

from pydantic import PositiveInt

from oddl.base.settings import Settings

from .reservoir import Replay


class IteratedSettings(Settings):
    iterations: PositiveInt = 1
    """Steps per incoming batch."""


class RehearsalSettings(IteratedSettings):
    replay_batch: PositiveInt = 10
    """Stored samples in each draw."""


def optimiser_defaults(data: str, **published: tuple[float, int]) -> dict[str, Any]:
    """`lr` and `iterations`: as `published` for this data, else those of plain replay."""
    replay = Replay.defaults(data, "gmed" if data == "miniimagenet" else "cope")
    lr, iterations = published.get(data, (replay["lr"], replay["iterations"]))
    return {"lr": lr, "iterations": iterations}

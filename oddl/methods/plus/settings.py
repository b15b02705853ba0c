"""The settings of oddl-plus, chosen on validation data."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from oddl.base.settings import Settings

SMALLEST_MEMORY = 5


class PlusSettings(Settings):
    features: Literal["patches", "random"] = "patches"
    """`random` suits pixels with no spatial order. Features from an `encoder` are used as given."""
    filters: PositiveInt = 128
    """Whitened patches. Each makes two features in each cell, and so many random ones."""
    patch_sides: tuple[PositiveInt, ...] = Field(default=(3,), min_length=1)
    """Their height and width. Several sides share the filters."""
    grid: PositiveInt = 3
    """Cells along each side of the image."""
    flip: bool = False
    """Average the features of an image and of its mirror."""
    shrinkage: PositiveFloat = 0.01
    """Added to the covariance's diagonal, as a share of its mean."""
    threshold: float | None = Field(default=0.15, gt=0, le=1)
    """λ: the discrepancy that adds a component; none never adds one."""
    window: PositiveInt = 400
    """The newest samples, which are compared with the component, if the memory allows so many."""
    check_every: PositiveInt = 100
    """Arriving samples between two comparisons."""

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        if self.memory < SMALLEST_MEMORY:
            raise ValueError(
                f"oddl-plus needs a memory of {SMALLEST_MEMORY} or more to fit its features"
            )
        return self


def defaults(data: str) -> dict[str, Any]:
    by_data: dict[str, dict[str, Any]] = {
        "mnist": {"patch_sides": (5,)},
        "permuted-mnist": {"features": "random"},
    }
    photographs = {"flip": True, "shrinkage": 0.001}
    return {"consolidate_midstream": True} | by_data.get(data, photographs)


PRESETS: dict[str, dict[str, Any]] = {
    "large": {"filters": 384, "patch_sides": (3, 5), "shrinkage": 0.01},
    "quick": {"filters": 32},
    "tiny": {"filters": 4, "grid": 2},
}

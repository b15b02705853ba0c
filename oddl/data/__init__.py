"""Built-in and users' data sets, as uint8 tensors in one canonical order."""

from oddl.data.builtin import BUILT_IN
from oddl.data.dataset import Dataset, Split
from oddl.data.files import FILE_SUFFIXES
from oddl.data.published import is_torchvision
from oddl.data.sources import (
    DATASETS,
    can_download,
    dataset_fingerprint,
    how_to_get,
    is_at_hand,
    is_present,
    load_dataset,
    location,
    may_hold_photos,
)

__all__ = [
    "BUILT_IN",
    "DATASETS",
    "FILE_SUFFIXES",
    "Dataset",
    "Split",
    "can_download",
    "dataset_fingerprint",
    "how_to_get",
    "is_at_hand",
    "is_present",
    "is_torchvision",
    "load_dataset",
    "location",
    "may_hold_photos",
]

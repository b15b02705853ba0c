"""Built-in and users' data sets, as uint8 tensors in one canonical order."""

from oddl.data.builtin import BUILT_IN
from oddl.data.dataset import Dataset, Split
from oddl.data.sources import (
    DATASETS,
    can_download,
    dataset_fingerprint,
    how_to_get,
    is_own_folder,
    is_present,
    load_dataset,
    location,
)

__all__ = [
    "BUILT_IN",
    "DATASETS",
    "Dataset",
    "Split",
    "can_download",
    "dataset_fingerprint",
    "how_to_get",
    "is_own_folder",
    "is_present",
    "load_dataset",
    "location",
]

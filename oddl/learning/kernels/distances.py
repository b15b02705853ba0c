"""Euclidean distances that are the same on every processor."""

import torch
from torch import Tensor


def distances(rows: Tensor, others: Tensor) -> Tensor:
    """The default route of `cdist` ends in MKL's square root, which is not."""
    return torch.cdist(rows, others, compute_mode="donot_use_mm_for_euclid_dist")

"""Gaussians that share one covariance, fitted from sums over a stream."""

import torch
from torch import Tensor

BAND = 512  # rows of the matrix that are computed at once


def add_products(products: Tensor, z: Tensor) -> None:
    """Add zᵀz, up to the diagonal."""
    for start in range(0, z.shape[1], BAND):
        end = start + BAND
        products[start:end, :end].addmm_(z[:, start:end].T, z[:, :end])


def to_covariance(products: Tensor, sums: Tensor, counts: Tensor) -> Tensor:
    """Turn `products`, in place, into the covariance within the groups. Returns their means."""
    for start in range(BAND, len(products), BAND):
        products[:start, start : start + BAND] = products[start : start + BAND, :start].T
    means = sums / counts.clamp(min=1)[:, None]
    products.addmm_(sums.T, means, alpha=-1).div_(counts.sum().clamp(min=1))
    return means


def discriminants(covariance: Tensor, means: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and biases that give each group's log-likelihood, less a term that all share.

    It solves within `covariance`, to need no second matrix of that size.
    """
    lower = torch.linalg.cholesky(covariance.T, out=covariance.T)
    halfway = torch.linalg.solve_triangular(lower, means.T, upper=False)
    weights = torch.linalg.solve_triangular(lower.T, halfway, upper=True)
    return weights, -(means.T * weights).sum(dim=0) / 2

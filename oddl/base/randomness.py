"""One generator per purpose, so that drawing from one never shifts another."""

import contextlib
import hashlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch


def derive_seed(seed: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}/{purpose}".encode()).digest()[:4])


def generator_for(seed: int, purpose: str) -> torch.Generator:
    """Always on the CPU, so that a seed means the same draws on every device."""
    return torch.Generator().manual_seed(derive_seed(seed, purpose))


# The suite's own methods never use the global generators; a user's method may (dropout does).


def global_state() -> dict[str, Any]:
    numpy_state: Any = np.random.get_state(legacy=True)
    return {
        "python": random.getstate(),
        "numpy": (numpy_state[0], numpy_state[1].tolist(), *numpy_state[2:]),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
    }


def set_global_state(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if state["cuda"] is not None and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(state["cuda"])


@contextlib.contextmanager
def borrowed_globals(seed: int | None = None) -> Iterator[None]:
    """Whatever the block draws from the global generators is undone afterwards."""
    before = global_state()
    if seed is not None:
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
    try:
        yield
    finally:
        set_global_state(before)

"""Which oddl this is."""

import functools
import subprocess
from importlib import metadata
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def version() -> str:
    return next((found.version for found in metadata.distributions(name="oddl")), "not installed")


@functools.cache
def commit() -> str | None:
    """None outside a checkout."""
    if not (SOURCE / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", SOURCE, *arguments], text=True).strip()

    try:
        edited = git("status", "--porcelain", "--", "oddl", "baselines")
        return git("rev-parse", "--short=12", "HEAD") + ("-dirty" if edited else "")
    except (OSError, subprocess.CalledProcessError):
        return None

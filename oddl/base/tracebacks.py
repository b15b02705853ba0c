"""The part of an error's traceback that runs through a user's own files."""

import traceback
from pathlib import Path

from oddl.base.reads import is_installed

OWN_PREFIX = "oddl_own_"  # of the packages that hold a user's modules


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Those of the modules that they named, and of whichever of their files these call."""
    frames = traceback.extract_tb(error.__traceback__)
    for start, (frame, _) in enumerate(traceback.walk_tb(error.__traceback__)):
        if frame.f_globals.get("__name__", "").startswith(OWN_PREFIX):
            return [each for each in frames[start:] if _is_users(Path(each.filename))]
    return []


def causes(error: BaseException) -> list[BaseException]:
    """The error and those that it was raised from, the earliest first."""
    chain = [error]
    while (cause := chain[0].__cause__) and cause not in chain:
        chain.insert(0, cause)
    return chain


def _is_users(file: Path) -> bool:
    return file.is_file() and not is_installed(file)

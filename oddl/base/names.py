"""Matching the names that users type against the valid ones."""

import difflib
import re
from collections.abc import Iterable

from oddl.base.errors import UserError


def match_name(typed: str, valid: Iterable[str], kind: str) -> str:
    """The valid name that `typed` means, ignoring case and separators."""
    valid = list(valid)
    if typed in valid:
        return typed
    by_key = {_key(name): name for name in valid}
    if _key(typed) in by_key:
        return by_key[_key(typed)]
    nearest = difflib.get_close_matches(_key(typed), by_key, n=1, cutoff=0.5)
    if nearest:
        raise UserError(f"Unknown {kind} {typed!r}. Did you mean {by_key[nearest[0]]!r}?")
    raise UserError(f"Unknown {kind} {typed!r}. Choose from: {', '.join(by_key.values())}.")


def _key(name: str) -> str:
    return re.sub(r"[-_\s]", "", str(name).casefold())

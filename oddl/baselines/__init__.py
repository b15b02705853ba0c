"""The repository's baselines/ folder, under a name that no file of a user's can take."""

from pathlib import Path

_here = Path(__file__).resolve().parent
_in_wheel, _in_checkout = _here / "packaged", _here.parents[1] / "baselines"
__path__ = [str(_in_wheel if _in_wheel.is_dir() else _in_checkout)]

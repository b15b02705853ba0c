"""torchvision's classification sets, named as `torchvision:NAME` or `torchvision:NAME:KIND`."""

import contextlib
import functools
import inspect
import sys
from pathlib import Path
from typing import Any

from oddl.base.errors import UserError
from oddl.base.locks import locked
from oddl.base.names import match_name
from oddl.base.randomness import borrowed_globals
from oddl.base.reads import noting_reads
from oddl.data.dataset import Copy, Dataset
from oddl.data.disk import reading
from oddl.data.pytorch import read_datasets

PREFIX = "torchvision:"

_FLAG = {"train": (True, False)}
_TEST, _VAL = {"split": ("train", "test")}, {"split": ("train", "val")}
_WITH_VAL = {"split": ("trainval", "test")}
# The argument that chooses a part, with its values for training and testing.
_SMALL: dict[str, dict[str, tuple[Any, Any]]] = {
    **dict.fromkeys(("CIFAR10", "CIFAR100", "EMNIST", "FashionMNIST", "KMNIST", "MNIST"), _FLAG),
    **dict.fromkeys(("QMNIST", "USPS"), _FLAG),
    **dict.fromkeys(("FER2013", "PCAM", "STL10", "SVHN"), _TEST),
    **{name: {} for name in ("EuroSAT", "Omniglot", "SEMEION")},
}
_PHOTOS: dict[str, dict[str, tuple[Any, Any]]] = {
    **dict.fromkeys(("Country211", "DTD", "Flowers102", "Food101", "GTSRB"), _TEST),
    **dict.fromkeys(("RenderedSST2", "StanfordCars"), _TEST),
    **dict.fromkeys(("CLEVRClassification", "ImageNet", "Imagenette"), _VAL),
    **dict.fromkeys(("FGVCAircraft", "OxfordIIITPet"), _WITH_VAL),
    **{name: {} for name in ("Caltech101", "Caltech256", "SUN397")},
    "Places365": {"split": ("train-standard", "val")},
    "FakeData": {},
}
_WITHOUT_DOWNLOAD = ("FER2013", "ImageNet", "StanfordCars")
_EMNIST_KINDS = ("balanced", "byclass", "bymerge", "digits", "letters", "mnist")


def is_torchvision(source: str) -> bool:
    return source.lower().startswith(PREFIX)


def has_photos(source: str) -> bool:
    return _parsed(source)[0] in _PHOTOS


def find(source: str, root: Path) -> list[Copy]:
    with contextlib.suppress(FileNotFoundError):
        return [_copy(*_parsed(source), root)]
    return []


def download(source: str, root: Path) -> None:
    name, kind = _parsed(source)
    if name in _WITHOUT_DOWNLOAD:
        raise UserError("torchvision cannot download it.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with locked(root / f".{name}.lock"), contextlib.redirect_stdout(sys.stderr):
            _opened(name, kind, root, download=True)
    except Exception as error:
        raise UserError(f"torchvision could not download it: {error}.") from error


def _parsed(source: str) -> tuple[str, str | None]:
    typed, _, kind = source[len(PREFIX) :].partition(":")
    name = match_name(typed, sorted(_SMALL | _PHOTOS), "classification set of torchvision")
    if name == "EMNIST":
        if not kind:
            raise UserError(f"Add :KIND to {source}, one of: {', '.join(_EMNIST_KINDS)}.")
        return name, match_name(kind, _EMNIST_KINDS, "kind of EMNIST")
    if kind:
        raise UserError(f"{PREFIX}{name} takes no {kind!r}. For its options, use file.py:function.")
    return name, None


@functools.cache
def _copy(name: str, kind: str | None, root: Path) -> Copy:
    """Only torchvision knows where a set's files lie, so this watches which it opens."""
    import torchvision

    opened: set[Path] = set()
    with reading(f"{PREFIX}{name} in {root}"), noting_reads(opened, root), borrowed_globals(0):
        try:
            for part in _opened(name, kind, root):
                part[0]
            is_absent = False
        except (RuntimeError, OSError) as error:  # they are absent, or fail their checksum
            if "install" in str(error):
                raise UserError(f"{PREFIX}{name}: {error}") from error
            is_absent = True
    if is_absent:
        raise FileNotFoundError(name)
    inside = {root / f.relative_to(root).parts[0] for f in opened if f.is_relative_to(root)}
    first, *others = sorted(inside) or [Path(torchvision.__file__)]

    def read(_: Path, side: int | None = None) -> Dataset:
        with reading(f"{PREFIX}{name} in {root}"), borrowed_globals(0):
            return read_datasets(Path(PREFIX + name), _opened(name, kind, root), side)

    return Copy(first, read, is_slow=bool(inside), resizes=True, more_files=lambda _: others)


def _opened(name: str, kind: str | None, root: Path, **options: Any) -> list[Any]:
    import torchvision
    from PIL import Image

    make = getattr(torchvision.datasets, name)
    if "root" in inspect.signature(make).parameters:
        options["root"] = str(root)
    if kind:  # EMNIST's images are stored transposed, and torchvision leaves them so
        options |= {"split": kind, "transform": lambda x: x.transpose(Image.Transpose.TRANSPOSE)}
    arguments = (_SMALL | _PHOTOS)[name].items()
    parts = [{key: value} for key, values in arguments for value in values] or [{}]
    return [make(**options, **part) for part in parts]

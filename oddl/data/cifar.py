"""Reading CIFAR's official archives, in the Python or the binary version, packed or not."""

import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled, Split, canonical_split
from oddl.data.disk import is_there, reading
from oddl.data.limits import check_size
from oddl.data.pickles import read_pickle

_PIXELS = 3 * 32 * 32
_CIFAR10_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck"
_CIFAR100_CLASSES = """
    apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle bowl boy bridge bus
    butterfly camel can castle caterpillar cattle chair chimpanzee clock cloud cockroach couch
    crab crocodile cup dinosaur dolphin elephant flatfish forest fox girl hamster house kangaroo
    keyboard lamp lawn_mower leopard lion lizard lobster man maple_tree motorcycle mountain
    mouse mushroom oak_tree orange orchid otter palm_tree pear pickup_truck pine_tree plain
    plate poppy porcupine possum rabbit raccoon ray road rocket rose sea seal shark shrew skunk
    skyscraper snail snake spider squirrel streetcar sunflower sweet_pepper table tank telephone
    television tiger tractor train trout tulip turtle wardrobe whale willow_tree wolf woman worm
"""


@dataclass(frozen=True)
class Cifar:
    """The names inside the archives of one of the two data sets."""

    classes: tuple[str, ...]
    train_batches: tuple[str, ...]
    test_batch: str
    label_key: str
    label_bytes: int  # before each image of the binary version; the last is the label

    @property
    def batches(self) -> tuple[str, ...]:
        return (*self.train_batches, self.test_batch)

    def is_unpacked_in(self, folder: Path) -> bool:
        return len(list(self._unpacked_files(folder))) == len(self.batches)

    def read_unpacked(self, folder: Path) -> Dataset:
        batches = {}
        for path in self._unpacked_files(folder):
            with reading(path), path.open("rb") as file:
                check_size(path, size=path.stat().st_size)
                batches[path.stem] = self._read_batch(file, str(path))
        return self._join(folder, batches)

    def read_archive(self, path: Path) -> Dataset:
        """Nothing is extracted, so the folder may be read-only and members' paths are harmless."""
        batches = {}
        size = 0
        with reading(path), tarfile.open(path) as archive:
            for member in archive:
                size += member.size
                check_size(path, size=size)
                name = PurePosixPath(member.name).name.removesuffix(".bin")
                if name in self.batches and (file := archive.extractfile(member)):
                    batches[name] = self._read_batch(file, f"{path}/{member.name}")
        return self._join(path, batches)

    def _unpacked_files(self, folder: Path) -> Iterator[Path]:
        for name in self.batches:
            yield from [f for f in (folder / name, folder / f"{name}.bin") if is_there(f)][:1]

    def _read_batch(self, file: IO[bytes], name: str) -> Labelled:
        with reading(name):
            if name.endswith(".bin"):
                rows = np.frombuffer(file.read(), np.uint8).reshape(-1, self.label_bytes + _PIXELS)
                pixels, labels = rows[:, self.label_bytes :], rows[:, self.label_bytes - 1]
            else:
                content = read_pickle(file, name)
                pixels, labels = content["data"], np.array(content[self.label_key], np.int64)
            if pixels.dtype != np.uint8 or pixels.shape != (*labels.shape, _PIXELS):
                raise ValueError("it does not hold one 32×32 colour image per label")
            if labels.ndim != 1 or labels.min() < 0 or labels.max() >= len(self.classes):
                raise ValueError("its labels are out of range")
        return Labelled(pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels)

    def _join(self, path: Path, batches: dict[str, Labelled]) -> Dataset:
        if missing := [name for name in self.batches if name not in batches]:
            raise UserError(f"{path} is incomplete: it lacks {', '.join(missing)}.")

        def joined(*names: str) -> Split:
            # Popped, so that each batch is freed before the sorted copy is made.
            columns = zip(*(batches.pop(name)[:2] for name in names), strict=True)
            data = Labelled(*map(np.concatenate, columns))
            del columns
            return canonical_split(data)

        train, test = joined(*self.train_batches), joined(self.test_batch)
        return Dataset(path.name, train, test, self.classes)


CIFAR10 = Cifar(
    classes=tuple(_CIFAR10_CLASSES.split()),
    train_batches=tuple(f"data_batch_{number}" for number in range(1, 6)),
    test_batch="test_batch",
    label_key="labels",
    label_bytes=1,
)
CIFAR100 = Cifar(
    classes=tuple(_CIFAR100_CLASSES.split()),
    train_batches=("train",),
    test_batch="test",
    label_key="fine_labels",
    label_bytes=2,
)

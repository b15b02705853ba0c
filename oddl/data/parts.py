"""Telling from its name whether a file, folder or cell stands for training or test images."""

import re
from collections.abc import Sequence
from pathlib import Path

from oddl.base.errors import UserError

WORDS = {
    "train": {"train", "training", "trainset", "trainingset", "trainval"},
    "test": {"test", "testing", "testset"},
    "val": {"val", "valid", "validation", "valset", "eval", "evaluation", "dev", "holdout"},
}
TEST_PARTS = ("test", "val")  # in order of preference


def words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def part_in(name: str) -> str | None:
    """`train`, `test` or `val`, if the name says one of them and no other."""
    found = set(words(name.replace("t10k", "test")))
    parts = [part for part, spellings in WORDS.items() if spellings & found]
    return parts[0] if len(parts) == 1 else None


def companions(file: Path, others: Sequence[Path]) -> list[Path]:
    """The file, and those whose names differ from it only in their part."""
    if not part_in(file.name):
        return [file]
    parts = (other for other in others if part_in(other.name) not in (None, part_in(file.name)))
    return [file, *(other for other in parts if _rest(other) == _rest(file))]


def choose_files(where: Path, parts: dict[Path, str | None]) -> tuple[list[Path], list[str]]:
    """The training file, then the test file if there is one, and notes on the choice."""

    def of(part: str | None) -> list[Path]:
        return [file for file in parts if parts[file] == part]

    trains, tests = of("train") or of(None), next(filter(None, map(of, TEST_PARTS)), [])
    if not trains:
        raise UserError(f"{where} has test images, in {tests[0].name}, but none to train on.")
    for rivals in (trains, tests):
        if len(rivals) > 1:
            raise UserError(
                f"{where} has several files that could be meant: {_names(rivals)}. "
                "Give the path of the training file in place of the folder."
            )
    notes = [f"{file.name} used as the test set" for file in tests if parts[file] != "test"]
    unused = [file for file in parts if file not in trains + tests]
    return trains + tests, notes + ([f"not used: {_names(unused)}"] if unused else [])


def _rest(file: Path) -> list[str]:
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", file.name.removesuffix(".gz")).lower()
    pieces = re.findall("[a-z]+|[0-9]+", name.replace("t10k", "test"))
    return [piece for piece in pieces if not part_in(piece)]


def _names(files: Sequence[Path]) -> str:
    return ", ".join(file.name for file in files[:10])

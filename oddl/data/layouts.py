"""Which folders of a user's data set are its training and its test images."""

import os
import re
import unicodedata
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.disk import files_under, subfolders

LAYOUT = "Arrange the images as train/CLASS/… and test/CLASS/…, or as CLASS/… alone."
UNCLEAR = f"They could be domains, tasks or splits as well as classes. {LAYOUT}"
_DOMAIN_WORDS = {"domain", "task"}
_TRAIN_WORDS = {"train", "training", "trainset", "trainingset", "trainval"}
_TEST_WORDS = (  # in order of preference
    {"test", "testing", "testset"},
    {"val", "valid", "validation", "valset", "eval", "evaluation", "dev", "holdout"},
)


def find_parts(root: Path) -> tuple[list[Path], list[str]]:
    """The training folder, then the test folder if there is one, and notes on the choice."""
    inside = subfolders(root)
    tests = [folder for words in _TEST_WORDS for folder in inside if words & _words(folder)]
    trains = [folder for folder in inside if _TRAIN_WORDS & _words(folder)]
    only_splits = set(inside) == {*trains, *tests}
    # "train" can also be a class, as in CIFAR-100; it then holds images and no folders.
    trains = [folder for folder in trains if only_splits or subfolders(folder)]
    if len(trains) > 1:
        raise UserError(f"{root} has several training folders: {_names(trains)}. Keep one.")
    if trains:
        return _train_and_test(trains[0], [test for test in tests if test != trains[0]], inside)
    if labelled := [test for test in tests if subfolders(test)]:
        raise UserError(f"{root} has {labelled[0].name}/ but no classes under train/. {LAYOUT}")
    if len(inside) == 1 and not inside[0].is_symlink() and subfolders(inside[0]):
        return find_parts(inside[0])  # the wrapper that unpacking an archive leaves
    if doubt := _sign_of_domains(inside):
        raise UserError(f"In {root}, {doubt}. {UNCLEAR}")
    return [root], []


def pool_domains(parts: list[Path]) -> tuple[list[list[Path]], list[str]]:
    """For each part the folders that hold its class folders: itself, or its domains.

    DOMAIN/CLASS and CLASS/SUBFOLDER look alike, so only a part with plain classes can decide.
    """
    plain = [_image_folders(part) for part in parts if _has_plain_classes(part)]
    parents, notes = [], []
    for part in parts:
        doubt = None if _has_plain_classes(part) else _sign_of_domains(subfolders(part))
        if doubt and not plain:
            raise UserError(f"In {part}, {doubt}. {UNCLEAR}")
        if doubt and not plain[0] & _image_folders(part):
            domains = [domain for domain in subfolders(part) if _image_folders(domain)]
            parents.append(list(map(_unwrapped, domains)))
            notes.append(f"domains in {name_of(part)}/ pooled: {_names(domains)}")
        else:
            parents.append([part])
    return parents, notes


def name_of(folder: Path) -> str:
    """A folder's name as valid Unicode, the same on macOS as on Linux."""
    return unicodedata.normalize("NFC", os.fsencode(folder.name).decode(errors="backslashreplace"))


def _train_and_test(
    train: Path, tests: list[Path], inside: list[Path]
) -> tuple[list[Path], list[str]]:
    classes = _classes(_unwrapped(train))
    with_folders = [test for test in tests if _classes(_unwrapped(test))]
    # Competitions leave test/ unlabelled: flat, or with one folder such as images/.
    labelled = [test for test in with_folders if classes & _classes(_unwrapped(test))]
    labelled += [test for test in with_folders if len(_classes(_unwrapped(test))) > 1]
    chosen = [train, *labelled[:1]]
    notes = [
        f"{name_of(test)}/ used as the test set"
        for test in labelled[:1]
        if not _TEST_WORDS[0] & _words(test)
    ]
    for folder in inside:
        if folder not in chosen:
            why = ", having no class folders" if folder in tests and folder not in labelled else ""
            notes.append(f"{name_of(folder)}/ not used{why}")
    return list(map(_unwrapped, chosen)), notes


def _sign_of_domains(folders: list[Path]) -> str | None:
    """Why the classes may be a level further down: the names there repeat, or these say so."""
    seen: dict[frozenset[str], Path] = {}
    for folder in folders:
        names = frozenset(_image_folders(_unwrapped(folder)))
        for earlier_names, earlier in seen.items():
            if len(shared := names & earlier_names) > 1:
                return f"{_names([earlier, folder])} both hold folders such as {min(shared)}/"
            if len(names) > 1 and _DOMAIN_WORDS & _words(earlier) & _words(folder):
                return f"{_names([earlier, folder])} hold folders such as {min(names)}/"
        if len(names) > 1:
            seen[names] = folder
    return None


def _has_plain_classes(part: Path) -> bool:
    """Whether images lie directly in each of its folders that has any."""
    from oddl.data.images import is_image  # needs Pillow

    def is_plain(folder: Path) -> bool:
        images = list(filter(is_image, files_under(folder)))
        return not images or any(image.parent == folder for image in images)

    return all(map(is_plain, subfolders(part)))


def _image_folders(folder: Path) -> set[str]:
    from oddl.data.images import is_image

    return {name_of(each) for each in subfolders(folder) if any(map(is_image, files_under(each)))}


def _unwrapped(folder: Path) -> Path:
    """seg_train/seg_train/CLASS and train/images/CLASS stand for train/CLASS."""
    inside = subfolders(folder)
    is_wrapper = len(inside) == 1 and not inside[0].is_symlink() and len(subfolders(inside[0])) > 1
    return inside[0] if is_wrapper else folder


def _classes(folder: Path) -> set[str]:
    return {name_of(inner) for inner in subfolders(folder) if any(files_under(inner))}


def _words(folder: Path) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", folder.name).lower()))


def _names(folders: list[Path]) -> str:
    return " and ".join(f"{name_of(folder)}/" for folder in folders)

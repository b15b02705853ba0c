"""Which folders of a user's data set are its training and its test images."""

import os
import unicodedata
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.disk import files_under, subfolders
from oddl.data.images import is_image
from oddl.data.parts import TEST_PARTS, WORDS, words

LAYOUT = (
    "Arrange the images as train/CLASS/… and test/CLASS/…, or as CLASS/… alone, "
    "or list them in a CSV with the columns path and label."
)
_DOMAIN_WORDS = {"domain", "task"}

Part = list[tuple[str, Path]]  # the folders that hold class folders, each with its task or ""


def find_layout(root: Path) -> tuple[list[Part], list[str]]:
    """The training part, then the test part if there is one, and notes on the choice."""
    inside = subfolders(root)
    if len(inside) > 1 and all(map(_holds_a_split, inside)):  # DOMAIN/train/CLASS
        found = {name_of(domain): find_parts(domain) for domain in inside}
        parts = [[(task, pair[side]) for task, (pair, _) in found.items()] for side in (0, 1)]
        return parts, [f"{task}/{note}" for task, (_, notes) in found.items() for note in notes]
    folders, notes = find_parts(root)
    return with_domains(folders), notes


def has_own_split(root: Path) -> bool:
    """Whether its training and its test images both lie in class folders."""
    try:
        folders, _ = find_parts(root)
    except UserError:
        return False
    return len(folders) == 2 and len(_classes(folders[0])) > 1


def find_parts(root: Path) -> tuple[list[Path], list[str]]:
    """The training folder, then the test folder if there is one, and notes on the choice."""
    inside = subfolders(root)
    tests = [folder for part in TEST_PARTS for folder in inside if WORDS[part] & _words(folder)]
    trains = [folder for folder in inside if WORDS["train"] & _words(folder)]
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
        raise UserError(
            f"In {root}, {doubt}. They could be domains, splits or classes. "
            f"If they are domains, move them into a folder train/. Otherwise: {LAYOUT}"
        )
    return [root], []


def with_domains(folders: list[Path]) -> list[Part]:
    """Each folder as it is, or its domains.

    DOMAIN/CLASS and CLASS/SUBFOLDER look alike, so a part with plain classes has the last word.
    """
    plain = [_image_folders(folder) for folder in folders if _has_plain_classes(folder)]
    signs = [not _has_plain_classes(f) and _sign_of_domains(subfolders(f)) for f in folders]
    parts = []
    for folder, sign in zip(folders, signs, strict=True):
        if (sign and not plain[0] & _image_folders(folder)) if plain else any(signs):
            domains = filter(_image_folders, subfolders(folder))
            parts.append([(name_of(domain), _unwrapped(domain)) for domain in domains])
        else:
            parts.append([("", folder)])
    return parts


def name_of(folder: Path) -> str:
    """A folder's name as valid Unicode, the same on macOS as on Linux."""
    return unicodedata.normalize("NFC", os.fsencode(folder.name).decode(errors="backslashreplace"))


def _holds_a_split(folder: Path) -> bool:
    return any(WORDS["train"] & _words(each) for each in subfolders(folder)) and has_own_split(
        folder
    )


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
        if not WORDS["test"] & _words(test)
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

    def is_plain(folder: Path) -> bool:
        images = list(filter(is_image, files_under(folder)))
        return not images or any(image.parent == folder for image in images)

    return all(map(is_plain, subfolders(part)))


def _image_folders(folder: Path) -> set[str]:
    return {name_of(each) for each in subfolders(folder) if any(map(is_image, files_under(each)))}


def _unwrapped(folder: Path) -> Path:
    """seg_train/seg_train/CLASS and train/images/CLASS stand for train/CLASS."""
    inside = subfolders(folder)
    is_wrapper = len(inside) == 1 and not inside[0].is_symlink() and len(subfolders(inside[0])) > 1
    return inside[0] if is_wrapper else folder


def _classes(folder: Path) -> set[str]:
    return {name_of(inner) for inner in subfolders(folder) if any(files_under(inner))}


def _words(folder: Path) -> set[str]:
    return set(words(folder.name))


def _names(folders: list[Path]) -> str:
    return " and ".join(f"{name_of(folder)}/" for folder in folders)

import pytest

from oddl.data import dataset_fingerprint, images, load_dataset, named_arrays, sources
from tests.data import copies
from tests.data.copies import age, assert_holds, write, write_all

CLEAN = copies.make_arrays()
OTHER = copies.make_arrays(seed=1)


def start_new_process():
    sources._read_cached.cache_clear()


def save(root, kind, arrays, aged=True):
    if kind == "npz":
        path = write(root / "own.npz", copies.npz_bytes(arrays))
    else:
        for old in root.rglob("*.png"):
            old.unlink()
        path = write_all(root, copies.folder_files(arrays, folders=("train", "val")))
    if aged:
        age(root)
    return str(path)


def forbid_reading(monkeypatch):
    for module in (images, named_arrays):
        monkeypatch.setattr(module, "number_classes", lambda *_: pytest.fail("read again"))


def test_a_folder_is_decoded_once(root, monkeypatch):
    source = save(root, "folder", CLEAN)
    first = load_dataset(source)
    assert load_dataset(source) is first
    start_new_process()
    forbid_reading(monkeypatch)
    again = load_dataset(source)
    assert_holds(again, CLEAN)
    assert (again.name, again.classes, again.notes) == (first.name, first.classes, first.notes)


@pytest.mark.parametrize("kind", ["npz", "folder"])
def test_a_fingerprint_is_computed_once(root, monkeypatch, kind):
    source = save(root, kind, CLEAN)
    assert dataset_fingerprint(source) == copies.fingerprint(CLEAN)
    start_new_process()
    forbid_reading(monkeypatch)
    assert dataset_fingerprint(source) == copies.fingerprint(CLEAN)


@pytest.mark.parametrize("kind", ["npz", "folder"])
@pytest.mark.parametrize("aged", [False, True])
def test_changed_files_are_never_served_stale(root, tmp_path, kind, aged):
    """The .npz keeps its name and size and, when aged, its modification time."""
    for arrays in (CLEAN, OTHER):
        source = save(root, kind, arrays, aged)
        assert dataset_fingerprint(source) == copies.fingerprint(arrays)
        assert_holds(load_dataset(source), arrays)
    assert len(list((tmp_path / "cache").rglob("*.npz"))) == aged


def test_moving_an_image_to_another_class_is_noticed(root):
    source = save(root, "folder", CLEAN)
    load_dataset(source)
    min((root / "train/a").iterdir()).rename(root / "train/b/moved.png")
    assert load_dataset(source).train.y.bincount().tolist() == [4, 6, 5]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: content[:3000] + bytes(8) + content[3008:],
        lambda content: content.replace(b"(15, 3, 8, 8)", b"(11, 3, 8, 8)"),
    ],
    ids=["empty", "truncated", "pixels", "shape"],
)
def test_a_damaged_cache_is_rebuilt(root, tmp_path, monkeypatch, damage):
    source = save(root, "folder", CLEAN)
    load_dataset(source)
    [entry] = (tmp_path / "cache").rglob("*.npz")
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert entry.read_bytes() != whole
    for _ in range(2):
        start_new_process()
        assert_holds(load_dataset(source), CLEAN)
        forbid_reading(monkeypatch)


def test_an_unwritable_cache_is_harmless(root, tmp_path):
    write(tmp_path / "cache", b"a file where the folder should be")
    source = save(root, "folder", CLEAN)
    assert dataset_fingerprint(source) == copies.fingerprint(CLEAN)
    assert_holds(load_dataset(source), CLEAN)

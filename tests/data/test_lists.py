"""Lists of images as people save and publish them."""

import pytest

from oddl.data import load_dataset
from tests.data import copies
from tests.data.copies import age, assert_holds, image_bytes, refusal, write, write_all

ARRAYS = copies.make_arrays(train=5, test=2)
NAMES = ("ash", "elm", "érable")


def rows_of(root, pattern="images/{part}{row}.png"):
    """Writes the images, and gives each one's path, label and part."""
    rows = []
    for part in copies.PARTS:
        for row, (x, y) in enumerate(zip(ARRAYS[f"x_{part}"], ARRAYS[f"y_{part}"], strict=True)):
            path = pattern.format(part=part, row=row, label=NAMES[y])
            write(root / path, image_bytes(x))
            rows.append((path, NAMES[y], part))
    return rows


def text(rows, header="path,label,split", line="{0},{1},{2}", part=None):
    lines = [line.format(*row) for row in rows if part in (None, row[2])]
    return "\n".join([header, *lines, ""] if header else lines)


def save(root, files):
    return write_all(root, {name: content.encode() for name, content in files.items()})


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: "\ufeff" + t.replace("\n", "\r\n") + ",,\r\n",
        lambda t: "sep=;\nFile;leaves\n\n" + t.replace(",", " ; ").replace("label", "Class Name"),
        lambda t: t.replace(",", "\t").replace("images/", ".\\images\\"),
        lambda t: t.replace("images/", "").replace(".png", "").replace("path", "id"),
        lambda t: t.replace("path,label,split", "photo,label,fold").replace(",test", ",Testing"),
        lambda t: t.replace("split", "is_train").replace(",train", ",1").replace(",test", ",0"),
        lambda t: t.partition("\n")[2],
        lambda t: t.replace("é", "e\u0301", 1),
        lambda t: t.replace("ash", "2.0", 1).replace("ash", "2").replace("elm", "1e1"),
    ],
)
def test_a_csv_as_people_save_it(root, change):
    content = change(text(rows_of(root)))
    save(root, {"labels.csv": content.replace("érable", "11") if "1e1" in content else content})
    assert_holds(load_dataset(root), ARRAYS)
    assert_holds(load_dataset(root / "labels.csv"), ARRAYS)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("images/test0.png,,test", "line 23: the label is missing"),
        ("images/test0.png,#N/A,test", "line 23: the label is missing"),
        ("images/test0.png,Ash.,test", "'Ash.' is 'ash' on line"),
        ("images/test0.png,ash,2", "line 23: the split must be"),
        ("images/test0.png,ash,old,test", "line 23 has more cells"),
        ("images/test0.png,oak,test", "gives this image another label"),
        ("images/gone.png,ash,test", "line 23: there is no image"),
        ('images/test0.png,"ash,test\nimages/test1.png,ash,test', "quote"),
    ],
)
def test_a_faulty_line_is_named(root, line, cause):
    assert cause in refusal(save(root, {"labels.csv": text(rows_of(root)) + line}))


@pytest.mark.parametrize(
    ("names", "header", "line", "pattern"),
    [
        ("{}.csv", "filename,label", "{0},{1}", "images/{part}{row}.png"),
        ("real_{}.txt", "", "{0} {1}", "real/{part}{row}.png"),
        ("meta/{}.txt", "", "{0}", "images/{label}/{part}{row}.png"),
    ],
)
def test_a_list_for_each_part(root, names, header, line, pattern):
    rows = rows_of(root, pattern)
    save(root, {names.format(part): text(rows, header, line, part) for part in copies.PARTS})
    assert_holds(load_dataset(root), ARRAYS)
    if "/" not in names:
        assert_holds(load_dataset(root / names.format("train")), ARRAYS)


def test_labels_with_spaces_are_not_cut_short(root):
    save(root, {"labels.txt": text(rows_of(root), "", "{0} {1} tree")})
    assert "where the label ends" in refusal(root / "labels.txt")


def test_a_list_without_a_split_keeps_that_of_the_folders(root):
    rows = rows_of(root, "{part}/{row}.png")
    assert_holds(load_dataset(save(root, {"a.csv": text(rows, "path,label", "{0},{1}")})), ARRAYS)


def test_a_competitions_unlabelled_test_images_are_left_out(root):
    rows = [(path.partition("/")[2], *rest) for path, *rest in rows_of(root, "{part}/{row}.png")]
    files = {
        "train.csv": text(rows, "id,label", "{0},{1}", "train"),
        "test.csv": text(rows, "id", "{0}", "test"),
        "sample_submission.csv": text(rows, "id,label", "{0},ash", "test"),
    }
    data = load_dataset(save(root, files))
    loaded = {x.permute(1, 2, 0).numpy().tobytes() for x in (*data.train.x, *data.test.x)}
    assert loaded == {x.tobytes() for x in ARRAYS["x_train"]}


def test_cubs_files_are_joined_by_id(root):
    rows = list(enumerate(rows_of(root / "CUB", "images/{label}/{part}{row}.png"), 1))
    files = {
        "images.txt": [f"{n} {row[0].removeprefix('images/')}" for n, row in rows],
        "image_class_labels.txt": [f"{n} {NAMES.index(row[1]) + 1}" for n, row in rows][::-1],
        "train_test_split.txt": [f"{n} {int(row[2] == 'train')}" for n, row in rows],
        "classes.txt": [f"{n} 00{n}.{name}" for n, name in enumerate(NAMES, 1)],
    }
    save(root, {f"CUB/{name}": "\n".join(lines) for name, lines in files.items()})
    assert_holds(load_dataset(root), ARRAYS)
    assert load_dataset(root).classes[0] == "001.ash"
    save(root, {"CUB/train_test_split.txt": "\n".join(files["train_test_split.txt"][1:])})
    assert "no line for the id '1'" in refusal(root)


def test_tiny_imagenets_annotations_are_its_test_set_or_an_error(root):
    rows_of(root, "{part}/{label}/images/{row}.png")
    lines = []
    for number, file in enumerate(sorted(root.glob("test/*/images/*"))):
        write(root / f"val/images/{number}.png", file.read_bytes())
        lines.append(f"{number}.png\t{file.parts[-3]}\t0\t0\t7\t7")
        file.unlink()
    assert_holds(load_dataset(save(root, {"val/val_annotations.txt": "\n".join(lines)})), ARRAYS)
    write(root / "val/val_annotations.txt", "\n".join(lines).encode("utf-16"))
    assert "not UTF-8" in refusal(root)


def test_a_split_that_is_not_understood_is_not_replaced(root):
    rows = rows_of(root, "images/{label}/{part}{row}.png")
    assert len(load_dataset(save(root, {"labels.csv": "id,name\n0,ash"})).train) == 15
    write(root / "labels.csv", text(rows).encode("cp1252"))
    assert "not UTF-8" in refusal(root)
    (root / "labels.csv").unlink()
    assert "own split" in refusal(save(root, {"train_list.mat": "", "test_list.mat": ""}))


def test_a_listed_image_outside_the_folder_is_never_served_stale(root):
    save(root, {"lists/a.csv": text(rows_of(root), line="../{0},{1},{2}")})
    for source in (root / "lists", root / "lists/a.csv"):
        age(root)
        before = load_dataset(source).fingerprint
        write(root / "images/test0.png", image_bytes(ARRAYS["x_test"][0] // len(source.name)))
        age(root)
        assert load_dataset(source).fingerprint != before
        write(root / "images/test0.png", image_bytes(ARRAYS["x_test"][0]))

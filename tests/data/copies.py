"""Small data sets, written in the layouts that users have."""

import dataclasses
import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image

from oddl.base.errors import UserError
from oddl.data import load_dataset
from oddl.data.builtin import BUILT_IN

PARTS = ("train", "test")


def make_arrays(classes=3, shape=(8, 8, 3), train=5, test=2, seed=0):
    """Random images, `train` and `test` per class, in a random order."""
    rng = np.random.default_rng(seed)
    arrays = {}
    for part, count in zip(PARTS, (train, test), strict=True):
        arrays[f"x_{part}"] = rng.integers(256, size=(classes * count, *shape), dtype=np.uint8)
        arrays[f"y_{part}"] = rng.permutation(np.arange(classes).repeat(count))
    return arrays


def digests(images, labels):
    return [
        hashlib.sha256(struct.pack(">H", label) + image.tobytes()).digest()
        for image, label in zip(images, labels, strict=True)
    ]


def fingerprint(arrays):
    """The documented definition, written apart from the code under test."""
    joined = (b"".join(sorted(digests(arrays[f"x_{p}"], arrays[f"y_{p}"]))) for p in PARTS)
    both = "".join(hashlib.sha256(content).hexdigest() for content in joined)
    return hashlib.sha256(both.encode()).hexdigest()


def as_arrays(dataset):
    splits = {"train": dataset.train, "test": dataset.test}
    images = {f"x_{name}": s.x.permute(0, 2, 3, 1).numpy() for name, s in splits.items()}
    return images | {f"y_{name}": s.y.numpy() for name, s in splits.items()}


def assert_holds(dataset, arrays):
    """The data set has exactly these images and labels, in the canonical order."""
    loaded = as_arrays(dataset)
    for x, y in ((f"x_{part}", f"y_{part}") for part in PARTS):
        assert digests(loaded[x], loaded[y]) == sorted(digests(arrays[x], arrays[y]))
        assert loaded[x].shape[1:3] == arrays[x].shape[1:3]
    assert dataset.fingerprint == fingerprint(arrays)


def refusal(source):
    with pytest.raises(UserError) as caught:
        load_dataset(str(source))
    return str(caught.value)


def stand_in(monkeypatch, name, arrays, **changes):
    """Make `arrays` the content that the built-in name is checked against."""
    changed = dataclasses.replace(BUILT_IN[name], fingerprint=fingerprint(arrays), **changes)
    monkeypatch.setitem(BUILT_IN, name, changed)


def age(path):
    """Date files back, since brand-new ones are never cached."""
    for file in [path, *path.rglob("*")]:
        os.utime(file, (1e9, 1e9))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def npz_bytes(arrays, save=np.savez):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


def image_bytes(image, format="PNG", **options):
    buffer = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer, format, **options)
    return buffer.getvalue()


def folder_files(arrays, classes="abcdefghijkl", folders=PARTS):
    return {
        f"{folder}/{classes[label]}/{part}{row}.png": image_bytes(image)
        for part, folder in zip(PARTS, folders, strict=True)
        for row, (image, label) in enumerate(
            zip(arrays[f"x_{part}"], arrays[f"y_{part}"], strict=True)
        )
    }


def idx_files(arrays, gzipped=False):
    files = {}
    for part, prefix in zip(PARTS, ("train", "t10k"), strict=True):
        for key, name in ((f"x_{part}", "images-idx3"), (f"y_{part}", "labels-idx1")):
            array = arrays[key].astype(np.uint8)
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            files[f"{prefix}-{name}-ubyte"] = header + array.tobytes()
    if gzipped:
        return {f"{name}.gz": gzip.compress(content, 1, mtime=0) for name, content in files.items()}
    return files


def python2_batch(pixels, key, labels):
    """A batch as Python 2 pickled it, with byte strings for text, as in the official archives."""

    def text(content):
        return b"T" + struct.pack("<i", len(content)) + content

    def numbers(values):
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN" + numbers([-1, -1, 0]) + b"tb"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    state = b"(K\x01" + numbers(pixels.shape) + b"\x86" + dtype + b"\x89" + text(pixels.tobytes())
    data = text(b"data") + empty + state + b"tb"
    return b"\x80\x02}(" + data + text(key.encode()) + b"](" + numbers(labels) + b"eu."


def cifar_files(arrays, size=10, binary=False):
    """The contents of an official archive, by their paths in it."""
    if size == 10:
        folder = "cifar-10-batches-bin" if binary else "cifar-10-batches-py"
        names = [f"data_batch_{number}" for number in range(1, 6)], ["test_batch"]
    else:
        folder = "cifar-100-binary" if binary else "cifar-100-python"
        names = ["train"], ["test"]
    files = {}
    for part, batches in zip(PARTS, names, strict=True):
        x, y = arrays[f"x_{part}"].transpose(0, 3, 1, 2).reshape(-1, 3072), arrays[f"y_{part}"]
        for name, rows in zip(batches, np.array_split(range(len(y)), len(batches)), strict=True):
            if binary:
                labels = [y[rows]] if size == 10 else [y[rows] // 5, y[rows]]
                records = np.column_stack([*labels, x[rows]]).astype(np.uint8)
                files[f"{folder}/{name}.bin"] = records.tobytes()
            else:
                key = "labels" if size == 10 else "fine_labels"
                files[f"{folder}/{name}"] = python2_batch(x[rows], key, y[rows])
    return files


def tar_bytes(files, gzipped=True):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), 1, mtime=0) if gzipped else buffer.getvalue()


def mini_parts(per_class=5, shape=(84, 84, 3)):
    """Images by part and WordNet id. Neither the parts nor the ids within one are in order."""
    rng = np.random.default_rng(0)
    ids = {"train": ["n09", "n05"], "val": ["n01"], "test": ["n07", "n03"]}
    return {
        part: {name: rng.integers(256, size=(per_class, *shape), dtype=np.uint8) for name in names}
        for part, names in ids.items()
    }


def mini_files(parts, layout, protocol=4):
    files = {}
    for part, by_class in parts.items():
        members = [
            (name, f"{name}{row:04}.png", image)
            for name, images in by_class.items()
            for row, image in enumerate(images)
        ]
        if layout == "folders":
            files |= {f"{part}/{name}/{file}": image_bytes(image) for name, file, image in members}
        elif layout == "tables":
            files |= {f"images/{file}": image_bytes(image) for _, file, image in members}
            lines = ["filename,label", *(f"{file},{name}" for name, file, _ in members[::-1])]
            files[f"{part}.csv"] = "\n".join(lines).encode()
        else:
            names = np.array([name for name, _, _ in members])
            content = {
                "image_data": np.concatenate(list(by_class.values())),
                "class_dict": {name: list(np.flatnonzero(names == name)) for name in by_class},
            }
            files[f"mini-imagenet-cache-{part}.pkl"] = pickle.dumps(content, protocol)
    return files

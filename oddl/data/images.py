"""Decoding image files of any size and colour mode into one array."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import statistics
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled, Split, canonical_split
from oddl.data.disk import reading
from oddl.data.labels import assemble, number_classes
from oddl.data.limits import check_size

if TYPE_CHECKING:  # `oddl train` needs Pillow and tqdm only where there are images to decode
    from PIL import Image

Shape = tuple[int, int, int]  # height, width, channels
Source: TypeAlias = "Path | Image.Image"

# Named one by one because Pillow hands some other formats to external programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pbm"),
}
_LARGEST_CHOSEN_SIDE = 84  # that of the largest built-in benchmark
_DEPTHS = (8, 10, 12, 14, 16)
_MOST_PIXELS_KEPT = 1_000_000
_DARKEST_USUAL_PEAK = 16
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that exchange width and height


class Entry(NamedTuple):
    image: Source
    label: str
    task: str = ""


def is_image(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def common_shape(
    folder: Path, files: Sequence[Source], side: int | None = None
) -> tuple[Shape, list[str]]:
    """The one shape for these images, read from their headers, and notes on what it changes."""
    from PIL import Image

    sizes: Counter[tuple[int, int]] = Counter()
    grey = 0
    for file in files:
        with _opened(file) as image:
            size = image.size if _is_turned(image) else (image.height, image.width)
            grey += image.mode != "P" and Image.getmodebase(image.mode) == "L"
        sizes[size] += 1
        if not side and sizes[size] == len(files) // 2 + 1:  # the size is settled, so refuse early
            if math.prod(size) > _MOST_PIXELS_KEPT:
                raise UserError(
                    f"The images of {folder} have {size[1]}×{size[0]} pixels, past the limit for "
                    "training at full size. Set image_size, as in image_size=64."
                )
            channels = 1 if grey == sizes.total() else 3
            check_size(folder, size=len(files) * size[0] * size[1] * channels)

    [((height, width), count)] = sizes.most_common(1)
    if side or 2 * count <= len(files):
        shorter_side = statistics.median_low(min(size) for size in sizes.elements())
        height = width = side or min(shorter_side, _LARGEST_CHOSEN_SIDE)
    notes = []
    if resized := len(files) - sizes[height, width]:
        notes.append(f"{resized} of {len(files)} images resized to {height}×{width}")
    if 0 < grey < len(files):
        notes.append(f"{grey} of {len(files)} images converted from grey to RGB")
    return (height, width, 1 if grey == len(files) else 3), notes


def decode(folder: Path, files: Sequence[Path], shape: Shape) -> np.ndarray:
    """The images as uint8, N×H×W×C."""
    return decode_noting_depth(folder, files, shape)[0]


def decode_noting_depth(
    folder: Path, files: Sequence[Source], shape: Shape
) -> tuple[np.ndarray, list[str]]:
    """Cameras put 10 or 12 bits in 16-bit files, so all are scaled by the bits that any uses."""
    from PIL import Image
    from tqdm import tqdm

    height, width, channels = shape
    check_size(folder, size=len(files) * height * width * channels, images=len(files))
    images = np.empty((len(files), *shape), np.uint8)

    def store(row: int, image: Image.Image) -> None:
        plain = _opaque(image).convert("L" if channels == 1 else "RGB")
        images[row] = np.asarray(fit(plain, height, width)).reshape(shape)

    peaks = {}
    progress = tqdm(files, f"Decoding {folder.name}", leave=False, disable=None, delay=2)
    for row, file in enumerate(progress):
        with _upright(file) as image:
            if image.mode[0] in "IF":  # Pillow's own conversion would clip these at 255
                peaks[row] = _peak(file, image)
            else:
                store(row, image)
    bits = min(depth for depth in _DEPTHS if max(peaks.values(), default=0) < 2**depth)
    for row in peaks:
        with _upright(files[row]) as image:
            store(row, Image.fromarray((np.asarray(image) >> (bits - 8)).astype(np.uint8)))
    notes = (
        [f"16-bit images scaled as {bits}-bit, all that they use"] if peaks and bits < 16 else []
    )
    brightest = images.reshape(len(files), -1).max(axis=1)
    if np.median(brightest) < _DARKEST_USUAL_PEAK:
        notes.append("most images are nearly black in 8 bits; raise their contrast")
    return images, notes


def from_images(
    path: Path,
    parts: Sequence[Sequence[Entry]],
    side: int | None,
    notes: Sequence[str],
) -> Dataset:
    """The data set of these training images, and test images if there are any."""
    classes, labels = number_classes(path, [[entry.label for entry in part] for part in parts])
    files = [entry.image for part in parts for entry in part]
    shape, shape_notes = common_shape(path, files, side)
    pixels, depth_notes = decode_noting_depth(path, files, shape)
    labelled = list(map(Labelled, np.split(pixels, [len(parts[0])]), labels))
    tasks = [[entry.task for entry in part if entry.task] for part in parts]
    return assemble(path, labelled, classes, [*notes, *shape_notes, *depth_notes], tasks)


def fit(image: Image.Image, height: int, width: int) -> Image.Image:
    """Scale to cover the size and crop the centre, as torchvision's Resize and CenterCrop do."""
    from PIL import Image

    if image.size == (width, height):
        return image
    cover_width = max(width, image.width * height // image.height)
    cover_height = max(height, image.height * width // image.width)
    left, top = round((cover_width - width) / 2), round((cover_height - height) / 2)
    covering = image.resize((cover_width, cover_height), Image.Resampling.BILINEAR)
    return covering.crop((left, top, left + width, top + height))


def at_size(path: Path, data: Dataset, side: int | None) -> Dataset:
    if not side or data.train.x.shape[2:] == (side, side):
        return data
    if data.train.x.is_floating_point():
        raise UserError(f"{path} holds features, so image_size means nothing for it.")
    check_size(path, size=(len(data.train) + len(data.test)) * data.train.x.shape[1] * side**2)

    def fitted(split: Split) -> Split:
        assert split.file_order is not None
        rows = split.file_order.numpy()
        tasks = None if split.tasks is None else split.tasks.numpy()[rows]
        images = resized(split.x.numpy()[rows], side)
        return canonical_split(Labelled(images, split.y.numpy()[rows], tasks))

    notes = (*data.notes, f"images resized to {side}×{side}")
    return dataclasses.replace(data, train=fitted(data.train), test=fitted(data.test), notes=notes)


def resized(x: np.ndarray, side: int) -> np.ndarray:
    """N×C×H×W images of any number of channels, fitted to a square: N×side×side×C."""
    from PIL import Image

    planes = [np.asarray(fit(Image.fromarray(p), side, side)) for p in x.reshape(-1, *x.shape[2:])]
    return np.stack(planes).reshape(*x.shape[:2], side, side).transpose(0, 2, 3, 1)


@contextlib.contextmanager
def _opened(file: Source) -> Iterator[Image.Image]:
    from PIL import Image

    if isinstance(file, Image.Image):
        yield file
        return
    # Given a path, Pillow maps a raw TIFF into memory, and then turns it wrongly.
    with reading(file), file.open("rb") as content, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about metadata that is not used here, and large photos
        try:
            with Image.open(content, formats=_FORMATS) as image:
                yield image
        except Image.DecompressionBombError as error:
            raise UserError(f"{file} is past the limit of pixels for one image: {error}") from None


@contextlib.contextmanager
def _upright(file: Source) -> Iterator[Image.Image]:
    from PIL import ImageOps

    with _opened(file) as image:
        ImageOps.exif_transpose(image, in_place=True)
        yield image


def _is_turned(image: Image.Image) -> bool:
    """Whether the header's width is the upright height. Pillow corrects a TIFF's by itself."""
    from PIL import ExifTags

    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return image.format != "TIFF" and orientation in _QUARTER_TURNS


def _peak(file: Source, image: Image.Image) -> int:
    values = np.asarray(image)
    if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
        raise UserError(f"{file} has 32-bit pixels of unknown scale. Save it with 8 or 16.")
    return int(values.max())


def _opaque(image: Image.Image) -> Image.Image:
    from PIL import Image

    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image

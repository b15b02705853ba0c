"""Decoding image files of any size and colour mode into one array."""

import contextlib
import statistics
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tqdm import tqdm

from oddl.base.errors import UserError
from oddl.data.disk import reading
from oddl.data.limits import check_size

Shape = tuple[int, int, int]  # height, width, channels

# Named one by one because Pillow hands some other formats to external programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pbm"),
}
_LARGEST_CHOSEN_SIDE = 84  # that of the largest built-in benchmark
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that exchange width and height


def is_image(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def common_shape(folder: Path, files: Sequence[Path]) -> tuple[Shape, list[str]]:
    """The one shape for these images, read from their headers, and notes on what it changes."""
    sizes: Counter[tuple[int, int]] = Counter()
    grey = 0
    for file in files:
        with _opened(file) as image:
            turned = _orientation(image) in _QUARTER_TURNS
            size = image.size if turned else (image.height, image.width)
            grey += image.mode != "P" and Image.getmodebase(image.mode) == "L"
        sizes[size] += 1
        if sizes[size] == len(files) // 2 + 1:  # the size is settled, so refuse early
            channels = 1 if grey == sizes.total() else 3
            check_size(folder, size=len(files) * size[0] * size[1] * channels)

    [((height, width), count)] = sizes.most_common(1)
    if 2 * count <= len(files):
        shorter_side = statistics.median_low(min(size) for size in sizes.elements())
        height = width = min(shorter_side, _LARGEST_CHOSEN_SIDE)
    notes = []
    if resized := len(files) - sizes[height, width]:
        notes.append(f"{resized} of {len(files)} images resized to {height}×{width}")
    if 0 < grey < len(files):
        notes.append(f"{grey} of {len(files)} images converted from grey to RGB")
    return (height, width, 1 if grey == len(files) else 3), notes


def decode(folder: Path, files: Sequence[Path], shape: Shape) -> np.ndarray:
    """The images as uint8, N×H×W×C."""
    height, width, channels = shape
    check_size(folder, size=len(files) * height * width * channels, images=len(files))
    images = np.empty((len(files), *shape), np.uint8)
    progress = tqdm(files, f"Decoding {folder.name}", leave=False, disable=None, delay=2)
    for row, file in enumerate(progress):
        with _opened(file) as image:
            if _orientation(image):
                ImageOps.exif_transpose(image, in_place=True)
            plain = _eight_bit_opaque(file, image).convert("L" if channels == 1 else "RGB")
            images[row] = np.asarray(fit(plain, height, width)).reshape(shape)
    return images


def fit(image: Image.Image, height: int, width: int) -> Image.Image:
    """Scale to cover the size and crop the centre, as torchvision's Resize and CenterCrop do."""
    if image.size == (width, height):
        return image
    cover_width = max(width, image.width * height // image.height)
    cover_height = max(height, image.height * width // image.width)
    left, top = round((cover_width - width) / 2), round((cover_height - height) / 2)
    covering = image.resize((cover_width, cover_height), Image.Resampling.BILINEAR)
    return covering.crop((left, top, left + width, top + height))


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    with reading(file), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about metadata that is not used here
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            with Image.open(file, formats=_FORMATS) as image:
                yield image
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise UserError(
                f"{file} is past the limit of {Image.MAX_IMAGE_PIXELS:,} pixels for one image."
            ) from None


def _orientation(image: Image.Image) -> int | None:
    # Asking a PNG without EXIF data for it would decode the whole image.
    return image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else None


def _eight_bit_opaque(file: Path, image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow's own conversion would clip these at 255
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
            raise UserError(f"{file} has 32-bit pixels of unknown scale. Save it with 8 or 16.")
        return Image.fromarray((values >> 8).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image

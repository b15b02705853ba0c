"""What the components' VAEs generate and reconstruct."""

import math

import numpy as np
from matplotlib.axes import Axes

from oddl.report.figures.canvas import Canvas
from oddl.results.extras import Images, decode

TILES_PER_ROW = 20
TILE_INCHES = 0.34


def samples(canvas: Canvas) -> None:
    grids = _first_seeds(canvas)
    if not grids:
        return
    pixels = [np.asarray(decode(images.samples)) for _, images in grids]
    rows = [len(grid) // images.tile[0] for grid, (_, images) in zip(pixels, grids, strict=True)]
    panels = canvas.panels(len(grids), 2, min(TILE_INCHES * max(rows), 7) + 0.55)
    for axes, (title, images), grid, count in zip(panels, grids, pixels, rows, strict=True):
        _show(axes, grid, images, [str(row + 1) for row in range(count)])
        axes.set(title=title, xlabel="Generated images", ylabel="Component")
    canvas.explain("Each row is drawn from one component's VAE. The last row is the evaluator's.")


def reconstructions(canvas: Canvas) -> None:
    strips = []
    for title, images in _first_seeds(canvas):
        pair = np.vstack(
            [np.asarray(decode(png)) for png in (images.originals, images.reconstructions)]
        )
        count, width = len(images.chosen), images.tile[1]
        step = math.ceil(count / math.ceil(count / TILES_PER_ROW))
        for start in range(0, count, step):
            strip = pair[:, start * width : (start + step) * width]
            strips.append((title if not start else "", images, strip, images.chosen[start:][:step]))
    if not strips:
        return
    tile_inches = min(5.7 / max(len(chosen) for *_, chosen in strips), 0.6)
    panels = canvas.panels(len(strips), 1, 2 * tile_inches + 0.7)
    for axes, (title, images, strip, chosen) in zip(panels, strips, strict=True):
        _show(axes, strip, images, ["Test image", "Reconstruction"])
        axes.set_xticks(_centres(len(chosen), images.tile[1]), [str(c + 1) for c in chosen])
        axes.set(title=title, xlabel="Chosen component")
    canvas.explain("Each image is reconstructed by the component that gives it the highest ELBO.")


def _first_seeds(canvas: Canvas) -> list[tuple[str, Images]]:
    grids = []
    for runs in canvas.keep(lambda runs: runs.probed(Images)):
        record, images = runs.probed(Images)[0]
        title = f"{canvas.name(runs)} on {runs.cell.benchmark_label}, seed {record.seed}"
        grids.append((title, images))
    return grids


def _show(axes: Axes, pixels: np.ndarray, images: Images, rows: list[str]) -> None:
    axes.imshow(pixels, interpolation="none")
    axes.set_yticks(_centres(len(rows), images.tile[0]), rows)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _centres(count: int, size: int) -> np.ndarray:
    return (np.arange(count) + 0.5) * size - 0.5

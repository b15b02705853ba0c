"""What each component's VAE generates, and how the chosen one reconstructs test images."""

import base64
import io
import json
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.learning.learner import Learner
from oddl.methods.oddl.mixture import VaeMixture
from oddl.probes.probe import Probe
from oddl.streams import Samples, Stream

GENERATED_PER_COMPONENT = 10
ORIGINALS = 20
MOST_BYTES = 55_000
LARGEST_TILE = 64


class ImagesProbe(Probe):
    estimated_seconds = 0.5

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.images: dict[str, Any] = {}

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if not isinstance(learner, VaeMixture):
            raise UserError(
                "The images probe needs components with a VAE each, as in ODDL and Dynamic-OCM; "
                f"{type(learner).__name__} has none."
            )

    @torch.no_grad()
    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        assert isinstance(predictor, VaeMixture)
        vaes, random = [c.vae for c in predictor.components], self.random("generated")
        generated = [vae.decode(vae.noise(GENERATED_PER_COMPONENT, random)) for vae in vaes]
        originals, _ = stream.test[self.covering_the_classes(stream.test)]
        chosen = predictor.affinities(originals).argmax(dim=1).tolist()
        pairs = zip((vaes[index] for index in chosen), originals.split(1), strict=True)
        reconstructions = torch.cat([vae.decode(vae.encode(x)[0]) for vae, x in pairs])
        grids = {
            "samples": torch.stack(generated),
            "originals": originals[None],
            "reconstructions": reconstructions[None],
        }
        self.images = encode_within_limit(grids) | {"chosen": chosen}

    def covering_the_classes(self, test: Samples) -> Tensor:
        """Positions in class order: equally many per class, or evenly spaced classes."""
        order = self.subsample(len(test), len(test), "originals")
        labels = test.labels[test.rows].cpu()[order]
        classes = labels.unique()
        shown = classes[torch.linspace(0, len(classes) - 1, min(ORIGINALS, len(classes))).long()]
        return torch.cat([order[labels == label][: ORIGINALS // len(shown)] for label in shown])

    def result(self) -> dict[str, Any]:
        """Empty if the run diverged: there is no model to draw from."""
        return self.images


def encode_within_limit(grids: dict[str, Tensor]) -> dict[str, Any]:
    """Tiles keep the images' size unless the result would be too large."""
    sides = grids["originals"].shape[-2:]
    scale = min(1.0, LARGEST_TILE / max(sides))
    while True:
        tile = [max(1, round(side * scale)) for side in sides]
        encoded = {name: encode(grid, tile) for name, grid in grids.items()} | {"tile": tile}
        if len(json.dumps(encoded)) <= MOST_BYTES or max(tile) == 1:
            return encoded
        scale *= 0.8


def encode(grid: Tensor, tile: list[int]) -> str:
    """Rows × columns of images as one base64 PNG, with a small palette."""
    from PIL import Image

    rows, columns, channels = grid.shape[:3]
    tiles = F.adaptive_avg_pool2d(grid.flatten(0, 1), (tile[0], tile[1]))
    tiles = tiles if channels == 3 else tiles.mean(dim=1, keepdim=True).expand(-1, 3, -1, -1)
    mosaic = tiles.unflatten(0, (rows, columns)).permute(0, 3, 1, 4, 2)
    pixels = mosaic.reshape(rows * tile[0], columns * tile[1], 3).mul(255)
    if channels != 3:
        pixels = (pixels / 17).round() * 17  # 16 evenly spaced greys
    image = Image.fromarray(pixels.round().byte().cpu().numpy())
    file = io.BytesIO()
    image.quantize(128 if channels == 3 else 16).save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()

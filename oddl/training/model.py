"""A method as a library object: feed it batches, predict, save and load (docs/library.md)."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from oddl.base import archive
from oddl.base.errors import UserError
from oddl.base.settings import with_known_keys
from oddl.learning.learner import Learner, Setup
from oddl.methods.registry import find_method, is_own
from oddl.streams.protocols import default_network, family_of
from oddl.training import evaluation
from oddl.training.environment import choose_device
from oddl.training.runs import method_settings


class Model:
    """`shape` is an image's (channels, height, width). Labels run from 0 to `classes` − 1.

    Settings default to those of the built-in data set that is most like yours.
    """

    def __init__(
        self,
        method: str,
        *,
        shape: Sequence[int],
        classes: int,
        seed: int = 0,
        device: str = "auto",
        **settings: Any,
    ) -> None:
        shape = tuple(int(side) for side in shape)
        if len(shape) != 3 or min(shape) < 1 or classes < 2:
            raise UserError(
                "A model needs shape=(channels, height, width) and two classes or more."
            )
        self._method = find_method(method)
        learner = self._method.learner
        family = family_of(shape, classes)
        given = with_known_keys(settings, [*learner.settings_type.model_fields, "preset"])
        values = {"network": default_network(family)}
        values |= method_settings(self._method, family, "cope", given)
        setup = Setup(shape, int(classes), int(seed), choose_device(device))
        self._learner = learner(learner.settings_type.parse(values), setup)
        if self._learner.uses_boundaries:
            raise UserError(f"{self._method.label} needs task boundaries; a Model is task-free.")
        self._predictor: Learner[Any] | None = None

    def observe(self, x: Any, y: Any) -> None:
        """Learn from a batch. `x` is uint8, or floats in 0–1, as a tensor or an array."""
        images, labels = self._images(x), self._labels(y)
        if len(images) != len(labels):
            raise UserError(f"{len(images)} images came with {len(labels)} labels.")
        if len(labels):
            self._predictor = None
            with torch.enable_grad():
                self._learner.learn(images, labels)

    def predict(self, x: Any) -> Tensor:
        """A label per image, on the CPU. Predicting changes nothing that is learned later."""
        images = self._images(x)
        if not self._learner.samples_seen:
            raise UserError("The model has observed nothing yet.")
        if not len(images):
            return torch.zeros(0, dtype=torch.long)
        self._predictor = self._predictor or self._learner.predictor()
        return evaluation.predictions(self._predictor, images).cpu()

    def save(self, path: str | PathLike[str]) -> None:
        """The whole state, stored samples included, so that learning can go on after `load`."""
        setup = self._learner.setup
        content = {
            "method": self._method.name,
            "revision": self._method.revision,
            "setup": {"shape": setup.shape, "classes": setup.classes, "seed": setup.seed},
            "settings": self._learner.settings.model_dump(mode="json"),
            "state": self._learner.state_dict(),
        }
        archive.save(Path(path), "model", content)

    @classmethod
    def load(
        cls, path: str | PathLike[str], *, method: str | None = None, device: str = "auto"
    ) -> Self:
        """Runs no code that the file holds or names, so your own `method` must be named again."""
        content = archive.load(Path(path), "model")
        if method is None and is_own(content["method"]):
            raise UserError(
                f"{path} needs code of its own. If you trust it, pass method={content['method']!r}."
            )
        method = method or content["method"]
        settings = find_method(method).learner.settings_type.as_stored(content["settings"])
        model = cls(method, **content["setup"], device=device, **settings)
        model._learner.load_state_dict(content["state"], model._learner.setup.device)
        return model

    def _images(self, x: Any) -> Tensor:
        images, setup = _as_tensor(x, "Images"), self._learner.setup
        channels, height, width = setup.shape
        if images.shape[1:] != setup.shape and images.shape[1:] == (height, width, channels):
            images = images.permute(0, 3, 1, 2)
        elif channels == 1 and images.shape[1:] == (height, width):
            images = images.unsqueeze(1)
        if images.shape[1:] != setup.shape:
            raise UserError(f"Expected a batch of {setup.shape} images, not {tuple(images.shape)}.")
        scaled = images.to(setup.device, torch.float32).contiguous()
        if images.dtype == torch.uint8:
            scaled = scaled / 255
        if not bool(((scaled >= 0) & (scaled <= 1)).all()):
            raise UserError("Pixels must be uint8, or floats from 0 to 1 without normalisation.")
        return scaled

    def _labels(self, y: Any) -> Tensor:
        given, setup = _as_tensor(y, "Labels").flatten(), self._learner.setup
        labels = given.long()
        if bool(((labels != given) | (labels < 0) | (labels >= setup.classes)).any()):
            raise UserError(f"Labels must be whole numbers from 0 to {setup.classes - 1}.")
        return labels.to(setup.device)


def _as_tensor(values: Any, what: str) -> Tensor:
    try:
        return values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    except (TypeError, ValueError) as error:
        raise UserError(f"{what} must be an array of numbers: {error}") from error

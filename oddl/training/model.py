"""A method as a library object: feed it batches, predict, save and load (docs/library.md)."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from oddl.base import archive
from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.imports import pointing_at_own_code
from oddl.base.randomness import (
    borrowed_globals,
    derive_seed,
    generator_for,
    global_state,
    set_global_state,
)
from oddl.base.settings import StreamSettings, with_known_keys
from oddl.base.state import copied
from oddl.learning.encoders import FITTED_ON, Encoder, resized
from oddl.learning.learner import Learner, Setup
from oddl.methods.registry import find_method
from oddl.streams.protocols import default_network, family_of
from oddl.training import evaluation
from oddl.training.environment import choose_device, explaining_device_errors, reproducibly
from oddl.training.loop import has_diverged
from oddl.training.model_files import code_of, refuse_other_code, save_model
from oddl.training.runs import UNORDERED, method_settings, refuse_ignored

INPUT_KEYS = ("encoder", "image_size")


class Model:
    """A task-free method that learns from any source of batches.

    `shape` is an image's (channels, height, width). Labels run from 0 to `classes` − 1.
    Settings default to those of the built-in data set that is most like yours. For features,
    `shape` is their number.
    """

    _is_loading = False  # a method that needs boundaries can be saved by a run, and then predict

    def __init__(
        self,
        method: str,
        *,
        shape: Sequence[int] | int,
        classes: int,
        seed: int = 0,
        device: str | torch.device = "auto",
        **settings: Any,
    ) -> None:
        shape = tuple(np.atleast_1d(shape).astype(int).tolist())
        shape += (1, 1) if len(shape) == 1 else ()
        if len(shape) != 3 or min(shape) < 1 or classes < 2:
            raise UserError(
                "A model needs shape=(channels, height, width) and two classes or more."
            )
        self._method, self._shape = find_method(method), shape
        self._device, learner = choose_device(device), self._method.learner
        own = list(learner.settings_type.model_fields)
        requested = with_known_keys(settings, [*own, "preset", *INPUT_KEYS])
        inputs = {
            key: requested.pop(key) for key in INPUT_KEYS if key in requested and key not in own
        }
        source = StreamSettings.parse({"protocol": "cope", "dataset": "", "tasks": 1} | inputs)
        self._side, self._encoder = source.image_size, None
        self._waiting: list[tuple[Tensor, Tensor]] = []  # batches, until the encoder is fitted
        with borrowed_globals(derive_seed(int(seed), "globals")):
            self._globals = global_state()
        with self._running(keep_draws=True):
            if source.encoder:
                with borrowed_globals(0):
                    self._encoder = Encoder(source.encoder, self._side, self._device)
                    shape = self._encoder.feature_shape(shape)
            elif self._side:
                shape = (shape[0], self._side, self._side)
            family = family_of(shape, classes)
            values = {"network": default_network(family)}
            kind = UNORDERED if shape[1:] == (1, 1) else family
            values |= method_settings(self._method, kind, "cope", requested, is_own_data=True)
            parsed = learner.settings_type.parse(values)
            refuse_ignored(self._method, parsed)
            self._learner = learner(parsed, Setup(shape, int(classes), int(seed), self._device))
            self._code = code_of(self._method, self._learner, source.encoder, self._shape)
        self._predictor: Learner[Any] | None = None
        if not self._is_loading:
            self._require_task_free()

    def observe(self, x: Any, y: Any) -> None:
        """Learn from a batch. `x` is uint8, or floats in 0–1, as a tensor or an array."""
        self._require_task_free()
        with self._running(keep_draws=True):
            images, labels = self._images(x), self._labels(y)
            if len(images) != len(labels):
                raise UserError(f"{len(images)} images came with {len(labels)} labels.")
            if len(labels):
                self._predictor = None
                self._waiting.append((images, labels))
                arrived = sum(len(each) for _, each in self._waiting)
                if arrived >= FITTED_ON or not self._has_unfitted_encoder():
                    self._learn_waiting()

    def _has_unfitted_encoder(self) -> bool:
        return bool(self._encoder and self._encoder.fitted and not self._learner.samples_seen)

    def _learn_waiting(self) -> None:
        batches, self._waiting = self._waiting, []
        if self._encoder and self._has_unfitted_encoder():
            first = torch.cat([images for images, _ in batches])
            self._encoder.fit(first, generator_for(self._learner.setup.seed, "encoder"))
        for images, labels in batches:
            self._learner.learn(self._inputs(images), labels)

    def predict(self, x: Any) -> Tensor:
        """A label per image, on the CPU. Predicting changes nothing that is learned later."""
        return self._answer(x, evaluation.predictions, torch.zeros(0, dtype=torch.long))

    def scores(self, x: Any) -> Tensor:
        """Images × classes, highest at the prediction: logits, or what the method has instead."""
        empty = torch.zeros(0, self._learner.setup.classes)
        return self._answer(x, type(self._learner).class_scores, empty)

    def features(self, x: Any) -> Tensor:
        """Images × features: what the method decides from."""
        return self._answer(x, type(self._learner).image_features, torch.zeros(0, 0))

    def save(self, path: str | PathLike[str]) -> None:
        """The whole state, stored samples included, so that learning can go on after `load`."""
        _refuse_diverged(self._learner)
        waiting = [(images.cpu(), labels.cpu()) for images, labels in self._waiting]
        parts = self._method, self._learner, self._shape, self._encoder, self._side
        save_model(user_path(path), *parts, self._code, globals=self._globals, waiting=waiting)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        method: str | None = None,
        device: str | torch.device = "auto",
        network: str | None = None,
        encoder: str | None = None,
        edited: bool = False,
    ) -> Self:
        """Runs no code that the file holds or names, so your own files must be named again.

        They must be what it was trained with, unless you say that they were `edited` harmlessly.
        """
        content = archive.load(user_path(path), "model")
        stored = {"method": content["method"]} | content["settings"]
        for key, typed in (("method", method), ("network", network), ("encoder", encoder)):
            if typed is not None:
                stored[key] = typed
            elif is_own(str(stored.get(key))):
                raise UserError(
                    f"{path} needs code of its own. If you trust it, pass {key}={stored[key]!r}."
                )
        settings = find_method(stored["method"]).learner.settings_type.as_stored(stored)
        model = cls.__new__(cls)
        model._is_loading = True
        cls.__init__(model, **content["setup"], device=device, **settings)
        if not edited:
            refuse_other_code(path, content, model._code)
        model._globals = content.get("globals", model._globals)
        model._waiting = [
            (images.to(model._device), labels.to(model._device))
            for images, labels in content.get("waiting", ())
        ]
        with model._running():
            model._learner.load_state_dict(content["state"], model._device)
            if model._encoder:
                model._encoder.load_state_dict(content["encoder"], model._device)
        return model

    def _require_task_free(self) -> None:
        if self._learner.uses_boundaries:
            raise UserError(f"{self._method.label} needs task boundaries; a Model is task-free.")

    @contextlib.contextmanager
    def _running(self, keep_draws: bool = False) -> Iterator[None]:
        """Whatever mode the caller is in: tensors made in inference mode could never train."""
        with (
            borrowed_globals(),
            torch.inference_mode(False),
            torch.enable_grad(),
            reproducibly(self._device),
            pointing_at_own_code(),
            explaining_device_errors(self._device),
        ):
            set_global_state(self._globals)  # its own, so that dropout repeats
            yield
            if keep_draws:
                self._globals = global_state()

    def _answer(
        self, x: Any, ask: Callable[[Learner[Any], Tensor], Tensor], empty: Tensor
    ) -> Tensor:
        if self._waiting:  # a twin makes do with the few images that have arrived
            twin = copy.copy(self)
            twin._learner, twin._encoder = copied(self._learner), copy.deepcopy(self._encoder)
            with twin._running(keep_draws=True):
                twin._learn_waiting()
            return twin._answer(x, ask, empty)
        with self._running():
            images = self._images(x)
            if not self._learner.samples_seen:
                raise UserError("The model has observed nothing yet.")
            if not len(images):
                return empty
            if self._predictor is None:
                _refuse_diverged(self._learner)
                self._predictor = _refuse_diverged(self._learner.predictor())
            with torch.no_grad():
                parts = images.split(evaluation.CHUNK)
                return torch.cat([ask(self._predictor, self._inputs(p)) for p in parts]).cpu()

    def _inputs(self, images: Tensor) -> Tensor:
        x = self._encoder(images) if self._encoder else resized(images, self._side)
        return x.sigmoid() if x.shape[2:] == (1, 1) and self._learner.models_pixels else x

    def _images(self, x: Any) -> Tensor:
        images, shape = _as_tensor(x, "Images"), self._shape
        channels, height, width = shape
        are_features = (height, width) == (1, 1)
        if images.shape[1:] != shape and images.shape[1:] == (height, width, channels):
            images = images.permute(0, 3, 1, 2)
        elif channels == 1 and images.shape[1:] == (height, width):
            images = images.unsqueeze(1)
        elif are_features and images.ndim == 2:
            images = images[:, :, None, None]
        if images.shape[1:] != shape:
            raise UserError(f"Expected a batch of {shape} images, not {tuple(images.shape)}.")
        scaled = images.to(self._device, torch.float32, copy=True).contiguous()
        if images.dtype == torch.uint8:
            scaled = scaled / 255
        if are_features and not bool(scaled.isfinite().all()):
            raise UserError("Features must be finite numbers.")
        if not are_features and not bool(((scaled >= 0) & (scaled <= 1)).all()):
            raise UserError("Pixels must be uint8, or floats from 0 to 1 without normalisation.")
        return scaled

    def _labels(self, y: Any) -> Tensor:
        values, setup = _as_tensor(y, "Labels").flatten().cpu().double(), self._learner.setup
        labels = values.long()
        if bool(((labels != values) | (labels < 0) | (labels >= setup.classes)).any()):
            raise UserError(f"Labels must be whole numbers from 0 to {setup.classes - 1}.")
        return labels.to(setup.device)


def _refuse_diverged(learner: Learner[Any]) -> Learner[Any]:
    if has_diverged(learner):
        raise UserError("The model has diverged: its weights are huge or NaN. Try a lower lr.")
    return learner


def _as_tensor(values: Any, what: str) -> Tensor:
    try:
        return values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    except (TypeError, ValueError) as error:
        raise UserError(f"{what} must be an array of numbers: {error}") from error

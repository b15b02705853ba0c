"""Frozen encoders: a learner gets their features in place of pixels (docs/your-study.md)."""

import importlib.util
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.imports import own_function
from oddl.base.randomness import borrowed_globals
from oddl.base.state import CPU, Stateful
from oddl.learning.nets.modes import evaluating_all
from oddl.learning.nets.outputs import described, tensors_in
from oddl.learning.patches import PatchFeatures, RandomFeatures

# Raise one when its encoders give other features; their runs go stale.
ENCODER_REVISION, TIMM_REVISION = 2, 3
LENGTH = 10  # of built-in features: about that of a digit's pixels, so learning rates carry over
LEAST_SPREAD = 0.2  # of the features' length
IMAGES_AT_ONCE = 64
FITTED_ON = 10  # the stream's first images: one usual batch, so nothing comes from the future


class Encoder(Stateful):
    """Maps images in 0–1 to N×D×1×1. Only `patches` and `random` have anything to fit."""

    not_state = ("function", "device")

    def __init__(self, name: str, side: int | None, device: torch.device) -> None:
        self.name, self.side, self.device = name, side, device
        self.fitted: PatchFeatures | RandomFeatures | None = None
        if name in ("patches", "random"):
            self.fitted = PatchFeatures() if name == "patches" else RandomFeatures()
        self.function: Callable[[Tensor], Tensor] = self.fitted or (
            _OwnEncoder(name, device) if is_own(name) else _TimmEncoder(name, side, device)
        )
        self.crops = True  # as a timm model's preprocessing says
        self.centre, self.scale = torch.zeros((), device=device), 1.0

    def load_state_dict(self, state: dict[str, Any], device: torch.device = CPU) -> None:
        self.crops = False  # a stored model that does not say so has learned from whole images
        super().load_state_dict(state, device)

    def fit(self, x: Tensor, random: torch.Generator) -> None:
        if isinstance(self.fitted, PatchFeatures):
            # The features of oddl-plus, on photographs and on digits.
            self.fitted.flip, self.fitted.sides = (True, (3,)) if x.shape[1] == 3 else (False, (5,))
        if self.fitted:
            x = x[:FITTED_ON]
            self.fitted.fit(self._sized(x), random)
            self.centre, self.scale = self.centre.new_zeros(()), 1.0
            z = self(x).flatten(1)
            self.centre = z.mean(dim=0)
            # A stream may begin with nearly equal images, such as a film's first frames.
            spread, size = (float(each.square().sum(dim=1).mean()) for each in (z - self.centre, z))
            self.scale = LENGTH / (max(spread, LEAST_SPREAD**2 * size) or 1) ** 0.5

    def feature_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        blank = torch.zeros(2, *shape)
        self.fit(blank, torch.Generator())
        return tuple(self(blank).shape[1:])

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        z = torch.cat([self._features(part) for part in x.split(IMAGES_AT_ONCE)])
        if not bool(z.isfinite().all()):
            raise UserError(f"The encoder {self.name} gave NaN or infinite features.")
        return ((z - self.centre) * self.scale)[:, :, None, None]

    def _features(self, x: Tensor) -> Tensor:
        z = self.function(self._sized(x))
        if z.ndim < 2 or len(z) != len(x):
            raise UserError(
                f"The encoder {self.name} must map {len(x)} images to {len(x)}×D features, not to "
                f"{tuple(z.shape)}."
            )
        return z.flatten(1).to(self.device, torch.float32)

    def _sized(self, x: Tensor) -> Tensor:
        x = x.to(self.device)
        if not isinstance(self.function, _TimmEncoder):
            return resized(x, self.side)
        return self.function.framed(x) if self.crops else resized(x, self.function.side)


def encoder_key(name: str) -> str:
    """What stands for an encoder in a run's name."""
    if is_own(name):
        return f"{own_function(name, 'encoder')[1]}-{ENCODER_REVISION}"
    return f"{name}-{TIMM_REVISION if name.startswith('timm:') else ENCODER_REVISION}"


def require_extra(name: str | None) -> None:
    if name and name.startswith("timm:") and importlib.util.find_spec("timm") is None:
        raise UserError(f'encoder={name} needs timm: run `pip install ".[pretrained]"` in oddl.')


class _OwnEncoder:
    """A user's function, with its networks in evaluation mode and a copy of the images."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.function = name, own_function(name, "encoder")[0]
        self.is_checked = False
        if isinstance(self.function, nn.Module):
            self.function.to(device)

    def __call__(self, x: Tensor) -> Tensor:
        with evaluating_all():
            if not self.is_checked:
                self._refuse_mixing(x)
                self.is_checked = True
            if len(x) == 1:  # which a `squeeze` would lose
                return self._features(torch.cat([x, x]))[:1]
            return self._features(x.clone())

    def _features(self, x: Tensor) -> Tensor:
        result = self.function(x)
        found = tensors_in(result)
        if "features" in found or len(found) == 1:
            return found["features"] if "features" in found else found.popitem()[1]
        try:
            return torch.as_tensor(result)
        except (RuntimeError, TypeError, ValueError):
            raise UserError(
                f"The encoder {self.name} returns {described(result)}. Return the features alone, "
                'or in a dict under "features".'
            ) from None

    def _refuse_mixing(self, like: Tensor) -> None:
        random = torch.Generator().manual_seed(0)
        images = torch.rand(3, *like.shape[1:], generator=random).to(like)
        images[0] *= 0.75
        images[1] *= 0.25  # unlike the third in its mean, its spread and its largest value
        features = []
        for pair in (images[[0, 1]], images[[0, 2]]):
            with borrowed_globals(0):
                features.append(self._features(pair).float())
        first, second = features
        if first.ndim >= 2 and len(first) == 2 and not are_alike(first[0], second[0]):
            raise UserError(
                f"The encoder {self.name} gives an image other features in another batch. "
                "Use fixed statistics in place of the batch's."
            )


def are_alike(first: Tensor, second: Tensor) -> bool:
    """Up to rounding."""
    return first.shape == second.shape and not (first - second).norm() > 1e-3 * second.norm()


class _TimmEncoder:
    """A pretrained model, behind the preprocessing that timm publishes with it."""

    def __init__(self, name: str, side: int | None, device: torch.device) -> None:
        require_extra(name)
        import timm

        self.name, self.device = name, device
        self.net = self._load()
        config = timm.data.resolve_model_data_config(self.net)
        channels, *_, published = config["input_size"]
        self.side = side or published
        self.mean, self.spread = (
            torch.tensor(config[key], device=device).expand(channels) for key in ("mean", "std")
        )
        if side:
            config["input_size"] = channels, side, side
            self._adapt_to(side)
        self.has_border = config["crop_mode"] == "border"  # which timm draws only on PIL images
        config["crop_mode"] = "center" if self.has_border else config["crop_mode"]
        self.transform = timm.data.create_transform(**config, normalize=False)

    def framed(self, x: Tensor) -> Tensor:
        if self.has_border:
            from torchvision.transforms.functional import center_crop

            mean = self.mean[torch.arange(x.shape[1]) % len(self.mean), None, None]
            x = center_crop(x - mean, max(x.shape[2:])) + mean
        return self.transform(x).clamp(0, 1)

    def __call__(self, x: Tensor) -> Tensor:
        """Grey is repeated. Other channels take turns at its filters, as in timm's `in_chans`."""
        own = len(self.mean)
        x = x.expand(-1, own, -1, -1) if x.shape[1] == 1 else x
        turns = torch.arange(x.shape[1], device=x.device) % own
        x = (x - self.mean[turns, None, None]) / self.spread[turns, None, None]
        if len(turns) != own:
            sums = [x[:, first::own].sum(dim=1) for first in range(own)]
            x = torch.stack(sums, dim=1) * own / len(turns)
        return self.net(x.contiguous(memory_format=torch.channels_last))

    def _load(self, **options: int) -> nn.Module:
        import timm

        model = self.name[5:].removeprefix("timm/")
        try:
            net = timm.create_model(model, pretrained=True, num_classes=0, **options)
        except Exception as error:  # an unknown name, no network, a damaged file
            raise UserError(f"Cannot load the encoder {self.name}: {error}") from error
        return net.to(self.device, memory_format=torch.channels_last).eval()

    @torch.no_grad()
    def _adapt_to(self, side: int) -> None:
        """A model that is built for one size is built again, and timm resamples its positions."""
        blank = torch.zeros(2, 1, side, side, device=self.device)
        try:
            self(blank)
        except (AssertionError, RuntimeError, ValueError) as refusal:
            try:
                self.net = self._load(img_size=side)
                self(blank)
            except (AssertionError, RuntimeError, ValueError, UserError) as error:
                raise UserError(f"{self.name} takes no image_size={side}: {refusal}") from error


def resized(x: Tensor, side: int | None) -> Tensor:
    if side is None or x.shape[2:] == (side, side):
        return x
    return F.interpolate(x, (side, side), mode="bicubic", antialias=side < x.shape[2]).clamp(0, 1)

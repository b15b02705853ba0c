"""Frozen encoders: a learner gets their features in place of pixels (docs/your-study.md)."""

import importlib.util
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.imports import own_function
from oddl.base.randomness import borrowed_globals
from oddl.base.state import Stateful
from oddl.learning.nets.modes import evaluating_all
from oddl.learning.patches import PatchFeatures, RandomFeatures

# Raise this when a built-in encoder gives other features; its runs go stale.
ENCODER_REVISION = 2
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
        self.function: Callable[[Tensor], Tensor] = self.fitted or _frozen(name, side, device)
        self.centre, self.scale = torch.zeros((), device=device), 1.0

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
        z = torch.as_tensor(self.function(self._sized(x)))
        if z.ndim < 2 or len(z) != len(x):
            raise UserError(
                f"The encoder {self.name} must map {len(x)} images to {len(x)}×D features, not to "
                f"{tuple(z.shape)}."
            )
        return z.flatten(1).to(self.device, torch.float32)

    def _sized(self, x: Tensor) -> Tensor:
        return resized(x.to(self.device), self.side)


def encoder_key(name: str) -> str:
    """What stands for an encoder in a run's name."""
    return own_function(name, "encoder")[1] if is_own(name) else f"{name}-{ENCODER_REVISION}"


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
            return self.function(x.clone())

    def _refuse_mixing(self, like: Tensor) -> None:
        random = torch.Generator().manual_seed(0)
        images = torch.rand(3, *like.shape[1:], generator=random).to(like)
        images[0] *= 0.75
        images[1] *= 0.25  # unlike the third in its mean, its spread and its largest value
        features = []
        for pair in (images[[0, 1]], images[[0, 2]]):
            with borrowed_globals(0):
                features.append(torch.as_tensor(self.function(pair)).float())
        first, second = features
        if first.ndim >= 2 and len(first) == 2 and not are_alike(first[0], second[0]):
            raise UserError(
                f"The encoder {self.name} gives an image other features in another batch. "
                "Use fixed statistics in place of the batch's."
            )


def are_alike(first: Tensor, second: Tensor) -> bool:
    """Up to rounding."""
    return first.shape == second.shape and not (first - second).norm() > 1e-3 * second.norm()


def _frozen(name: str, side: int | None, device: torch.device) -> Callable[[Tensor], Tensor]:
    if is_own(name):
        return _OwnEncoder(name, device)
    require_extra(name)
    import timm

    try:
        net = timm.create_model(name[5:].removeprefix("timm/"), pretrained=True, num_classes=0)
    except Exception as error:  # an unknown name, no network, a damaged file
        raise UserError(f"Cannot load the encoder {name}: {error}") from error
    config = timm.data.resolve_model_data_config(net)
    mean, spread = (torch.tensor(config[k], device=device)[:, None, None] for k in ("mean", "std"))
    net = net.to(device, memory_format=torch.channels_last).eval()

    def encode(x: Tensor) -> Tensor:
        x = (resized(x, side or config["input_size"][-1]) - mean) / spread  # grey becomes RGB
        try:
            return net(x.contiguous(memory_format=torch.channels_last))
        except AssertionError as error:  # how timm refuses a size
            raise UserError(f"{name} takes no image_size={side}: {error}") from error

    return encode


def resized(x: Tensor, side: int | None) -> Tensor:
    if side is None or x.shape[2:] == (side, side):
        return x
    return F.interpolate(x, (side, side), mode="bicubic", antialias=side < x.shape[2]).clamp(0, 1)

"""CN-DPM's settings and their published values (docs/generative-methods.md)."""

from typing import Any, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from oddl.base.settings import Settings


class CnDpmSettings(Settings):
    lr: PositiveFloat = 1e-4
    """Adam's learning rate for the classifiers."""
    vae_lr: PositiveFloat = 4e-4
    """Adam's learning rate for the VAEs."""
    wake_factor: PositiveFloat = 1
    """Multiplies an expert's learning rates once its sleep is over."""
    gradient_clip: PositiveFloat = 0.5
    """Bound on each entry of a gradient."""

    log_alpha: float = -400
    """Log of the Dirichlet process's concentration. Higher values make more experts."""
    temperature: PositiveFloat = 0.01
    """Divides the classifiers' log-probabilities when samples are assigned to experts."""
    reference_size: PositiveInt = 784
    """Values per image for which `log_alpha` and `temperature` hold. Other sizes rescale both."""
    usage_threshold: NonNegativeFloat = 0.1
    """An expert takes a step if its responsibilities for a batch add up to more than this."""

    sleep_vae_steps: NonNegativeInt = 8000
    """Updates of a new expert's VAE."""
    sleep_classifier_steps: NonNegativeInt = 2000
    """Updates of a new expert's classifier."""
    sleep_batch: PositiveInt = 50
    """Samples in each of those updates, drawn with replacement."""
    weight_decay: NonNegativeFloat = 1e-5
    """Weight of the squared norm of an expert's own parameters, during its sleep."""

    latent: PositiveInt = 16
    """Size of the latent vector."""
    latent_draws: PositiveInt = 16
    """Draws that the reconstruction error is averaged over in training; most of the cost."""
    test_draws: PositiveInt = 16
    """The same when predicting."""
    vae_widths: tuple[PositiveInt, ...] = (64, 16)
    """Base width of the first expert's encoder (and of all decoders), and of later encoders."""
    classifier_widths: tuple[PositiveInt, ...] = (64, 16)
    """Base width of the first expert's classifier, and of later ones."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.memory < 1:
            raise ValueError("CN-DPM makes experts from its memory, so memory must be at least 1")
        if len(self.vae_widths) != 2 or len(self.classifier_widths) != 2:
            raise ValueError("vae_widths and classifier_widths each take two numbers: first, later")
        return self


COLOUR = {
    "reference_size": 3 * 32 * 32,
    "usage_threshold": 0,
    "sleep_vae_steps": 4000,
    "sleep_classifier_steps": 1000,
    "latent": 64,
    "vae_widths": (32, 4),
    "classifier_widths": (20, 4),
}
CIFAR100 = COLOUR | {"log_alpha": -300, "vae_lr": 1e-4, "lr": 2e-4, "wake_factor": 0.2}
DEFAULTS: dict[str, dict[str, Any]] = {
    "mnist": {},
    # Unpublished, so chosen on validation data. At this α every sample counts as novel.
    "permuted-mnist": {
        "log_alpha": 200,
        "sleep_vae_steps": 2000,
        "latent_draws": 1,
        "test_draws": 1,
    },
    "cifar10": COLOUR | {"log_alpha": -450, "vae_lr": 2e-4, "lr": 5e-3, "wake_factor": 0.1},
    "cifar100": CIFAR100,
    "miniimagenet": CIFAR100,
}
PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "sleep_vae_steps": 120,
        "sleep_classifier_steps": 60,
        "sleep_batch": 32,
        "latent_draws": 1,
        "test_draws": 4,
        "lr": 6e-3,
        "vae_lr": 5e-3,
        "wake_factor": 0.1,
        "log_alpha": -400,
    },
    "tiny": {
        "sleep_vae_steps": 2,
        "sleep_classifier_steps": 2,
        "sleep_batch": 8,
        "latent_draws": 2,
        "test_draws": 2,
        "lr": 1e-2,
        "log_alpha": -10,
        "vae_widths": (8, 4),
        "classifier_widths": (8, 4),
    },
}

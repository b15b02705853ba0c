"""ODDL's settings, their defaults per data set, and the published recipes (docs/oddl.md)."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from oddl.base.settings import AddedLater, Settings
from oddl.learning.nets.vae import Likelihood


class ComponentSettings(Settings):
    """A component's networks and budget. Dynamic-OCM has the same."""

    lr: PositiveFloat = 1e-3
    """Adam's learning rate for the classifiers."""
    vae_lr: PositiveFloat = 3e-3
    """Adam's learning rate for the VAEs."""
    train_batch: PositiveInt = 64
    """Stored samples in each update."""
    updates_per_sample: NonNegativeFloat = 0.1
    """Classifier updates that each arriving sample pays for."""
    final_epochs: Annotated[NonNegativeFloat, AddedLater(0)] = 0
    """The classifier's passes over the memory just before a component freezes, and before
    predicting. Their learning rate falls to zero."""
    vae_share: NonNegativeFloat = 1
    """VAE updates per classifier update, along the stream."""
    final_vae_updates: NonNegativeInt = 600
    """More VAE updates just before a component freezes, and before predicting."""
    anneal_vae: bool = False
    """Lower the learning rate to zero over those last updates."""

    vae_widths: tuple[PositiveInt, ...] = (200,)
    """Hidden layers of the encoder; the decoder mirrors them. `[]` makes both linear."""
    vae_side: Annotated[PositiveInt | None, AddedLater(None)] = None
    """The VAEs model images averaged down to this side; none means whole images."""
    latent: PositiveInt = 24
    """Size of the latent vector."""
    likelihood: Likelihood = "bernoulli"
    """The ELBO's reconstruction term. `gaussian` is `squared-error` with no output sigmoid."""
    reconstruction_weight: Annotated[PositiveFloat, AddedLater(1.0)] = 1
    """Multiplies that term."""
    solve_vae: Annotated[bool, AddedLater(False)] = False
    """A linear `gaussian` VAE takes the ELBO's exact maximum, in place of any updates."""
    vae_decay: Annotated[float, Field(ge=0, le=1), AddedLater(1.0)] = 1
    """For that maximum, each check's memory counts so many times as much as the next one's."""
    recipe: Annotated[Literal["adam", "cifar-scripts"], AddedLater("adam")] = "adam"
    """`cifar-scripts`: plain SGD for classifiers, and RMSProp for VAEs that are linear."""


class OddlSettings(ComponentSettings):
    threshold: PositiveFloat = 0.25
    """λ of Eq. 18."""
    loss: Literal["label-distance", "zero-one"] = "label-distance"
    """L: the difference of two predicted class numbers, or whether they differ."""
    expand: bool = True
    """Off: a single classifier that learns from the memory."""
    at_boundaries: Annotated[bool, AddedLater(False)] = False
    """A control that is told where each task begins, and expands there and nowhere else."""
    initial_memory: Literal["empty", "keep"] = "empty"
    """What happens to the memory when the first component freezes."""

    epochs_per_sample: NonNegativeFloat = 0
    """Passes over the memory that each arriving sample pays for, on top of its updates."""
    train_when_full: bool = True
    """Off: Algorithm 1 as printed, which stops training once the memory is full."""
    shared_vae_layers: NonNegativeInt = 0
    """First layers of the encoder and the decoder that later components take from the first."""
    generation_latents: Literal["normal", "uniform"] = "normal"
    """Generate from the prior, or from U(−1, 1) like the released scripts."""

    check_every: PositiveInt = 50
    """Arriving samples between two checks of a full memory."""
    check_samples: PositiveInt | None = 250
    """Stored samples that a check compares; none means all."""
    generated_samples: PositiveInt | None = 64
    """Images that each frozen component generates; none means as many as the memory holds."""
    regenerate: bool = False
    """Generate anew for each check, and not once on freezing."""
    generated_term: Literal["mean", "one-draw", "none"] = "one-draw"
    """Eq. 19 takes the mean over the generated images, one of them per stored sample, or none."""
    rescore: bool = False
    """Score the whole memory at each check. Off: a sample keeps its first score."""
    bursts: Annotated[bool, AddedLater(False)] = False
    """The scripts' loop: the first component stays untrained, the memory runs over by
    `check_every`, and whole epochs come just before each check."""
    discrepancy_chunk: Annotated[PositiveInt | None, AddedLater(None)] = None
    """Take Eq. 17's absolute difference per chunk of so many images, then the mean."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.memory < 1:
            raise ValueError("ODDL learns from its memory alone, so memory must be at least 1")
        if self.shared_vae_layers > len(self.vae_widths):
            raise ValueError("shared_vae_layers is more than the hidden layers in vae_widths")
        if self.shared_vae_layers and self.recipe != "adam":
            raise ValueError("the scripts' VAEs share no layers, so shared_vae_layers must be 0")
        return self


PAPER_THRESHOLDS = {
    "mnist": 0.2,
    "permuted-mnist": 1.5,
    "cifar10": 0.45,
    "cifar100": 3.0,
    "miniimagenet": 1.2,
}
VALIDATED_THRESHOLDS = {"mnist": 0.25, "permuted-mnist": 0.1, "cifar10": 0.2, "cifar100": 0.1}
LOW_BUDGET_THRESHOLDS = {"cifar10": 0.2, "cifar100": 0.5, "miniimagenet": 1.2}
THRESHOLDS = PAPER_THRESHOLDS | VALIDATED_THRESHOLDS
TYPICAL_FROZEN_COMPONENTS, SAMPLES_PER_COMPONENT = 4, 5000
SCRIPT_THRESHOLDS = {"cifar10": 0.35, "cifar100": 2.0}
SCRIPT_EPOCHS_PER_50_SAMPLES = {"mnist": 200, "permuted-mnist": 200, "cifar10": 50}


LOW_BUDGET = {
    "train_batch": 32,
    "updates_per_sample": 0.1,
    "final_epochs": 0,
    "vae_side": 8,
    "vae_widths": (),
    "latent": 32,
    "likelihood": "gaussian",
    "reconstruction_weight": 8,
    "solve_vae": False,
    "vae_decay": 1,
    "vae_lr": 0.02,
    "final_vae_updates": 4000,
    "anneal_vae": True,
}


def component_defaults(data: str) -> dict[str, Any]:
    """The class's own defaults were chosen on Split MNIST, and these on the CIFAR sets."""
    if data.endswith("mnist"):
        return {}
    return LOW_BUDGET | {
        "train_batch": 16,
        # A larger memory holds nearly all that a component sees, so training can wait for it.
        "updates_per_sample": 0.2 if data == "cifar10" else 0.025,
        "final_epochs": 5,
        "vae_side": 16,
        "latent": 128,
        "reconstruction_weight": 16,
        "solve_vae": True,
        "vae_decay": 0.92,
    }


def low_budget(data: str) -> dict[str, Any]:
    return {} if data.endswith("mnist") else LOW_BUDGET


def defaults(data: str) -> dict[str, Any]:
    settings = component_defaults(data) | {"threshold": THRESHOLDS[data]}
    if not data.endswith("mnist"):
        settings |= {"check_every": 250, "check_samples": 128, "generated_samples": 32}
    return settings


def passes_per_sample(settings: Mapping[str, Any]) -> float:
    memory = settings["memory"]
    trained = settings["updates_per_sample"] * settings["train_batch"]
    trained += settings["epochs_per_sample"] * memory
    trained += settings["final_epochs"] * min(1, memory / SAMPLES_PER_COMPONENT)
    compared = memory if settings["rescore"] else settings["check_samples"] or memory
    generated = TYPICAL_FROZEN_COMPONENTS * (settings["generated_samples"] or memory)
    checked = (compared + generated) / max(settings["check_every"], settings["batch_size"])
    has_costly_vae = settings["network"] == "mlp" or settings["vae_side"] is None
    return trained * (1 + settings["vae_share"] * has_costly_vae) + checked / 3


def presets(data: str) -> dict[str, dict[str, Any]]:
    small_vae = data.endswith("mnist")
    paper = {
        "threshold": PAPER_THRESHOLDS[data],
        "initial_memory": "keep",
        "lr": 1e-4,
        "vae_lr": 1e-4,
        "train_batch": 64,
        "updates_per_sample": 0,
        "epochs_per_sample": 10,
        "vae_share": 1,
        "final_epochs": 0,
        "final_vae_updates": 0,
        "anneal_vae": False,
        "solve_vae": False,
        "vae_decay": 1,
        "vae_side": None,
        "reconstruction_weight": 1,
        "vae_widths": (200, 200) if small_vae else (2000, 1500, 1000, 600, 300, 200),
        "latent": 50 if small_vae else 200,
        "likelihood": "squared-error",
        "check_every": 1,
        "check_samples": None,
        "generated_samples": None,
        "regenerate": True,
        "generated_term": "one-draw",
        "rescore": True,
    }
    scripts = paper | {
        "threshold": SCRIPT_THRESHOLDS.get(data, PAPER_THRESHOLDS[data]),
        "epochs_per_sample": SCRIPT_EPOCHS_PER_50_SAMPLES.get(data, 10) / 50,
        "generation_latents": "uniform",
        "check_every": 50,
        "generated_term": "mean",
        "bursts": True,
    }
    if not small_vae:
        scripts |= {
            "network": "script-resnet",
            "recipe": "cifar-scripts",
            "train_batch": 32,
            "vae_widths": (2000, 1500, 1000, 600, 300),
            "discrepancy_chunk": 64,
            "generated_term": "none",
        }
    single_model = {"expand": False, "vae_share": 0, "final_vae_updates": 0}
    return {
        "paper": paper,
        "scripts": scripts,
        "low-budget": low_budget(data) | {"threshold": (THRESHOLDS | LOW_BUDGET_THRESHOLDS)[data]},
        "single-model": single_model,
        "quick": {"final_vae_updates": 50, "check_every": 30, "generated_samples": 32},
        "tiny": {
            "train_batch": 8,
            "final_vae_updates": 2,
            "check_every": 10,
            "generated_samples": 8,
            "vae_widths": (32,),
        },
    }

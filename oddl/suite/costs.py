"""About how long a run takes on one core, and how much memory it needs.

A rough count of the work is corrected by the stored runs most like the one asked about.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any

from oddl.methods.registry import METHODS
from oddl.results.records import Record
from oddl.training.runs import Run

TRAINING_IMAGES = {"mnist": 60_000, "cifar10": 50_000, "cifar100": 50_000, "miniimagenet": 48_000}
SECONDS_PER_PASS = {"mlp": 5e-5, "slim-resnet": 6e-3, "resnet": 5e-2}  # forward and backward
# Passes per arriving sample, where that is far from replay's two.
PASSES = {
    **dict.fromkeys(("finetune", "iid-online"), 1),
    **dict.fromkeys(("slda", "er-a", "der++", "cope"), 3),
    **dict.fromkeys(("mir", "er-gmed", "er-a-gmed"), 7),
    **dict.fromkeys(("mir-gmed", "gss", "randumb", "gdumb"), 13),
    **dict.fromkeys(("gem", "dynamic-ocm"), 20),
}
TYPICAL_FROZEN_COMPONENTS = 4
SECONDS_TO_SET_UP = 1


def samples_in(settings: Mapping[str, Any], family: str) -> int:
    available = 4_000 if settings["dataset"] == "mnist-5k" else TRAINING_IMAGES[family]
    per_task = settings["samples_per_task"]
    return min(available, per_task * settings["tasks"]) if per_task else available


def rough_seconds(method: str, settings: Mapping[str, Any], family: str) -> float:
    per_pass = SECONDS_PER_PASS[settings["network"]] * (7 if family == "miniimagenet" else 1)
    if method in ("slda", "randumb"):  # they have no network
        per_pass = SECONDS_PER_PASS["mlp"] * (1 if family == "mnist" else 4)
    if method.startswith("oddl") and method in METHODS:
        passes = _oddl_passes(settings)
    elif method == "cn-dpm":
        passes = _cn_dpm_passes(settings, samples_in(settings, family))
    elif method == "curl":
        steps = settings["steps_per_task"] * settings["train_batch"] * settings["tasks"]
        passes = 15 if settings["single_pass"] else 2.5 * steps / samples_in(settings, family)
    else:
        replayed = (10 + settings.get("replay_batch", 10)) / 20
        passes = PASSES.get(method, 2) * settings.get("iterations", 1) * replayed
    return SECONDS_TO_SET_UP + samples_in(settings, family) * passes * per_pass


def _oddl_passes(settings: Mapping[str, Any]) -> float:
    memory = settings["memory"]
    trained = settings["updates_per_sample"] * settings["train_batch"]
    trained += settings["epochs_per_sample"] * memory
    compared = memory if settings["rescore"] else settings["check_samples"] or memory
    generated = TYPICAL_FROZEN_COMPONENTS * (settings["generated_samples"] or memory)
    checked = (compared + generated) / max(settings["check_every"], settings["batch_size"])
    return trained * (1 + settings["vae_share"] * (settings["network"] == "mlp")) + checked / 3


def _cn_dpm_passes(settings: Mapping[str, Any], samples: int) -> float:
    """With about one expert per task, whose sleep does not depend on the stream's length."""
    per_decoding = 0.2 if settings["network"] == "mlp" else 0.04
    decodings = settings["latent_draws"] * per_decoding
    asleep = settings["sleep_vae_steps"] * decodings + settings["sleep_classifier_steps"] / 2
    return 4 + 3 * decodings + settings["tasks"] * settings["sleep_batch"] * asleep / samples


class Estimator:
    def __init__(self, records: Iterable[Record]) -> None:
        self.corrections: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for record in records:
            if record.status == "finished" and record.environment.device == "cpu":
                try:
                    rough = rough_seconds(record.method, record.settings, record.data.family)
                except (KeyError, TypeError):  # a user's method with settings of its own meaning
                    continue
                for key in _likenesses(record.method, record.benchmark, record.settings):
                    self.corrections[key].append(record.cpu_seconds / rough)

    def seconds(self, run: Run, probing_seconds: float = 0) -> float:
        settings, method, family = run.settings, run.method.name, run.data.family
        keys = _likenesses(method, run.benchmark.name, settings)
        ratios = next((self.corrections[key] for key in keys if key in self.corrections), [1.0])
        share = samples_in(settings, family) / TRAINING_IMAGES[family]
        return median(ratios) * rough_seconds(method, settings, family) + share * probing_seconds


def _likenesses(method: str, benchmark: str, settings: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """From the same cell to any run of the same method on the same network."""
    cell = str(sorted((key, str(value)) for key, value in settings.items() if key != "timed_alone"))
    network = settings["network"]
    return [(method, benchmark, cell), (method, network, benchmark), (method, network)]


def memory_mb(run: Run) -> int:
    return {"mnist": 1500, "miniimagenet": 8000}.get(run.data.family, 2000)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{math.ceil(seconds)} s"

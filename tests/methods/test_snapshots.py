"""A change of behaviour must raise a method's revision, or stale runs would stay in the tables.

Each snapshot holds a few steps of one revision. After raising a revision, or for a new method, run
this file with `--store-snapshots`. That never overwrites a revision's snapshot.
"""

import inspect
import json
import pkgutil
import textwrap
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn

from oddl.base.state import parts
from oddl.learning.kernels import compiled
from oddl.methods.registry import METHODS, find_method
from oddl.streams.protocols import STREAM_REVISION
from oddl.training import loop
from oddl.training.contract import Subject

SNAPSHOTS = Path(__file__).parent / "snapshots"
COUNTS = ("updates", "samples_processed", "samples_stored", "components", "parameters")
VARIANTS = [name for name in METHODS if name.startswith("oddl") and name != "oddl-plus"]
# A ResNet's rounding errors grow quickly, so it gets a single step.
ONE_STEP = {"tasks": 1, "samples_per_task": 10}
# kind: (images, settings). Colour images bring each method's colour defaults.
KINDS = {
    "grey": ("grey", {}),
    "colour": ("colour", ONE_STEP),
    "batch-norm": ("colour", ONE_STEP),
    "colour-defaults": ("colour", {"network": "mlp"}),
    "solved": ("colour", {"network": "mlp", "vae_widths": ()}),
    "expanding": ("grey", {"tasks": 3, "batch_size": 3, "memory": 8, "check_every": 3}),
}
CASES = [
    *((method, kind) for method in METHODS for kind in ("grey", "colour-defaults")),
    *((method, "expanding") for method in VARIANTS),
    ("finetune", "colour"),
    ("finetune", "batch-norm"),
    ("cn-dpm", "colour"),
    ("oddl-s", "solved"),
    ("dynamic-ocm", "solved"),
]


@pytest.fixture(autouse=True)
def published_batches(monkeypatch):
    """As on the paper's benchmarks, whose stored runs the snapshots guard."""
    monkeypatch.setattr(loop, "keeps_published_batches", lambda run: True)


def squared_norm(tensors):
    return sum(float(tensor.detach().double().square().sum()) for tensor in tensors)


@torch.no_grad()
def behaviour(outcome):
    """Sums that a refactoring leaves alone, whatever it calls the attributes."""
    predictor, x = outcome.witness.predictor, outcome.witness.test_images
    nets = set(parts(predictor, nn.Module))
    own = [value for value in vars(predictor).values() if isinstance(value, Tensor)]
    traces = outcome.record.traces
    return {
        "counts": {field: getattr(outcome.record, field) for field in COUNTS},
        "norms": sorted(round(squared_norm(net.parameters()), 4) for net in nets),
        "buffers": round(sum(squared_norm(net.buffers()) for net in nets), 4),
        "memory": round(squared_norm(memory.x for memory in predictor.memories), 4),
        "other_state": round(squared_norm(own), 4),
        "discrepancies": [value for _, value in traces.get("min_discrepancy", [])],
        "affinities": squared_norm(
            [predictor.affinities(x)] if hasattr(predictor, "affinities") else []
        ),
        "predictions": predictor.predict(x).tolist(),
    }


def subject_of(method, kind, folder):
    images, settings = KINDS[kind]
    if kind == "colour-defaults" and method in (*VARIANTS, "dynamic-ocm"):
        settings = settings | {"vae_widths": ()}  # which the tiny preset would replace
    if kind == "expanding":
        settings = settings | {"threshold": 0.5, "updates_per_sample": 1, "samples_per_task": 33}
    return Subject(method, images, folder, precision="float32", **settings)


def read_snapshot(method, kind):
    path = SNAPSHOTS / f"{method}.{kind}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def differences(method, kind, folder):
    """At the stored settings, since a new default renames a run and needs no new revision."""
    snapshot = read_snapshot(method, kind)
    settings = find_method(method).learner.settings_type.as_stored(snapshot["settings"])
    found = behaviour(subject_of(method, kind, folder).train(**settings))
    tolerances = {key: {"abs": 0.005} for key in ("norms", "memory", "discrepancies")}
    tolerances |= {key: {"rel": 1e-3} for key in ("buffers", "other_state", "affinities")}
    changed = sum(
        a != b for a, b in zip(found["predictions"], snapshot["predictions"], strict=True)
    )
    near_ties = 1
    return [
        *(
            k
            for k, t in tolerances.items()
            if k in snapshot and found[k] != pytest.approx(snapshot[k], **t)
        ),
        *["counts"] * (found["counts"] != snapshot["counts"]),
        *["predictions"] * (changed > near_ties),
    ]


@pytest.mark.parametrize(("method", "kind"), CASES, ids=[":".join(case) for case in CASES])
def test_behaviour_is_that_of_the_revision(method, kind, tmp_path, request):
    revision = [find_method(method).revision, STREAM_REVISION]
    if read_snapshot(method, kind).get("revision") != revision:
        assert request.config.getoption("--store-snapshots"), (
            f"{method} has no snapshot for revision {revision}"
        )
        usual = subject_of(method, kind, tmp_path).usual
        settings = {k: v for k, v in usual.record.settings.items() if k != "dataset"}
        snapshot = {"revision": revision, "settings": settings, **behaviour(usual)}
        (SNAPSHOTS / f"{method}.{kind}.json").write_text(json.dumps(snapshot) + "\n")
    advice = f"{method} behaves differently: raise its revision, then pass --store-snapshots"
    assert differences(method, kind, tmp_path) == [], advice


@pytest.mark.parametrize("method", VARIANTS)
def test_the_stored_runs_both_expand_and_decline_to(method):
    snapshot = read_snapshot(method, "expanding")
    assert (
        min(snapshot["discrepancies"])
        < snapshot["settings"]["threshold"]
        <= max(snapshot["discrepancies"])
    )
    assert snapshot["counts"]["components"] > 2


def test_a_raise_in_a_parent_shows_in_a_subclass_with_a_revision_of_its_own(monkeypatch):
    before = find_method("oddl-gss").revision
    monkeypatch.setattr("oddl.methods.oddl.algorithm.Oddl.revision", 2)
    assert before == "2" != find_method("oddl-gss").revision


EXPANDING, COLOUR = ("oddl-s", "expanding"), "colour-defaults"
EQUATIONS = "oddl.methods.oddl.equations"
# The snapshot that must notice, the function, and the text to change in it.
MISTAKES = {
    "Eq. 17 without its absolute value": (EXPANDING, f"{EQUATIONS}:discrepancies", ".abs()", ""),
    "Eq. 17 on squared distances": (EXPANDING, f"{EQUATIONS}:pair_loss", ".abs()", ".square()"),
    "Eq. 18 on the largest": (EXPANDING, f"{EQUATIONS}:should_expand", ".min()", ".max()"),
    "Eq. 19 without generated images": (
        EXPANDING, f"{EQUATIONS}:sample_scores", " - on_generated", ""),
    "Eq. 19 upside down": (EXPANDING, f"{EQUATIONS}:sample_scores", "return (", "return -("),
    "routing to the worst": (
        EXPANDING, "oddl.learning.learner:Mixture.predict", "argmax", "argmin"),
    "routing without the KL term": (
        EXPANDING, "oddl.learning.nets.vae:VAE.elbo_from", " - divergence.sum(dim=1)", ""),
    "an expansion that keeps the memory": (
        EXPANDING, "oddl.methods.oddl.algorithm:Oddl.expand", "self.memory.clear()", "pass"),
    "a reservoir that favours new samples": (
        ("reservoir", "grey"), "oddl.learning.memory:Reservoir.offer", "+= len(y)", "+= 1"),
    "augmentation that never flips": (
        ("er-a", COLOUR), "oddl.baselines.augment:augment", "-1.0, 1.0", "1.0, 1.0"),
    "augmentation that turns twice as far": (
        ("er-a", COLOUR), "oddl.baselines.augment:augment", "turn * math", "2 * turn * math"),
    "another BatchNorm momentum": (
        ("finetune", "batch-norm"), "oddl.learning.nets.resnet:BatchNorm.forward",
        "self.bias, training", "self.bias, training, 0.11"),
    "a ResNet without shortcuts": (
        ("finetune", "batch-norm"), "oddl.learning.nets.resnet:Block.forward",
        ".add_(self.shortcut(x))", ""),
    "thumbnails by the brightest pixel": (
        ("oddl", COLOUR), "oddl.learning.nets.vae:VAE.modelled", "avg_pool", "max_pool"),
}  # fmt: skip


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_deliberate_mistake_fails_a_snapshot(mistake, tmp_path, monkeypatch):
    case, place, old, new = MISTAKES[mistake]
    if "resnet" in place:  # whose Python the compiled layers stand in for
        monkeypatch.setattr(compiled, "library", None)
        assert not differences(*case, tmp_path)
    function, scope = pkgutil.resolve_name(place), {}
    source = textwrap.dedent(inspect.getsource(function))
    assert old in source
    exec(source.replace(old, new), function.__globals__, scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    assert differences(*case, tmp_path)

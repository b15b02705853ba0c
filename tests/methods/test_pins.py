"""A change of behaviour must raise a method's revision, or stale runs would stay in the tables.

Each pin holds a few steps of one revision. After raising a revision, or for a new method, store
its pin with `pytest tests/methods/test_pins.py --pin`. That never overwrites a revision's pin.
"""

import json
from pathlib import Path

import pytest
from torch import Tensor, nn

from oddl.base.state import parts
from oddl.methods.registry import METHODS, find_method
from oddl.streams.protocols import STREAM_REVISION
from oddl.training.contract import Subject

PINS = Path(__file__).parent / "pins"
CASES = [(method, "grey") for method in METHODS] + [("finetune", "colour")]
COUNTS = ("updates", "samples_processed", "samples_stored", "components", "parameters")


def squared_norm(tensors):
    return sum(float(tensor.detach().double().square().sum()) for tensor in tensors)


def behaviour(outcome):
    """Sums that a refactoring leaves alone, whatever it calls the attributes."""
    predictor = outcome.witness.predictor
    nets = set(parts(predictor, nn.Module))
    own = [value for value in vars(predictor).values() if isinstance(value, Tensor)]
    return {
        "counts": {field: getattr(outcome.record, field) for field in COUNTS},
        "norms": sorted(round(squared_norm(net.parameters()), 4) for net in nets),
        "memory": round(squared_norm(memory.x for memory in predictor.memories), 4),
        "other_state": round(squared_norm(own), 4),
        "predictions": predictor.predict(outcome.witness.test_images).tolist(),
    }


@pytest.mark.parametrize(("method", "images"), CASES, ids=[":".join(case) for case in CASES])
def test_behaviour_is_that_of_the_revision(method, images, tmp_path, request):
    path = PINS / f"{method}.{images}.json"
    revision = [find_method(method).revision, STREAM_REVISION]
    pin = json.loads(path.read_text()) if path.exists() else {}
    # A ResNet's rounding errors grow quickly, so it gets a single step.
    short = {"tasks": 1, "samples_per_task": 10} if images == "colour" else {}
    subject = Subject(method, images, tmp_path, precision="float32", **short)
    if pin.get("revision") != revision:
        assert request.config.getoption("--pin"), f"{method} has no pin for revision {revision}"
        settings = {k: v for k, v in subject.usual.record.settings.items() if k != "dataset"}
        pin = {"revision": revision, "settings": settings, **behaviour(subject.usual)}
        path.write_text(json.dumps(pin) + "\n")

    # The pinned settings, since a new default renames a run and needs no new revision.
    found = behaviour(subject.train(**pin["settings"]))
    advice = f"{method} behaves differently: raise its revision, then run pytest with --pin"
    assert found["counts"] == pin["counts"], advice
    assert found["norms"] == pytest.approx(pin["norms"], abs=0.005), advice
    assert found["memory"] == pytest.approx(pin["memory"], abs=0.005), advice
    assert found["other_state"] == pytest.approx(pin["other_state"], rel=1e-3), advice
    near_ties = 1
    changed = sum(a != b for a, b in zip(found["predictions"], pin["predictions"], strict=True))
    assert changed <= near_ties, advice

"""Prints a digest of each of some short portable runs. It needs a process of its own, to pin it.

`python tests/training/digests.py > tests/training/digests.json` stores them anew.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn

from oddl.base.state import parts
from oddl.methods.registry import METHODS
from oddl.training.contract import Subject
from oddl.training.environment import prepare_process
from oddl.training.portability import UNPORTABLE_METHODS, pin_mkl

ON_BOTH_NETWORKS = "reservoir mir cope oddl-s er-a-gmed gss cn-dpm scr"
RUNS = [
    *(f"{method}:grey" for method in METHODS if method not in UNPORTABLE_METHODS),
    *(f"{method}:colour" for method in ON_BOTH_NETWORKS.split()),
    "oddl:colour:linear",
]


def digest(outcome):
    predictor, x = outcome.witness.predictor, outcome.witness.test_images
    tensors = [t for net in parts(predictor, nn.Module) for t in net.state_dict().values()]
    with torch.no_grad():
        tensors.append(getattr(predictor, "affinities", predictor.predict)(x))
    assert outcome.record.environment.portable
    return hashlib.sha256(b"".join(t.numpy().tobytes() for t in tensors)).hexdigest()[:16]


if __name__ == "__main__":
    prepare_process()
    pin_mkl()
    found = {"torch": torch.__version__}
    for name in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as folder:
            method, images, *linear = name.split(":")
            settings = {"tasks": 2, "samples_per_task": 20} | ({"vae_widths": ()} if linear else {})
            subject = Subject(method, images, Path(folder), **settings)
            found[name] = digest(subject.usual)
    print(json.dumps(found, indent=1))

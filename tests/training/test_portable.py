"""The same bits on every processor. Each one that runs these tests tries that claim."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import SHORT, oddl
from torch.utils._python_dispatch import TorchDispatchMode

from oddl.base.state import CPU
from oddl.learning.kernels import build, compiled
from oddl.methods.registry import METHODS
from oddl.results.records import read_record
from oddl.training.contract import Subject
from oddl.training.portability import UNPORTABLE_METHODS, can_be_portable
from oddl.training.runs import define_run

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(compiled.target not in build.X86, reason="needs compiled AVX2")


def test_short_runs_end_with_the_stored_digests():
    stored = json.loads((HERE / "digests.json").read_text())
    if stored["torch"] != torch.__version__:
        pytest.skip(f"the digests are those of PyTorch {stored['torch']}")
    found = json.loads(subprocess.check_output([sys.executable, HERE / "digests.py"]))
    assert found == stored, "if the arithmetic was changed, raise ARITHMETIC_VERSION"


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__.rstrip("_")
        if name == "pow" and isinstance(args[1], float) and args[1] == 0.5:
            name = "sqrt"
        is_exact = name == "_cdist_forward" and args[3] == 2  # without a matrix product
        is_empty = args and isinstance(args[0], torch.Tensor) and not args[0].numel()
        if not (is_exact or is_empty):
            self.names.add(name)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("images", ["grey", "colour"])
@pytest.mark.parametrize("method", sorted(METHODS.keys() - UNPORTABLE_METHODS))
def test_a_portable_method_avoids_what_cannot_be_pinned(method, images, tmp_path):
    with Operations() as seen:
        Subject(method, images, tmp_path, tasks=2, samples_per_task=20).train()
    assert "index_select" in seen.names
    assert not [name for name in seen.names if re.search("^sqrt|dist|convolution|mkldnn", name)]


@pytest.mark.parametrize(
    ("method", "settings", "expected"),
    [
        ("mir", {"network": "resnet"}, True),
        ("gem", {}, False),
        ("mir", {"precision": "bfloat16"}, False),
        ("mir", {"encoder": "patches"}, False),
        ("oddl", {"network": "script-resnet"}, False),
    ],
)
def test_which_runs_can_be(method, settings, expected):
    assert can_be_portable(define_run(method, "split-mnist", 0, settings), CPU) == expected


@pytest.mark.parametrize(
    ("variables", "kernels", "portable"),
    [
        ({}, "compiled", True),
        ({"MKL_CBWR": "AUTO"}, "compiled", False),
        ({"ODDL_COMPILED": "0"}, "pytorch", False),
    ],
)
def test_a_record_is_portable_only_if_it_was_pinned(variables, kernels, portable, tmp_path):
    oddl("run", "finetune", "split-mnist", *SHORT, "--out", "a.json", cwd=tmp_path, **variables)
    environment = read_record(tmp_path / "a.json").environment
    assert (environment.kernels, environment.portable) == (kernels, portable)

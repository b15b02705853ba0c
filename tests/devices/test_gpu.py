"""`make test-gpu`: the contract on a real card. It needs no Snakemake and no download."""

import pytest
import torch

from oddl.methods.registry import METHODS
from oddl.training import contract
from tests.devices.on_device import answers_of_a_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("images", contract.SHAPES)
@pytest.mark.parametrize("method", METHODS)
def test_contract(method, images, tmp_path):
    subject = contract.Subject(method, images, tmp_path, device=torch.device("cuda"))
    for check in contract.CHECKS:
        check(subject)


def test_a_model_gives_the_cpus_answers(tmp_path):
    on_cpu, on_gpu = (answers_of_a_model("slda", device, tmp_path) for device in ("cpu", "cuda"))
    assert on_cpu == on_gpu

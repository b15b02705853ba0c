"""Every method, resuming and `Model`, on a device that is not the CPU."""

import json
import subprocess
import sys

import pytest

from oddl.methods.registry import METHODS
from tests.devices import on_device

pytestmark = pytest.mark.xdist_group("simulated device")
CASES = ["mixing", *METHODS, *on_device.VARIATIONS]


@pytest.fixture(scope="module")
def failures():
    return json.loads(subprocess.check_output([sys.executable, on_device.__file__, *CASES]))


@pytest.mark.parametrize("case", CASES)
def test_the_simulated_device_gives_the_cpus_result(case, failures):
    assert case not in failures, failures[case]

"""What must hold on any device. `python on_device.py METHOD...` checks the simulated one."""

import functools
import json
import sys
import tempfile
import traceback
from pathlib import Path

import torch

import oddl
from oddl.methods.registry import find_method
from oddl.training import contract

SHORT = {"precision": "float32", "evaluate": "tasks"}
# Beyond the defaults of each method on grey images.
VARIATIONS = {
    "colour": ("reservoir", "colour", {"samples_per_task": 10, "ema": 0.5}),
    "colour views": ("pcr", "colour", {"samples_per_task": 10}),
    "colour experts": ("cn-dpm", "colour", {"samples_per_task": 10}),
    "colour gradients": ("gss", "colour", {"samples_per_task": 10, "memory": 7}),
    "colour patches": ("oddl-plus", "colour", {}),
    "expanding": ("oddl-s", "grey", {"threshold": 1e-6}),
    "solved VAE": ("oddl", "colour", {"network": "mlp", "vae_widths": ()}),
    "scripts": ("oddl-s", "colour", {"preset": "scripts,tiny", "epochs_per_sample": 0.1}),
    "features": ("reservoir", "grey", {"encoder": "patches", "stream": "si-blurry"}),
}


def gives_the_cpus_result(case, device, folder):
    method, images, settings = VARIATIONS.get(case, (case, "grey", {}))
    on_cpu = contract.Subject(method, images, folder, **SHORT | settings)
    there = contract.Subject(method, images, folder, device=device, **SHORT | settings)
    assert on_cpu.usual.record.differences(there.usual.record) == []
    if "stream" not in settings:
        contract.resumes_exactly(there)
    if not find_method(method).learner.uses_boundaries and "stream" not in settings:
        first, second = (answers_of_a_model(method, each, folder) for each in ("cpu", device))
        assert first == second


def answers_of_a_model(method, device, folder):
    x = torch.rand(30, 1, 6, 6, generator=torch.Generator().manual_seed(0))
    model = oddl.Model(method, shape=(1, 6, 6), classes=3, device=device, preset="tiny", memory=10)
    model.observe(x[:20], torch.arange(20) % 3)
    model.save(folder / "model")
    model = oddl.Model.load(folder / "model", device=device)
    model.observe(x[20:], torch.arange(10) % 3)
    return model.predict(x).tolist()


def refuses_to_mix(device, folder):
    try:
        torch.ones(2, device=device) + torch.ones(2)
    except RuntimeError:
        return
    raise AssertionError("the device took a tensor from the CPU")


if __name__ == "__main__":
    from simulated import DEVICE

    failures = {}
    for case in sys.argv[1:]:
        check = (
            refuses_to_mix if case == "mixing" else functools.partial(gives_the_cpus_result, case)
        )
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(DEVICE, Path(folder))
            except Exception:
                failures[case] = traceback.format_exc()
    print(json.dumps(failures))

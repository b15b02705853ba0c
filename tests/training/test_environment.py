"""What a record says of where it ran, and what is asked of a GPU."""

import signal
from functools import partial

import pytest
import torch

from oddl.base.errors import Interrupted, UserError
from oddl.base.state import CPU
from oddl.training import environment
from oddl.training.loop import train
from oddl.training.runs import define_run


def test_a_resumed_record_names_every_place(tmp_path, monkeypatch):
    run = define_run("finetune", "split-mnist", 0, {"dataset": "mnist-5k", "samples_per_task": 10})
    for place in ("first", "first", "second"):
        monkeypatch.setattr(environment, "hardware", lambda device, place=place: place)
        with pytest.raises(Interrupted):
            train(run, CPU, tmp_path / "c", progress=lambda *_: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr(environment, "hardware", lambda device: "last")
    found = train(run, CPU, tmp_path / "c").environment
    assert [place.hardware for place in found.all] == ["first", "second", "last"]
    assert found.differences(train(run).environment) == ["hardware"]


def test_exact_kernels_override_the_users_flags_and_restore_them(monkeypatch, request):
    matmul, convolution = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    for owner in (matmul, convolution):
        request.addfinalizer(partial(setattr, owner, "fp32_precision", owner.fp32_precision))
        owner.fp32_precision = "tf32"
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")

    def flags():
        deterministic = torch.are_deterministic_algorithms_enabled()
        return matmul.fp32_precision, convolution.fp32_precision, deterministic

    with environment.exact_kernels():
        assert flags() == ("ieee", "ieee", True)
    assert flags() == ("tf32", "tf32", False)


def test_a_gpu_with_too_old_a_driver_is_named(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert environment.choose_device("auto") == CPU
    assert "driver" in capsys.readouterr().err
    with pytest.raises(UserError, match="driver"):
        environment.choose_device("cuda")


def test_arm_processors_have_names_of_their_own(monkeypatch):
    names = set()
    for part in ("0xd0c", "0xd40"):
        fields = {"CPU implementer": "0x41", "CPU part": part}
        monkeypatch.setattr(environment, "processor_fields", fields.copy)
        names.add(environment.hardware(CPU))
    assert len(names) == 2


def test_apples_matrix_library_gets_pytorchs_threads(monkeypatch):
    monkeypatch.setattr("os.environ", {"OMP_NUM_THREADS": "3"})
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    environment.prepare_process()
    assert environment.os.environ["VECLIB_MAXIMUM_THREADS"] == "3"

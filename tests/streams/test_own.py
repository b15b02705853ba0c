"""The tasks and the order that a user's data comes with."""

import json

import numpy as np
import pytest
import torch

from oddl.base.errors import UserError
from oddl.commands import verify
from oddl.results.records import write
from oddl.training.inputs import stream_of
from oddl.training.loop import train
from oddl.training.runs import define_run

# An image's pixels all hold its row in the file.
ROWS = np.arange(60)
ARRAYS = {
    "x_train": ROWS.repeat(16).reshape(60, 4, 4).astype(np.uint8),
    "y_train": ROWS % 2,
    "task_train": np.array(["day10", "day2", "day1"]).repeat(20),
    "x_test": (100 + ROWS[:12]).repeat(16).reshape(12, 4, 4).astype(np.uint8),
    "y_test": ROWS[:12] % 2,
    "task_test": np.array(["day1", "day2", "day10"]).repeat(4),
}


@pytest.fixture
def run_on(tmp_path):
    def define(settings=None, **changes):
        arrays = {key: value for key, value in (ARRAYS | changes).items() if value is not None}
        np.savez(tmp_path / "my.npz", **arrays)
        return define_run("finetune", str(tmp_path / "my.npz"), 0, settings)

    return define


def stream(run):
    return stream_of(run, torch.device("cpu"))[0]


def rows(samples):
    return samples.images[samples.rows, 0, 0, 0].tolist()


@pytest.mark.parametrize("settings", [{}, {"image_size": 2}])
def test_tasks_arrive_in_natural_order_and_are_scored_on_their_own_images(run_on, settings):
    found = stream(run_on(settings))
    assert (found.task_names, found.task_ends) == (("day1", "day2", "day10"), [20, 40, 60])
    assert sorted(rows(found.train)[:20]) == list(range(40, 60)) != rows(found.train)[:20]
    assert sorted(rows(found.test.of_task(2))) == [108, 109, 110, 111]


@pytest.mark.parametrize(
    "changes",
    [{}, {"task_train": None}, {"task_train": ROWS % 3, "task_test": ROWS[:12] % 3}],
    ids=["tasks", "none", "interleaved"],
)
def test_the_given_order_is_that_of_the_file(run_on, changes):
    run = run_on({"order": "given", "image_size": 2}, **changes)
    assert rows(stream(run).train) == ROWS.tolist()


def test_in_the_given_order_tasks_are_scored_as_they_arrive(run_on):
    found = stream(run_on({"order": "given", "samples_per_task": 2}))
    assert rows(found.train) == [0, 1, 20, 21, 40, 41]
    assert found.task_names == ("day10", "day2", "day1")
    assert sorted(rows(found.test.of_task(0))) == [108, 109, 110, 111]


def test_test_images_without_tasks_all_weigh_the_same(run_on):
    assert len(stream(run_on(task_test=None)).test.of_task(1)) == 12
    found = stream(run_on(task_test=None, y_train=np.where(ROWS < 20, 0, ROWS % 2)))
    assert sorted(rows(found.test)) == list(range(100, 112))
    assert set(found.test.of_task(2)[:][1].tolist()) == {0}


def test_held_out_images_come_from_every_task(run_on):
    assert stream(run_on({"score_on": "validation"})).task_ends == [18, 36, 54]
    unsplit = run_on(x_test=None, y_test=None, task_test=None)
    assert stream(unsplit).task_ends == [16, 32, 48]


def test_a_runs_name_holds_the_tasks_and_the_order_only_if_it_uses_them(run_on):
    backwards = {key: value[::-1] for key, value in ARRAYS.items()}
    swapped = {"task_train": ARRAYS["task_train"][::-1]}
    assert run_on().name == run_on(**backwards).name != run_on(**swapped).name
    assert run_on({"order": "given"}).name != run_on({"order": "given"}, **backwards).name
    assert run_on({"own_tasks": "false"}).name == run_on(task_train=None).name


@pytest.mark.parametrize(
    ("settings", "changes", "cause"),
    [
        ({"tasks": 2}, {}, "3 tasks of its own"),
        ({"stream": "gaussian"}, {}, "own_tasks=false"),
        ({"own_tasks": True}, {"task_train": None}, "names no tasks"),
        ({"order": "given", "fuzzy": "ramp"}, {}, "order=given"),
        ({}, {"task_test": ["day1"] * 12}, "no test images of task 'day10', 'day2'"),
    ],
)
def test_contradictions_are_refused(run_on, settings, changes, cause):
    with pytest.raises(UserError, match=cause):
        run_on(settings, **changes)


def test_a_record_is_scored_per_task_and_verified(run_on, tmp_path):
    record = train(run_on({"mlp_width": 4}))
    assert list(map(len, record.task_accuracies)) == [1, 2, 3]
    assert (record.task_names, record.task_classes) == (["day1", "day2", "day10"], [[0, 1]] * 3)
    write(tmp_path / "run.json", record)
    with pytest.raises(SystemExit, match="0"):
        verify.main(tmp_path / "run.json", "cpu")
    run_on(task_train=ARRAYS["task_train"][::-1])
    with pytest.raises(UserError, match="is not the data"):
        verify.main(tmp_path / "run.json", "cpu")


@pytest.mark.parametrize("key", ["dataset", "Data_Set", None])
def test_verify_runs_no_data_function_that_only_the_record_names(run_on, tmp_path, key):
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    fields, named = train(run_on()).model_dump(mode="json"), f"{tmp_path}/theirs.py:data"
    del fields["settings"]["dataset"]
    fields["settings"] |= {key: named} if key else {}
    (tmp_path / "run.json").write_text(json.dumps(fields | {"benchmark": named}))
    with pytest.raises(UserError, match="add --dataset"):
        verify.main(tmp_path / "run.json", "cpu")
    assert not (tmp_path / "ran").exists()

"""The further streams, by their defining properties."""

import itertools

import pytest
import torch

from oddl.base.errors import UserError
from oddl.data import Dataset, Split
from oddl.streams import build_stream
from oddl.streams.schedules import naming_values
from oddl.training.runs import define_run

PER_CLASS = 203
LABELS = torch.arange(10).repeat(PER_CLASS)
IMAGES = torch.zeros(len(LABELS), 1, 1, 1, dtype=torch.uint8)
DATA = Dataset("toy", *[Split(IMAGES, LABELS, "")] * 2, tuple("0123456789"))


def stream(seed=0, **settings):
    return build_stream(DATA, define_run("finetune", "split-mnist", 0, settings).stream, seed)


def by_task(built):
    return [built.train.of_task(task)[:][1] for task in range(len(built.task_ends))]


def test_a_given_order_is_the_order_of_arrival():
    built = stream(class_order="9,8,1,0,7,2,6,3,5,4")
    assert [set(y.tolist()) for y in by_task(built)] == [{9, 8}, {1, 0}, {7, 2}, {6, 3}, {5, 4}]
    assert set(built.test.of_task(0)[:][1].tolist()) == {9, 8}


def test_a_seeded_order_repeats_and_depends_on_the_seed():
    first, again, other = (stream(seed, class_order="seeded").task_classes for seed in (0, 0, 1))
    assert first == again != other
    assert sorted(itertools.chain(*other)) == list(range(10))


def test_an_imbalanced_stream_has_its_sizes_and_the_whole_test_set():
    built = stream(task_sizes="40,400,40,40,40")
    assert (list(map(len, by_task(built))), len(built.test)) == ([40, 400, 40, 40, 40], len(LABELS))


@pytest.mark.parametrize("seed", range(8))
def test_si_blurry_moves_only_a_share_of_the_blurry_classes(seed):
    built = stream(seed, stream="si-blurry", batch_size=1, blurry_percent=20)
    assert sorted(built.train.rows.tolist()) == list(range(len(LABELS)))
    assert sorted(itertools.chain(*built.task_classes)) == list(range(10))
    strays = torch.cat(
        [
            y[~torch.isin(y, torch.tensor(own))]
            for y, own in zip(by_task(built), built.task_classes, strict=True)
        ]
    )
    assert len(strays.unique()) <= 5
    assert len(strays) <= 0.2 * 5 * PER_CLASS


def test_si_blurry_is_blurry_and_its_tasks_differ_in_size():
    built = stream(1, stream="si-blurry", blurry_percent=50)
    assert sum(len(y.unique()) for y in by_task(built)) > 10
    assert len(set(map(len, built.task_classes))) > 1
    sharp = stream(1, stream="si-blurry", blurry_percent=0)
    assert sum(len(y.unique()) for y in by_task(sharp)) == 10


@pytest.mark.parametrize(
    ("percent", "tasks", "disjoint"), [(90, 5, 9), (30, 5, 3), (50, 4, 5), (100, 3, 10), (18, 5, 2)]
)
def test_si_blurry_has_the_share_of_disjoint_classes_that_was_asked_for(percent, tasks, disjoint):
    settings = {"disjoint_percent": percent, "blurry_percent": 100, "tasks": tasks, "batch_size": 1}
    counts = []
    for seed in range(20):
        present = [y.unique() for y in by_task(stream(seed, stream="si-blurry", **settings))]
        counts.append(int((torch.cat(present).bincount() == 1).sum()))
    assert min(counts) == disjoint  # a blurry class can stay in one task by chance


def test_only_a_si_blurry_stream_that_their_rounding_would_change_adds_to_a_runs_name():
    def added(**settings):
        return naming_values(define_run("finetune", "split-mnist", 0, settings).stream, 10)

    assert added(tasks=4) == added(stream="si-blurry") == {}
    assert added(stream="si-blurry", tasks=4) == {"disjoint_classes": 5}


def test_each_gaussian_class_comes_and_goes_around_its_peak():
    y = stream(stream="gaussian", class_order="ascending").train[:][1]
    for label in range(1, 9):
        times = (y == label).nonzero()[:, 0] / len(y)
        assert float(times.mean()) == pytest.approx((label + 0.5) / 10, abs=0.03)
        assert 0.02 < float(times.std()) < 0.07


@pytest.mark.parametrize(
    "settings",
    [
        {"stream": "si-blurry"},
        {"stream": "gaussian"},
        {"class_order": "seeded"},
        {"task_sizes": "15,25,35,45,55"},
    ],
)
def test_no_short_batch_gives_a_boundary_away(settings):
    def sizes(built):
        return {batch.stop - batch.start for _, batch in built.batches()}

    assert (sizes(stream(**settings)), sizes(stream())) == ({10}, {6, 10})


@pytest.mark.parametrize(
    ("method", "benchmark", "settings", "cause"),
    [
        ("er", "split-mnist", {"class_order": "1,2,3"}, "each number from 0 to 9"),
        ("er", "split-mnist", {"class_order": "seded"}, "Did you mean 'seeded'"),
        ("er", "split-mnist", {"task_sizes": "2,000,200,200,200"}, "comma"),
        ("er", "split-mnist", {"task_sizes": "5,5"}, "2 values, but tasks=5"),
        ("er", "split-mnist", {"blurry_percent": 30}, "need stream=si-blurry"),
        ("er", "fuzzy-mnist", {"stream": "gaussian"}, "cannot be fuzzy"),
        ("er", "permuted-mnist", {"stream": "si-blurry"}, "Permuted tasks"),
        ("gem", "split-mnist", {"stream": "gaussian"}, "needs task boundaries"),
        ("gdumb", "split-mnist", {"evaluate": 100}, "consolidate_midstream"),
        ("er", "split-mnist", {"evaluate": "0"}, "greater than 0"),
        ("er", "split-mnist", {"memory": "1,000"}, "without commas"),
        ("slda", "split-mnist", {"ema": 0.9}, "means nothing to streaming LDA"),
        ("er", "split-cifar10", {"mlp_width": 100}, "means nothing to slim-resnet"),
        ("er", "split-cifar10", {"encoder": "patches", "network": "resnet"}, "needs images"),
        ("er", "split-cifar10", {"encoder": "patchs"}, "Did you mean 'patches'"),
        ("er", "my.npz", {"dataset": "mnist"}, "needs a built-in benchmark"),
    ],
)
def test_what_makes_no_sense_is_refused_before_any_data_is_read(method, benchmark, settings, cause):
    with pytest.raises(UserError, match=cause):
        define_run(method, benchmark, 0, settings)


def test_the_name_of_a_file_does_not_change_its_stream():
    settings = define_run("finetune", "split-mnist", 0, {"protocol": "cndpm"}).stream
    named = [settings.model_copy(update={"dataset": n}) for n in ("mnist-like/a.npz", "b/a.npz")]
    first, second = (build_stream(DATA, each, 0).train.rows for each in named)
    assert torch.equal(first, second)

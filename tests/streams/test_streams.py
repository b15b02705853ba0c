import hashlib
from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from oddl.base.errors import UserError
from oddl.data import Dataset, Split, load_dataset
from oddl.results.records import DataProfile
from oddl.streams import build_stream, fuzzy
from oddl.streams.protocols import CIFAR100_SUPERCLASS_ORDER, STREAM_REVISION
from oddl.training.runs import define_run


def toy(classes=10, per_class=40):
    def split(count):
        y = torch.arange(classes).repeat(count)
        x = torch.randint(256, (len(y), 1, 3, 3), generator=torch.Generator().manual_seed(count))
        return Split(x.to(torch.uint8), y, "")

    return Dataset("toy", split(per_class), split(3), tuple(map(str, range(classes))), ())


def stream(benchmark="split-mnist", seed=0, data=None, **changes):
    data = data or toy()
    profile = DataProfile(fingerprint="toy", family="mnist", classes=len(data.classes))
    run = define_run(
        "finetune", benchmark, seed, changes, profile if "mnist" in benchmark else None
    )
    return build_stream(data, run.stream, seed, run.benchmark.permuted)


def labels(samples):
    return samples[:][1].tolist()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    classes=st.integers(2, 12),
    tasks=st.integers(1, 12),
    batch=st.integers(1, 50),
    seed=st.integers(0, 99),
    construction=st.sampled_from(["sharp", "ramp", "shuffled"]),
)
def test_every_sample_arrives_once(classes, tasks, batch, seed, construction):
    tasks, data = min(tasks, classes), toy(classes, 17)
    built = stream(seed=seed, data=data, tasks=tasks, batch_size=batch, fuzzy=construction)
    batches = list(built.batches())
    arrived = torch.cat([built.train.rows[positions] for _, positions in batches])
    assert sorted(arrived.tolist()) == list(range(len(data.train)))
    assert sorted(built.test.rows.tolist()) == list(range(len(data.test)))
    for task, positions in batches:
        seen = set(built.train[positions][1].tolist())
        assert 0 < positions.stop - positions.start <= batch
        assert construction != "sharp" or seen <= set(built.task_classes[task])


def test_seven_classes_make_tasks_of_unequal_size():
    assert stream(data=toy(7), tasks=3).task_classes == [[0, 1, 2], [3, 4], [5, 6]]


def test_pixels_are_divided_by_255_and_nothing_else():
    built = stream()
    assert torch.equal(built.train[:][0], toy().train.x[built.train.rows] / 255)


def test_only_cope_keeps_a_tasks_short_last_batch():
    assert stream(samples_per_task=21).task_ends[0] == 21
    assert stream(samples_per_task=21, protocol="gmed").task_ends[0] == 20


def test_cndpm_draws_mnist_with_replacement():
    rows = stream(protocol="cndpm").train.rows
    assert len(rows) == 400
    assert len(rows.unique()) < 300


def test_cifar100_tasks_are_superclasses_except_under_cope():
    assert sorted(CIFAR100_SUPERCLASS_ORDER) == list(range(100))
    first = {p: stream("split-cifar100", data=toy(100, 2), protocol=p) for p in ("cope", "gmed")}
    assert first["cope"].task_classes[0] == [0, 1, 2, 3, 4]
    assert first["gmed"].task_classes[0] == [4, 30, 55, 72, 95]


def test_validation_comes_from_the_training_data_and_is_never_streamed():
    data = toy()
    built = stream(data=data, score_on="validation")
    assert built.test.images is data.train.x
    assert Counter(labels(built.test)) == dict.fromkeys(range(10), 4)
    assert sorted(built.train.rows.tolist() + built.test.rows.tolist()) == list(range(400))


def test_renumbering_changes_the_labels_and_not_the_stream():
    usual, renumbered = stream(), stream(renumber_classes=True)
    assert torch.equal(usual.train.rows, renumbered.train.rows)
    before, after = (labels(s.train) + labels(s.test) for s in (usual, renumbered))
    assert before != after
    assert len(set(zip(before, after, strict=True))) == len(set(after)) == 10


def test_permuted_tasks_share_their_images_and_each_has_its_own_pixel_order():
    data = toy()
    built, other = (stream("permuted-mnist", seed, data, samples_per_task=190) for seed in (0, 1))
    assert built.task_ends[-1] == 1900
    assert len(torch.cat([built.train.rows, other.train.rows]).unique()) == 200
    tests = [built.test.of_task(task)[:][0].flatten(1) for task in range(10)]
    assert torch.equal(tests[0], data.test.x.flatten(1) / 255)
    assert all(torch.equal(test.sort().values, tests[0].sort().values) for test in tests)
    assert len({tuple(test[0].tolist()) for test in tests}) == 10
    assert torch.equal(built.train.permutations, built.test.permutations)


def test_the_ramp_exchanges_an_eighth_and_rises_to_a_half():
    earlier, later = fuzzy.exchange([torch.arange(800), torch.arange(800, 1600)])
    foreign = (earlier >= 800).float()
    assert foreign.sum() == (later < 800).sum() == 100
    assert foreign[:400].sum() == (later[400:] < 800).sum() == 0
    assert foreign[-40:].mean() == pytest.approx(0.5, abs=0.05)
    assert foreign[580:620].mean() == pytest.approx(0.25, abs=0.05)


def test_cndpms_stages():
    tasks = list(torch.arange(60_000).split(12_000))
    source = torch.cat(fuzzy.stages(tasks, torch.Generator().manual_seed(0))) // 12_000
    assert len(source) == 60_000
    assert (source[:6000] == 0).all()
    assert (source[-6000:] == 4).all()
    shares = [stage.float().mean().item() for stage in source[6000:18_000].split(2400)]
    assert shares == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9], abs=0.04)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tasks": 11}, "more than the 10 classes"),
        ({"protocol": "gmed", "batch_size": 500}, "no batch under the gmed protocol"),
    ],
)
def test_an_impossible_stream_is_refused(changes, cause):
    with pytest.raises(UserError, match=cause):
        stream(**changes)


def test_streams_are_those_of_their_revision():
    streams = [
        stream(),
        stream(seed=1, protocol="cndpm", renumber_classes=True),
        stream(score_on="validation"),
        stream("permuted-mnist"),
        stream().shuffled(0),
        *(stream("fuzzy-mnist", fuzzy=kind) for kind in ("ramp", "shuffled", "stages")),
    ]
    content = [((s.train[:][0] * 255).round().tolist(), labels(s.train)) for s in streams]
    digest = hashlib.sha256(str(content).encode()).hexdigest()[:12]
    assert {1: "804c12445358"}[STREAM_REVISION] == digest, (
        "raise STREAM_REVISION and add its digest"
    )


@pytest.mark.parametrize(
    ("benchmark", "protocol", "samples", "scored"),
    [
        ("split-mnist", "cope", 60_000, 10_000),
        ("split-mnist", "gmed", 5_000, 10_000),
        ("permuted-mnist", "gmed", 9_500, 100_000),
        ("split-cifar10", "gmed", 47_500, 10_000),
        ("split-cifar100", "cope", 50_000, 10_000),
    ],
)
def test_real_streams_have_the_published_sizes(real_data, benchmark, protocol, samples, scored):
    data = load_dataset(define_run("finetune", benchmark).stream.dataset)
    built = stream(benchmark, data=data, protocol=protocol)
    assert (len(built.train), len(built.test)) == (samples, scored)

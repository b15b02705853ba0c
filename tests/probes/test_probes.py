import json
import signal

import pytest
import torch

from oddl.base.errors import UserError
from oddl.probes import PROBES
from oddl.probes.images import encode_within_limit
from oddl.probes.sources import MemoryHistory
from oddl.results import extras as layouts
from oddl.training import contract
from oddl.training.checkpoints import Interrupted
from oddl.training.loop import Watcher, train
from oddl.training.runs import define_run

CURVES = ("risk", "bound")
CASES = {  # method: its probes, and further settings
    "reservoir": (CURVES, {}),
    "mir": (CURVES, {}),
    "gss": (CURVES, {}),
    "cope": (CURVES, {}),
    "curl": (CURVES, {"preset": "tiny,single-pass"}),
    "cn-dpm": ((*CURVES, "diversity"), {}),
    "dynamic-ocm": (tuple(PROBES), {}),
    "oddl-s": (tuple(PROBES), {}),
}


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    data = contract.write_toy_data(tmp_path_factory.mktemp("probes") / "toy.npz", (12, 12, 1))

    def define(method, **settings):
        return define_run(method, str(data), 0, contract.SETTINGS | settings)

    return define


def probed(run, names, **loop):
    probes = {name: PROBES[name](run.seed) for name in names}
    record = train(run, watchers=list(probes.values()), **loop)
    results = {name: probe.result() for name, probe in probes.items()}
    return record, json.loads(json.dumps(results, allow_nan=False))


@pytest.mark.parametrize("method", CASES)
def test_probes_leave_the_run_alone_and_fill_the_reports_layouts(run_of, method):
    names, settings = CASES[method]
    run, plain, watched = run_of(method, **settings), contract.Witness(), contract.Witness()
    probes = [PROBES[name](run.seed) for name in names]
    expected = contract.Outcome(train(run, watchers=[plain]), plain)
    found = contract.Outcome(train(run, watchers=[*probes, watched]), watched)
    assert not found.record.differences(expected.record)
    assert found.same_model(expected)

    risk, bound, *_ = (
        layouts.PROBES[name].model_validate(probe.result())
        for name, probe in zip(names, probes, strict=True)
    )
    batch_ends = [21, 42, 63] if found.record.uses_boundaries else [30, 50, 63]
    assert risk.samples == bound.samples == batch_ends
    assert risk.seen == bound.risk
    assert (bound.selection_bound is not None) == (found.record.components is not None)
    for point, measured in enumerate(bound.risk):
        terms = bound.source_risk[point] + bound.discrepancy[point] + bound.eta[point]
        assert measured <= terms + 1e-3  # rounding
        assert bound.selection_bound is None or measured <= bound.selection_bound[point] + 1e-3


def test_a_resumed_run_gives_the_same_record_and_results(run_of, tmp_path):
    def stop(done, total):
        if done == 50:
            signal.raise_signal(signal.SIGTERM)

    run, loop = run_of("oddl-s"), {"checkpoint": tmp_path / "checkpoint", "progress": stop}
    with pytest.raises(Interrupted):
        probed(run, PROBES, **loop)
    record, results = probed(run, PROBES, **loop)
    assert not record.differences(train(run))
    assert results == probed(run, PROBES)[1]
    assert len(results["diversity"]["matrix"]) > 1


def test_risks_are_the_error_rates_that_the_record_shows(run_of):
    record, results = probed(run_of("finetune", lr=0.5), CURVES)
    risk = results["risk"]
    assert risk["test"][-1] == pytest.approx(1 - record.accuracy / 100, abs=1e-4)
    assert risk["seen"][-1] > risk["seen"][0]  # it forgets
    assert risk["memory"] == results["bound"]["eta"] == [None] * 3  # it keeps nothing


def test_history_holds_each_memory_as_it_was_before_the_handover(run_of):
    class Historian(Watcher):
        history = MemoryHistory()

        def after_batch(self, learner, stream):
            self.history.update(learner)

    # Everything is novel, so the memory of 14 is handed over at 16, 30 and 44 samples.
    run = run_of("cn-dpm", log_alpha=1e6, batch_size=4, samples_per_task=20)
    record = train(run, watchers=[Historian()])
    assert [at for at, _ in record.traces["components"]] == [0, 16, 32, 48]
    held = [positions.tolist() for positions in Historian.history.memories()]
    assert held == [list(range(*ends)) for ends in ((0, 12), (16, 28), (32, 44), (48, 60))]


def test_images_have_a_row_per_component_and_cover_the_classes(run_of):
    record, results = probed(run_of("oddl-s"), ["images"])
    images = results["images"]
    assert images["tile"] == [12, 12]
    assert layouts.decode(images["samples"]).height == 12 * record.components
    assert len(images["chosen"]) == 2 * len(contract.LABELS)
    assert set(images["chosen"]) <= set(range(record.components))


def test_tiles_keep_their_places_and_shrink_to_fit():
    shades = torch.tensor([[0, 0.2, 0.4], [0.6, 0.8, 1]]).view(2, 3, 1, 1, 1).expand(2, 3, 1, 4, 5)
    sheet = layouts.decode(encode_within_limit({"originals": shades})["originals"])
    corners = [sheet.getpixel((left, top))[0] for top in (3, 4) for left in (4, 5, 10)]
    assert corners == [0, 51, 102, 153, 204, 255]

    noise = torch.rand(3, 10, 3, 84, 84, generator=torch.Generator().manual_seed(0))
    encoded = encode_within_limit({"originals": noise})
    assert len(json.dumps(encoded)) < 60_000
    assert layouts.decode(encoded["originals"]).height == 3 * encoded["tile"][0]


def test_a_diverged_run_still_has_results(run_of):
    record, results = probed(run_of("oddl-s", lr=1e6), PROBES)
    assert record.status == "diverged"
    assert results["risk"] == {"samples": [0], "memory": [None], "seen": [None], "test": [None]}
    assert results["images"] == {}


@pytest.mark.parametrize(
    ("method", "probe", "reason"),
    [
        ("reservoir", "images", "a VAE each"),
        ("reservoir", "diversity", "needs a mixture"),
        ("curl", "risk", "consolidate_midstream=true"),
    ],
)
def test_a_probe_that_does_not_fit_the_method_says_why(run_of, method, probe, reason):
    with pytest.raises(UserError, match=reason):
        probed(run_of(method), [probe])

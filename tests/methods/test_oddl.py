"""The stages of the algorithm, its variants and its settings."""

import copy

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from oddl.learning.learner import Setup, count_parameters
from oddl.methods.oddl import equations
from oddl.training.runs import define_run

NEVER, ALWAYS = 1e9, 1e-9  # thresholds


def make(method="oddl-s", **settings):
    settings = {"preset": "tiny", "memory": 30, "threshold": NEVER} | settings
    run = define_run(method, "split-mnist", 0, settings)
    return run.method.learner(run.learner, Setup((1, 6, 6), 10))


def feed(learner, samples, batch=10):
    """Noise with labels that drift, and the same whatever the batch size."""
    start = learner.samples_seen
    x = torch.rand(start + samples, 1, 6, 6, generator=torch.Generator().manual_seed(0))
    y = (torch.arange(len(x)) // 30 * 2 + (x[:, 0, 0, 0] > 0.5)) % 10
    for part in zip(x[start:].split(batch), y[start:].split(batch), strict=True):
        learner.learn(*part)
    return learner


def weights(component):
    return parameters_to_vector([*component.classifier.parameters(), *component.vae.parameters()])


def moved(learner, samples):
    before = [weights(component) for component in learner.components]
    feed(learner, samples)
    return [
        not torch.equal(w, weights(c)) for w, c in zip(before, learner.components, strict=False)
    ]


def test_both_train_until_the_memory_fills_and_then_only_the_evaluator():
    learner = make()
    assert moved(learner, 30) == [True, True]
    assert learner.traces["initial_stage_end"][0][0] == 30
    assert moved(learner, 50) == [False, True]


def test_the_first_component_is_no_copy_of_the_evaluator():
    first, evaluator = feed(make(), 20).components
    assert not torch.equal(weights(first), weights(evaluator))


@pytest.mark.parametrize(("setting", "held"), [("empty", 0), ("keep", 30)])
def test_memory_after_the_initial_stage(setting, held):
    assert len(feed(make(initial_memory=setting), 30).memory) == held


def test_expansion_freezes_the_evaluator_and_empties_the_memory():
    learner = feed(make(threshold=ALWAYS), 60)
    assert learner.traces["components"] == [(0, 2), (60, 3)]
    assert learner.traces["expansions"] == learner.traces["min_discrepancy"]
    assert len(learner.memory) == 0
    assert moved(learner, 10) == [False, False, True]


def test_algorithm_1_as_printed_stops_training_at_a_full_memory():
    assert moved(feed(make(train_when_full=False), 60), 20) == [False, False]


@pytest.mark.parametrize("batch", [1, 5, 20])
def test_budget_and_checks_are_per_sample(batch):
    settings = {"memory": 20, "check_every": 40, "vae_share": 0.5, "final_vae_updates": 3}
    learner = feed(make(**settings), 120, batch)
    # Two components for 20 samples, one for 100, at 0.15 updates a sample; then G_1's last ones.
    assert learner.work.updates == 21 + 3
    assert [at for at, _ in learner.traces["min_discrepancy"]] == [40, 80, 120]


def test_epochs_over_the_memory():
    settings = {"preset": "tiny,single-model", "updates_per_sample": 0, "epochs_per_sample": 0.2}
    # Two epochs per batch, over 10, 20 and 30 samples in training batches of 8.
    assert feed(make(**settings), 30).work.updates == 2 * (2 + 3 + 4)


def held(learner):
    return sorted(learner.memory["arrival"].tolist())


def test_oddl_drops_the_oldest():
    assert held(feed(make("oddl"), 100)) == list(range(70, 100))


def test_oddl_random_admits_every_sample_and_drops_any():
    kept = held(feed(make("oddl-random"), 100))
    assert kept[-10:] == list(range(90, 100))
    assert kept[0] < 70


def test_oddl_reservoir_restarts_its_count_with_the_memory():
    assert feed(make("oddl-reservoir"), 100).memory.offered == 70


def test_oddl_s_drops_the_lowest_scores():
    learner = feed(make(), 60)
    learner.memory["score"][:] = -learner.memory["arrival"]
    assert held(feed(learner, 10)) == [*range(30, 50), *range(60, 70)]


@pytest.mark.parametrize("check_samples", [None, 7])
def test_scores_equal_eq_19_computed_without_caches(check_samples):
    learner = feed(
        make(threshold=ALWAYS, rescore=True, generated_term="mean", check_samples=check_samples), 60
    )
    learner.settings = learner.settings.model_copy(update={"threshold": NEVER})
    *frozen, evaluator = feed(learner, 70).components

    def loss(component, x):
        labels = component.classifier.labels(x), evaluator.classifier.labels(x)
        return equations.pair_loss(*labels, "label-distance")

    generated = zip(frozen, learner.comparison.generated, strict=True)
    terms = [(loss(c, learner.memory.x) - loss(c, x).mean()).abs() for c, (x, _) in generated]
    assert len(terms) == 2
    torch.testing.assert_close(learner.memory["score"], sum(terms) / 2)


def test_without_rescoring_a_sample_keeps_its_first_score():
    learner = feed(make(rescore=False), 60)
    learner.memory["score"][:] = 100.0
    scores = feed(learner, 10).memory["score"]
    assert ((scores == 100) == (learner.memory["arrival"] < 60)).all()
    assert scores.isfinite().all()


def test_each_image_goes_to_the_component_with_the_highest_elbo():
    learner = make(final_vae_updates=0)
    for component, (brightness, label) in zip(learner.components, [(-5, 3), (5, 8)], strict=True):
        component.vae.decoder.layers[-1].bias.data.fill_(brightness)
        component.classifier.body.layers[-1].bias.data[label] = 100
    x = torch.tensor([0.0, 1, 1, 0]).view(4, 1, 1, 1).expand(4, 1, 6, 6)
    assert learner.predictor().predict(x).tolist() == [3, 8, 8, 3]


def test_the_last_vae_is_finished_on_a_copy():
    learner = feed(make(), 50)
    before = copy.deepcopy(learner)
    predictor = learner.predictor()
    assert predictor.work.updates == learner.work.updates + learner.settings.final_vae_updates
    assert not torch.equal(weights(predictor.components[-1]), weights(learner.components[-1]))
    assert torch.equal(weights(before.components[-1]), weights(learner.components[-1]))


def test_shared_vae_layers_stay_frozen_count_once_and_survive_loading():
    learner = feed(make(threshold=ALWAYS, shared_vae_layers=1), 60)
    assert moved(learner, 10) == [False, False, True]
    twin = make(threshold=ALWAYS, shared_vae_layers=1)
    twin.load_state_dict(learner.state_dict())
    assert torch.equal(*(weights(feed(each, 10).components[2]) for each in (learner, twin)))
    vae = learner.components[0].vae
    shared = count_parameters(vae.encoder.layers[0], vae.decoder.layers[0])
    assert twin.parameter_counts()["vae"] == 3 * count_parameters(vae) - shared


def test_the_papers_cifar_vae_has_over_20_million_parameters():
    run = define_run("oddl-s", "split-cifar10", 0, {"preset": "paper,single-model"})
    counts = run.method.learner(run.learner, Setup((3, 32, 32), 10)).parameter_counts()
    assert counts["classifier"] == 1_094_750
    assert counts["vae"] > 20_000_000


def test_every_variant_has_the_same_defaults():
    variants = ("oddl", "oddl-s", "oddl-random", "oddl-gss", "oddl-reservoir")
    for benchmark in ("split-mnist", "split-cifar10"):
        settings = [
            define_run(v, benchmark).learner.model_dump(exclude={"gated"}) for v in variants
        ]
        assert settings == settings[:1] * len(variants)


def test_new_samples_reach_the_gss_memory_even_if_their_gradients_agree_with_it(monkeypatch):
    monkeypatch.setattr(
        "oddl.learning.gss.References.cosines",
        lambda stored, new: torch.ones(len(new), len(stored.groups)),
    )
    learner = feed(make("oddl-gss"), 60)
    assert not learner.memory.room
    assert (feed(learner, 60).memory["arrival"] >= 60).any()


SOLVED = {"solve_vae": True, "vae_widths": (), "likelihood": "gaussian", "latent": 4}


def test_the_last_epochs_pass_over_the_memory_of_a_copy():
    learner = feed(make(final_epochs=4, final_vae_updates=0), 50)
    before = learner.work.samples
    assert learner.predictor().work.samples - before == 4 * len(learner.memory)
    assert learner.work.samples == before


@pytest.mark.parametrize("consolidate", [False, True])
def test_a_solved_vae_is_up_to_date_in_any_predictor_and_takes_no_updates(consolidate):
    learner = feed(make(**SOLVED), 50)
    assert learner.work.updates == 3 + 5  # of the two classifiers
    vae = learner.predictor(consolidate).components[-1].vae
    assert torch.allclose(vae.decode(torch.zeros(1, 4)), learner.memory.x.mean(dim=0), atol=1e-5)


def test_a_solved_vae_remembers_earlier_checks_as_far_as_it_is_told():
    def mean_image(decay):
        learner = feed(make("oddl", vae_decay=decay, **SOLVED), 120)
        vae = learner.predictor().components[-1].vae
        return vae.decode(torch.zeros(1, 4)), learner.memory.x.mean(dim=0)

    assert torch.allclose(*mean_image(0), atol=1e-5)
    assert not torch.allclose(*mean_image(1), atol=1e-2)

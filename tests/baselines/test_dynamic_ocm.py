import math

import pytest
import torch
from oddl.baselines.dynamic_ocm import DynamicOcm, DynamicOcmSettings, similarity

from oddl.learning.learner import Setup


class PlainVae:
    """An image's single pixel is both its code and its ELBO."""

    def encode(self, x):
        return x.flatten(1), None

    def elbo(self, x):
        return x.flatten()


class Untrained(DynamicOcm):
    def new_component(self):
        component = super().new_component()
        component.vae = PlainVae()
        return component


def make(kind=Untrained, **settings):
    values = {
        "memory": 7,
        "short_term_share": 3 / 7,
        "kernel_width": 1 / math.sqrt(2),  # the similarity is exp(−distance)
        "expansion_threshold": 10,
        "reference_size": 1,
        "updates_per_sample": 0,
        "final_vae_updates": 0,
        "vae_widths": (2,),
    }
    return kind(DynamicOcmSettings(**values | settings), Setup((1, 1, 1), 2))


def feed(learner, *batches):
    for pixels in batches:
        x = torch.tensor(pixels, dtype=torch.float32).view(-1, 1, 1, 1)
        learner.learn(x, torch.zeros(len(x), dtype=torch.long))
    return learner.memory.x.flatten().tolist()


def test_similarity_matches_a_hand_worked_value():
    scores = similarity(torch.tensor([[0.0, 0.0]]), torch.tensor([[3.0, 4.0], [0.0, 0.0]]), 10)
    assert scores.item() == pytest.approx((math.exp(-5 / (10 * math.sqrt(2))) + 1) / 2)


def test_the_most_similar_samples_above_the_threshold_are_promoted():
    assert feed(make(), [0], [1, 2, 0.5]) == [0, 0.5, 1]  # exp(−1) > 0.35 > exp(−2)
    assert feed(make(most_promoted=1), [0], [1, 2, 0.5]) == [0, 0.5]


def test_a_full_long_term_memory_takes_no_more():
    assert feed(make(), [0, 0, 0], [1, 0.25, 0.5], [0, 0, 0]) == [0, 0, 0, 0.25]


def test_a_moved_elbo_expands_and_empties_the_long_term_memory():
    learner = make()
    feed(learner, [0], [20, 20, 20], [32, 32, 32])  # mean ELBOs 15 and 24
    assert len(learner.components) == 1
    assert feed(learner, [36, 36, 36]) == []  # 27: more than 10 from the first check's
    assert (learner.traces["components"], learner.last_elbo) == ([(0, 1), (10, 2)], 27)
    assert (feed(learner, [5, 6]), learner.long_term) == ([5, 6], 2)


def test_expansion_stops_at_the_most_components():
    learner = make(most_components=1)
    feed(learner, [0], [20, 20, 20], [90, 90, 90])
    assert len(learner.components) == 1


def test_only_the_newest_component_trains_at_the_stated_budget():
    learner = make(DynamicOcm, updates_per_sample=0.5, expansion_threshold=1e9)
    learner.components.grow()
    before = [component.vae.decoder.layers[-1].bias.item() for component in learner.components]
    feed(learner, [1] * 12)  # more than both memories hold
    after = [component.vae.decoder.layers[-1].bias.item() for component in learner.components]
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)
    assert learner.work.updates == 2 * 6


def test_the_previous_check_as_reference_lets_a_slow_change_pass():
    learner = make(reference="check")
    feed(learner, [0], [20] * 3, [32] * 3, [44] * 3)  # mean ELBOs 15, 24 and 33
    assert len(learner.components) == 1
    feed(learner, [60] * 3)
    assert len(learner.components) == 2


def test_watching_the_newest_expands_at_a_fall_on_new_samples_and_then_starts_afresh():
    learner = make(watch="newest", reference="check")
    feed(learner, [500], [20] * 3, [90] * 3, [81] * 3)
    assert len(learner.components) == 1
    feed(learner, [70] * 3, [0], [5] * 3)
    assert learner.traces["components"] == [(0, 1), (13, 2)]
    assert [elbo for _, elbo in learner.traces["mean_elbo"]] == [20, 90, 81, 70, 5]


def test_random_promotion_takes_any_new_sample():
    def promoted(seed):
        settings = make(promote="random", most_promoted=1).settings
        return tuple(feed(Untrained(settings, Setup((1, 1, 1), 2, seed)), [0], [1, 50, 90]))

    assert {promoted(seed) for seed in range(20)} == {(0, 1), (0, 50), (0, 90)}


def test_many_draws_reach_the_likelihood_of_a_linear_model():
    # x = z + noise of variance 1/2, so x is normal with variance 3/2. The posterior is the prior.
    vae = make(DynamicOcm, draws=2000, latent=1, vae_widths=(), likelihood="gaussian").new_vae()
    with torch.no_grad():
        for parameter, value in zip(vae.parameters(), (0, 0, 4, -2), strict=True):
            parameter.fill_(value)
    x = torch.tensor([0.0, 1.0])
    exact = -x.square() / 3 - math.log(3) / 2  # without the noise's normaliser, as in the ELBO
    assert vae.elbo(x.view(2, 1, 1, 1)).tolist() == pytest.approx(exact.tolist(), abs=0.05)


def test_components_score_the_same_binarised_image_in_any_batch():
    settings = DynamicOcmSettings(binarise=True, draws=3, vae_widths=(4,))
    learner = DynamicOcm(settings, Setup((1, 20, 20), 2))
    first, second = learner.components[0].vae, learner.new_component().vae
    grey = torch.full((2, 1, 20, 20), 0.3)
    binary = (grey > first.thresholds).float()
    assert float(binary.mean()) == pytest.approx(0.3, abs=0.08)
    torch.testing.assert_close(second.elbo(grey)[:1], second.elbo(binary[:1]))


def test_training_binarises_anew_for_each_update():
    vae = make(DynamicOcm, binarise=True).new_vae()
    seen, random = [], torch.Generator().manual_seed(0)
    vae.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].item()))
    for _ in range(200):
        vae.loss(torch.full((1, 1, 1, 1), 0.25), random)
    assert set(seen) == {0, 1}
    assert sum(seen) / len(seen) == pytest.approx(0.25, abs=0.1)

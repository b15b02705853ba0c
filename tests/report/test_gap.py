import pytest
import torch

from oddl.learning.learner import count_parameters
from oddl.learning.nets import VAE
from oddl.report.architecture import PAPER_VAES, vae_parameters
from oddl.report.loading import SuiteResults
from oddl.report.summary import finding, summary
from tests.report.made_up import around
from tests.report.test_claims import FAILS, OPEN, verdicts

CIFAR10 = "split-cifar10"


def add_gap(suite, oracle):
    suite.declare("gap").figure = "gap"
    suite.add("gap", "oddl", around(41), CIFAR10, variant="low budget")
    suite.add("gap", "oddl", around(47), CIFAR10)
    probes = {"gap": {"summed": 48, "class_router": 49, "oracle": oracle}}
    told = {"accuracy": 49, "routed_accuracy": {"task": oracle - 1}, "probes": probes}
    suite.add("gap", "oddl", [told] * 3, CIFAR10, variant="true boundaries")


@pytest.mark.parametrize(("oracle", "is_inferred"), [(90, True), (50, False)])
def test_the_miss_is_split_in_points(suite, oracle, is_inferred):
    add_gap(suite, oracle)
    changes = [float(row["change"]) for row in suite.rows("gap")[1:]]
    assert changes == pytest.approx([6, 2, -1, 1, oracle - 49, -1])
    text = suite.text("gap", "md")
    assert "| expansions at the true boundaries§† |" in text
    assert ("Inferred: the remaining 2.5 are lost in routing" in text) == is_inferred


@pytest.mark.parametrize(
    ("longest", "measured", "left", "cause"),
    [
        (47.09, "+0.1 on one seed, which is less than seeds differ.", 2.5, "routing"),
        (48.5, "+1.5 on one seed.", 1.0, "expansion"),
        (49.3, "+2.3 on one seed.", 0.2, "training"),
    ],
)
def test_more_training_takes_its_share_from_routing(suite, longest, measured, left, cause):
    add_gap(suite, oracle=90)
    for epochs, score in {5: 47, 20: longest}.items():
        suite.add("training-budget", "oddl", [score], CIFAR10, swept={"final_epochs": epochs})
    suite.build("gap")
    text = suite.text("gap", "md")
    assert measured in text
    assert f"the remaining {left} are lost in routing" in text
    assert f"lies in {cause} on Split CIFAR10" in " ".join(summary(SuiteResults(suite.manifest)))


def test_the_finding_names_the_benchmark_of_each_rise(suite):
    suite.add("accuracy", "oddl-s", around(47), CIFAR10)
    for benchmark, scores in {CIFAR10: (41, 44), "split-cifar100": (21, 20.5)}.items():
        for epochs, score in zip((5, 20), scores, strict=True):
            suite.add("training-budget", "oddl", [score], benchmark, swept={"final_epochs": epochs})
    sentence = finding(SuiteResults(suite.manifest))[-1]
    assert "+3.0 points on Split CIFAR10 and \N{MINUS SIGN}0.5 points on Split CIFAR100" in sentence


@pytest.mark.parametrize(("longest", "verdict"), [(None, FAILS), (48, FAILS), (50, OPEN)])
def test_a_deficit_below_the_last_rise_of_the_budget_decides_nothing(suite, longest, verdict):
    suite.add("accuracy", "oddl", around(47), CIFAR10)
    suite.add("accuracy", "mir", around(49), CIFAR10)
    suite.declare("training-budget").figure = "training-budget"
    for epochs, score in {20: longest, 1.25: 40, 5: 47}.items():
        suite.add("training-budget", "oddl", [score], CIFAR10, swept={"final_epochs": epochs})
    suite.build("training-budget")
    assert verdicts(suite, 1)["ODDL on Split CIFAR10, mixed protocols"] == verdict


@pytest.mark.parametrize("family", PAPER_VAES)
def test_the_papers_vaes_are_counted_as_if_built(family):
    values, widths, latent, shared = PAPER_VAES[family]
    with torch.device("meta"):
        vaes = [VAE((values, 1, 1), widths, latent, "squared-error") for _ in range(3)]
    for vae in vaes[1:]:
        vae.share_first_layers(vaes[0], shared)
    assert vae_parameters(family, 3) == count_parameters(*vaes)

import pytest

from oddl.report.published import published_in
from tests.report.made_up import TASK, around

HOLDS, FAILS, OPEN, NOT_RUN = "holds", "does not hold", "inconclusive", "not run"


def judged(suite, claim):
    suite.declare("claims")
    return {row["part"]: row for row in suite.rows("claims") if row["claim"] == str(claim)}


def verdicts(suite, claim):
    return {scope: row["verdict"] for scope, row in judged(suite, claim).items()}


def fill(suite, table, name=None, **seeds):
    """Every published cell of a table: ODDL-S scores 95, ODDL 93, the others 80, unless told."""
    for value in published_in(table):
        usual = around({"oddl-s": 95, "oddl": 93}.get(value.method, 80))
        protocol = "cope" if name else value.protocol
        outcomes = seeds.get(value.method.replace("-", "_"), usual)
        suite.add(name or table, value.method, outcomes, value.benchmark, protocol=protocol)


def sweep(suite, name, method, key, outcomes, **fields):
    for value, seeds in outcomes.items():
        suite.add(name, method, seeds, swept={key: value}, **fields)


def mixture(accuracy, components):
    return [{"accuracy": score, "components": components} for score in around(accuracy)]


def test_with_no_runs_all_twelve_are_not_run(suite):
    suite.declare("claims")
    rows = suite.rows("claims")
    assert [row["claim"] for row in rows if row["part"] == "overall"] == [*map(str, range(1, 13))]
    assert {row["verdict"] for row in rows} == {NOT_RUN}
    assert all(row["rule"] for row in rows)


@pytest.mark.parametrize(
    ("seeds", "verdict"),
    [
        ({}, HOLDS),
        ({"oddl_random": around(99)}, HOLDS),  # a variant of ODDL is no baseline
        ({"mir": around(94)}, FAILS),  # ahead of ODDL, though not of ODDL-S
        ({"mir": around(92.9)}, OPEN),
        ({"mir": [10, 10]}, OPEN),
        ({"mir": [99, 99]}, OPEN),
        ({"mir": [None]}, "incomplete"),
        ({"mir": [None], "gss": around(99)}, FAILS),
        ({"oddl": [*around(93), "diverged"]}, OPEN),
    ],
)
def test_beating_every_baseline(suite, seeds, verdict):
    fill(suite, "accuracy", **seeds)
    fill(suite, "accuracy", "same-protocol")
    assert verdicts(suite, 1)["overall"] == verdict


def test_one_protocol_is_judged_apart_with_its_interval(suite):
    fill(suite, "accuracy")
    fill(suite, "accuracy", "same-protocol", oddl_s=around(95, 0.2), er_gmed=around(99, 0.2))
    parts = judged(suite, 1)
    assert parts["ODDL-S on Split MNIST, mixed protocols"]["verdict"] == HOLDS
    part = parts["ODDL-S on Split MNIST, one protocol"]
    assert part["verdict"] == FAILS
    assert part["evidence"].startswith("Behind: ER-GMED −4.00 [−4.45, −3.55].")


def test_a_baseline_left_out_of_the_manifest_still_counts(suite):
    suite.add("accuracy", "oddl-s", around(95))
    suite.add("accuracy", "mir", around(80))
    part = judged(suite, 1)["ODDL-S on Split MNIST, mixed protocols"]
    assert part["verdict"] == "incomplete"
    assert "Not run: finetune" in part["evidence"]


def test_users_methods_and_data_change_no_claim(suite):
    fill(suite, "accuracy")
    fill(suite, "accuracy", "same-protocol")
    before = judged(suite, 1)
    for name in ("accuracy", "same-protocol"):
        suite.add(name, "mine.py:Best", around(99.9))
        suite.add(name, "oddl", around(1), "mine.npz")
    assert judged(suite, 1) == before


@pytest.mark.parametrize(
    ("claim", "table", "rival"),
    [(2, "selection", "oddl_gss"), (3, "fuzzy", "mir_gmed"), (4, "large-scale", "oddl")],
)
@pytest.mark.parametrize(("score", "verdict"), [(94, HOLDS), (95, OPEN), (96, FAILS)])
def test_the_other_rankings(suite, claim, table, rival, score, verdict):
    fill(suite, table, **{rival: around(score)})
    fill(suite, "fuzzy", "same-protocol")
    assert verdicts(suite, claim)["overall"] == verdict


def test_a_tie_is_no_lead(suite):
    fill(suite, "selection", oddl_s=[95] * 3, oddl=[95] * 3)
    part = judged(suite, 2)["ODDL-S on Split MNIST"]
    assert part["verdict"] == FAILS
    assert part["evidence"].startswith("Level with: ODDL")


@pytest.mark.parametrize(
    ("method", "change", "failing"),
    [
        ("oddl", {}, None),
        ("oddl", {0.2: mixture(94, 13)}, "ODDL: a smaller λ gives more components"),
        ("oddl", {0.8: mixture(60, 5)}, "ODDL at λ 0.8 has three"),
        ("oddl", {0.8: mixture(90, 3)}, "ODDL at λ 0.8 degrades badly"),
        ("oddl-s", {0.8: mixture(92, 5)}, "ODDL-S at λ 0.8 loses little"),
    ],
)
def test_the_threshold(suite, method, change, failing):
    outcomes = {
        "oddl": {0.1: mixture(94, 12), 0.2: mixture(94, 9), 0.8: mixture(60, 3), 4: mixture(20, 3)},
        "oddl-s": {
            0.1: mixture(95, 9),
            0.2: mixture(95, 9),
            0.8: mixture(94, 5),
            4: mixture(20, 2),
        },
    }
    outcomes[method] |= change
    for name, seeds in outcomes.items():
        sweep(suite, "threshold", name, "threshold", seeds)
    found = verdicts(suite, 5)
    assert found == {p: FAILS if failing and p in (failing, "overall") else HOLDS for p in found}


@pytest.mark.parametrize(
    ("small", "large", "leads", "gains"),
    [(85, 95, HOLDS, HOLDS), (75, 95, FAILS, HOLDS), (95, 85, HOLDS, FAILS)],
)
def test_memory(suite, small, large, leads, gains):
    sweep(suite, "memory", "oddl", "memory", {100: around(small), 2000: around(large)})
    for rival in ("reservoir", "mir", "cope"):
        sweep(suite, "memory", rival, "memory", {100: around(80), 2000: around(80)})
    found = verdicts(suite, 6)
    assert (found["Leads on Split MNIST"], found["Gains on Split MNIST"]) == (leads, gains)
    assert found["Leads on split-cifar10"] == NOT_RUN
    assert found["overall"] != HOLDS


def test_little_change_must_be_shown_and_not_just_unrefuted(suite):
    outcomes = {10: around(95), 5: around(94), 20: around(95, 3), 50: around(90), 100: [None]}
    sweep(suite, "batch-size", "oddl-s", "batch_size", outcomes)
    assert list(verdicts(suite, 7).values()) == [FAILS, HOLDS, OPEN, FAILS, NOT_RUN]


@pytest.mark.parametrize(
    ("offsets", "recall", "precision"),
    [
        ([50], HOLDS, HOLDS),
        ([500], FAILS, FAILS),
        ([50, 500, 700], HOLDS, FAILS),
        ([], FAILS, FAILS),
    ],
)
def test_expansions_against_boundaries(suite, offsets, recall, precision):
    expansions = [(TASK * task + offset, 1) for task in range(1, 5) for offset in offsets]
    traces = {"initial_stage_end": [(100, 1)]} | ({"expansions": expansions} if offsets else {})
    suite.add("shift", "oddl-s", [{"traces": traces}] * 3)
    parts = judged(suite, 8)
    assert parts["Split MNIST: recall"]["verdict"] == recall
    assert parts["Split MNIST: precision"]["verdict"] == precision
    assert ("Mean delay 50 samples" in parts["Split MNIST: recall"]["evidence"]) == (50 in offsets)


def test_final_components(suite):
    for count, benchmark, protocol, threshold in (
        (10, "split-mnist", "cope", 0.2),
        (10, "split-cifar10", "cope", 0.45),
        (6, "split-miniimagenet", "gmed", 1.2),
    ):
        place = {"protocol": protocol, "swept": {"threshold": threshold}}
        suite.add("paper-threshold", "oddl-s", mixture(50, count), benchmark, **place)
    assert list(verdicts(suite, 9).values()) == [FAILS, FAILS, HOLDS, NOT_RUN, HOLDS]


@pytest.mark.parametrize(
    ("seconds", "hardware", "verdict", "evidence"),
    [
        (120, "a", HOLDS, "Time ratio 1.20 [1.20, 1.20] on a; published 1.33"),
        (200, "a", FAILS, "Updates: 9,000 against 500"),
        (50, "b", OPEN, "different hardware"),
    ],
)
def test_time(suite, seconds, hardware, verdict, evidence):
    own = {"train_seconds": seconds, "hardware": hardware, "updates": 9000}
    suite.add("time", "oddl-s", [own] * 3)
    suite.add("time", "cn-dpm", [{"train_seconds": 100, "hardware": "a"}] * 3, protocol="cndpm")
    part = judged(suite, 10)["Split MNIST"]
    assert part["verdict"] == verdict
    assert evidence in part["evidence"]


@pytest.mark.parametrize(("classifiers", "verdict"), [(50_000, HOLDS), (490_000, FAILS)])
def test_parameters_are_judged_with_the_papers_vaes(suite, classifiers, verdict):
    counts = {"total": 6_000_000, "classifier": classifiers}
    suite.add("parameters", "oddl-s", [{"parameters": counts, "components": 1}] * 3)
    suite.add("parameters", "cn-dpm", [{"parameters": {"total": 524_000}}] * 3, protocol="cndpm")
    assert verdicts(suite, 11)["Split MNIST"] == verdict


@pytest.mark.parametrize(
    ("own", "single", "expected"),
    [
        (0.05, 0.7, [HOLDS] * 3),
        (0.3, 0.7, [FAILS, FAILS, HOLDS]),
        (0.05, 0.08, [FAILS, HOLDS, FAILS]),
    ],
)
def test_risk(suite, own, single, expected):
    def seeds(final):
        seen, none = [0.5, 0.01, None, final], [None] * 4
        data = {
            "samples": [10, TASK, 2 * TASK, 5 * TASK],
            "seen": seen,
            "memory": none,
            "test": none,
        }
        return [{"probes": {"risk": data}}] * 3

    suite.add("risk", "oddl", seeds(own))
    suite.add("risk", "oddl-random", seeds(single), variant="single model")
    assert list(verdicts(suite, 12).values()) == expected
    assert f"{100 * own - 1:+.2f}" in judged(suite, 12)["ODDL's stays flat"]["evidence"]


def test_a_small_scale_neither_confirms_nor_refutes(suite):
    suite.manifest.scale_note = "Small scale."
    fill(suite, "selection")
    fill(suite, "accuracy", mir=around(99))
    suite.declare("claims")
    rows = suite.rows("claims")
    assert {row["verdict"] for row in rows} == {OPEN, NOT_RUN}
    assert {row["scale_note"] for row in rows} == {"Small scale."}


def test_a_corrupt_record_is_named_beside_the_claim(suite):
    cell = suite.add("selection", "oddl-s", ["corrupt"])
    assert cell.slots[0].record.name in judged(suite, 2)["overall"]["evidence"]
    assert cell.slots[0].record.name in suite.text("claims", "md")

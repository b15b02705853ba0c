"""The claims in the paper's order, each with the rule that decides it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from oddl.report.claims import ablations, costs, growth, rankings
from oddl.report.claims.ablations import BADLY, COMPONENT_SLACK, LITTLE, USUAL_BATCH
from oddl.report.claims.detection import WINDOW
from oddl.report.claims.verdicts import Part, Verdict, all_of, with_holms_correction
from oddl.report.loading import SuiteResults

BUDGET_RULE = (
    "If ODDL's accuracy on a benchmark still rises at the largest training budget that we tried, "
    "a deficit smaller than that rise is inconclusive."
)
CLAIMS: list[tuple[str, str, Callable[[SuiteResults], Iterator[Part]]]] = [
    (
        "ODDL and ODDL-S beat every baseline on the split benchmarks.",
        "On each benchmark, the method's accuracy minus that of each baseline in the paper's "
        "table is above zero: first with every row under its published protocol, then with all "
        f"under cope. {BUDGET_RULE}",
        rankings.beats_baselines,
    ),
    (
        "Discrepancy selection beats no selection, random, GSS and reservoir selection.",
        "On each benchmark, ODDL-S's accuracy minus that of each of the four other variants is "
        "above zero.",
        rankings.selection_helps,
    ),
    (
        "ODDL-S beats the baselines on fuzzy task boundaries.",
        "On each benchmark, ODDL-S's accuracy minus that of each baseline is above zero: first "
        "under the published protocols, then, where those differ, with all under cope.",
        rankings.leads_on_fuzzy,
    ),
    (
        "ODDL-S leads on Split mini-ImageNet and Permuted MNIST.",
        "On each benchmark, ODDL-S's accuracy minus that of every other row of the paper's "
        "table, ODDL included, is above zero.",
        rankings.leads_at_large_scale,
    ),
    (
        "A smaller λ gives more components. At λ 0.8 ODDL has three and degrades badly, while "
        "ODDL-S loses little.",
        "On Split MNIST, the smallest λ gives more components than the largest, and no step up "
        f"in λ clearly adds any. At λ 0.8 ODDL's mean count is within {COMPONENT_SLACK} of "
        f"three. From λ 0.2 to 0.8, ODDL loses more than {BADLY} points and ODDL-S at most "
        f"{LITTLE}.",
        ablations.threshold_effects,
    ),
    (
        "ODDL leads at every memory size, and gains from more memory.",
        "On each benchmark, ODDL's accuracy minus that of reservoir, MIR and CoPE is above zero "
        "at every size, and so is its accuracy at the largest size minus that at the smallest. "
        f"{BUDGET_RULE}",
        ablations.memory_effects,
    ),
    (
        "The stream's batch size changes ODDL-S little.",
        f"On Split MNIST, accuracy at each other batch size is within {LITTLE} points of that "
        f"at batch {USUAL_BATCH}.",
        ablations.batch_size_matters_little,
    ),
    (
        "Expansions coincide with distribution shifts.",
        f"An expansion of ODDL-S detects a boundary if it is the first in the opening {WINDOW:.0%} "
        "of the new task. Recall (boundaries detected) and precision (expansions that detect "
        f"one) are each at least {growth.MOST}, and above those of as many evenly spaced "
        "expansions, averaged over their offset.",
        growth.expansions_mark_shifts,
    ),
    (
        "The final numbers of components are 7, 9, 7 and 6.",
        f"On each benchmark and at the paper's λ, ODDL-S's mean count, evaluator included, "
        f"is within {COMPONENT_SLACK} of the paper's.",
        growth.final_components,
    ),
    (
        "ODDL-S costs only a little more time than CN-DPM.",
        "On each benchmark and on the same hardware, ODDL-S's training time is at most "
        f"{costs.A_LITTLE_MORE} times CN-DPM's. The interval is Welch's on the log times.",
        costs.time_is_close,
    ),
    (
        "ODDL-S has fewer parameters than CN-DPM.",
        "On each benchmark, CN-DPM's total at the end minus ODDL-S's is above zero. Each "
        "component counts with its classifier and with the VAE of the paper's appendix, whose "
        "first layers all components share.",
        costs.fewer_parameters,
    ),
    (
        "ODDL's risk on the data seen stays flat, while a single model's grows.",
        "On Split MNIST, from the end of the first task to the end of the stream, the error on "
        f"all data seen rises by at most {growth.FLAT} points for ODDL (about twice its "
        f"published final error), and by at least {growth.FLAT}, and more than ODDL's, for one "
        "classifier whose memory drops at random. At each point a copy of ODDL gets the extra VAE "
        "updates that precede its final score.",
        growth.risk_stays_flat,
    ),
]


# Each claim in a few words, and the tables and figures that show it.
IN_BRIEF = [
    ("ODDL beats every baseline", ("accuracy", "same-protocol", "training-budget")),
    ("Its sample selection helps", ("selection",)),
    ("It leads on fuzzy boundaries", ("fuzzy",)),
    ("It leads at large scale", ("large-scale",)),
    ("Its threshold acts as described", ("threshold",)),
    ("It leads at every memory size", ("memory",)),
    ("Batch size matters little", ("batch-size",)),
    ("Expansions mark shifts", ("shift",)),
    ("Component counts match", ("paper-threshold",)),
    ("Little more time than CN-DPM", ("time",)),
    ("Fewer parameters than CN-DPM", ("parameters",)),
    ("Its error stays flat", ("risk",)),
]


@dataclass(frozen=True)
class Claim:
    number: int
    statement: str
    rule: str
    parts: list[Part]

    @property
    def brief(self) -> str:
        return IN_BRIEF[self.number - 1][0]

    @property
    def exhibits(self) -> tuple[str, ...]:
        return IN_BRIEF[self.number - 1][1]

    @property
    def verdict(self) -> Verdict:
        return all_of(part.verdict for part in self.parts)


def judge_claims(suite: SuiteResults) -> list[Claim]:
    soften = _withhold if suite.manifest.scale_note else lambda part: part
    return [
        Claim(number, statement, rule, [soften(p) for p in with_holms_correction([*parts(suite)])])
        for number, (statement, rule, parts) in enumerate(CLAIMS, start=1)
    ]


def _withhold(part: Part) -> Part:
    """Runs at a small scale can neither confirm nor refute the paper."""
    if part.verdict is Verdict.NOT_RUN:
        return part
    evidence = f"Not judged at this scale.\n{part.evidence}"
    return replace(part, verdict=Verdict.INCONCLUSIVE, evidence=evidence)

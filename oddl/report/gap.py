"""From ODDL's measured accuracy to its published one, and whether more training would help."""

from dataclasses import dataclass

from oddl.report.loading import SuiteResults
from oddl.report.published import Published, published_accuracy
from oddl.report.runs import Runs
from oddl.report.stats import Sample
from oddl.report.text import number
from oddl.results.extras import Gap

METHOD = "oddl"
# Each step keeps the changes above it. key: (label, is the paper's method, uses task information)
STEPS = {
    "low_budget": ("low-budget recipe", True, False),
    "default": ("default recipe", True, False),
    "boundaries": ("expansions at the true boundaries", False, True),
    "summed": ("summing over components, as in CN-DPM", False, True),
    "class_router": ("a router with a linear VAE for each class", False, True),
    "oracle": ("an oracle as the router", False, True),
    "per_task": ("one component for each task's test set", False, True),
}


@dataclass(frozen=True)
class Step:
    label: str
    is_the_papers: bool
    uses_tasks: bool
    runs: Runs
    accuracy: Sample

    @property
    def marked_label(self) -> str:
        return self.label + ("" if self.is_the_papers else "§") + ("†" if self.uses_tasks else "")


@dataclass(frozen=True)
class Account:
    benchmark: str
    label: str
    published: Published | None
    steps: dict[str, Step]
    rise: float | None  # from the default training budget to the largest

    def gain(self, before: str, after: str) -> float | None:
        first, second = self.steps[before].accuracy, self.steps[after].accuracy
        return second.mean - first.mean if first.n and second.n else None

    @property
    def rise_is_noise(self) -> bool:
        return abs(self.rise or 0) < (self.steps["default"].accuracy.std or 0)

    def shares(self) -> dict[str, float]:
        """The default recipe's miss in points, by cause. Routing's share is what the rest leave."""
        expansion = self.gain("default", "boundaries")
        if not self.published or expansion is None:
            return {}
        shares = {"training": 0 if self.rise_is_noise else self.rise or 0, "expansion": expansion}
        left = self.published.mean - self.steps["default"].accuracy.mean - sum(shares.values())
        if 0 < left <= (self.gain("boundaries", "oracle") or 0):
            shares["routing"] = left
        return shares

    def sentence(self) -> str:
        """In points, as far as it is measured."""
        recipe = self.gain("low_budget", "default")
        if not self.published or recipe is None:
            return ""
        default, shares = self.steps["default"].accuracy, self.shares()
        sentences = [
            f"Measured: ODDL ends {_signed(default.mean - self.published.mean)} points from it, "
            f"after {_signed(recipe)} from the default recipe."
        ]
        if self.rise is not None:
            sentences.append(
                f"The largest training budget changes that by {_signed(self.rise)} on one seed"
                + (", which is less than seeds differ." if self.rise_is_noise else ".")
            )
        if "expansion" in shares:
            sentences.append(
                f"Expanding at the true boundaries changes it by {_signed(shares['expansion'])}."
            )
        if "routing" in shares:
            sentences.append(
                f"Inferred: the remaining {number(shares['routing'], 1)} are lost in routing, "
                "since an oracle would recover them."
            )
        return " ".join(sentences)


def accounts(suite: SuiteResults, experiment: str = "gap") -> list[Account]:
    benchmarks = dict.fromkeys(runs.cell.benchmark for runs in suite.cells(experiment))
    return [_account(suite, experiment, benchmark) for benchmark in benchmarks]


def _account(suite: SuiteResults, experiment: str, benchmark: str) -> Account:
    low, default, told = (
        suite.find(experiment, METHOD, benchmark, variant=variant)
        for variant in ("low budget", "", "true boundaries")
    )
    found = {
        "low_budget": (low, low.accuracy),
        "default": (default, default.accuracy),
        "boundaries": (told, told.accuracy),
        "per_task": (told, told.sample(lambda record: record.routed_accuracy.get("task"))),
    }
    for key in Gap.model_fields:
        found[key] = told, Sample(getattr(data, key) for _, data in told.probed(Gap))
    steps = {key: Step(*facts, *found[key]) for key, facts in STEPS.items()}
    published = None if suite.manifest.scale_note else published_accuracy(METHOD, benchmark)
    return Account(benchmark, suite.label(benchmark), published, steps, last_rise(suite, benchmark))


def budget_curve(cells: list[Runs], method: str, benchmark: str) -> list[Runs]:
    """The planned points, smallest budget first. A labelled row changes more than the budget."""
    on_curve = (
        runs
        for runs in cells
        if (runs.cell.method, runs.cell.benchmark, runs.cell.variant) == (method, benchmark, "")
    )
    return sorted(on_curve, key=lambda runs: list(runs.cell.swept.values()))


def last_rise(suite: SuiteResults, benchmark: str) -> float | None:
    """What the largest budget gains over the one before it. None until both are measured."""
    end = budget_curve(suite.cells("training-budget"), METHOD, benchmark)[-2:]
    if len(end) < 2 or not all(runs.finished for runs in end):
        return None
    return end[1].accuracy.mean - end[0].accuracy.mean


def _signed(points: float) -> str:
    return number(points, 1, signed=True)

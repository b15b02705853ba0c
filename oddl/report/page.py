"""report.html: one page that needs no other file and no network."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import jinja2

from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.report.build import build_table, write_experiment
from oddl.report.claims.catalogue import judge_claims
from oddl.report.claims.verdicts import METHOD, tally
from oddl.report.coverage import coverage
from oddl.report.loading import SuiteResults
from oddl.report.published import REPRODUCTION_RULE
from oddl.report.summary import summary
from oddl.report.table import Table

LEADING = ("reproduction", "routers", "overview")
CAPTIONS = {
    "threshold": "The mixture grows when the smallest discrepancy reaches λ, so a larger λ "
    "should give fewer components. After the paper's appendix Figure 2.",
    "memory": "Final accuracy as the total number of stored samples varies. After the paper's "
    "appendix Figure 3.",
    "batch-size": "Final accuracy as the number of samples that arrive at once varies. After the "
    "paper's appendix Figure 4.",
    "sweep": "Final accuracy as one setting varies.",
    "shift": "If expansions detect shifts, the count steps up just after the task does. After "
    "the paper's Figure 2c and appendix Figure 5.",
    "shift-threshold": "The same count for several thresholds. After the paper's appendix "
    "Figure 6.",
    "reconstructions": "Which component each test image is routed to, and how well its VAE "
    "reproduces it. After the paper's appendix Figure 7.",
    "samples": "What each component has learned to generate. After the paper's appendix Figure 8.",
    "discrepancy": "The signal that triggers an expansion, beside the boundaries that the "
    "learner is not told of. After the paper's appendix Figure 9.",
    "risk": "The single model is one classifier whose memory drops samples at random. After the "
    "paper's Figures 2a and 2b.",
    "bound": "The paper bounds the risk on all data seen by the source risk, the discrepancy "
    "and η. Trained reference classifiers stand in for the ideal ones, and the discrepancy is a "
    "lower estimate. After the paper's appendices A, B and D.",
    "diversity": "A higher discrepancy means that two components learned from more different "
    "data. After the paper's appendix C.",
    "reproduction": f"Zero is the published mean. {REPRODUCTION_RULE}",
}


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    table: Table | None
    png: str  # in base64; empty if there is no figure
    caption: str  # the figure's


def write_report(suite: SuiteResults) -> None:
    experiments = suite.manifest.experiments
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("oddl.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    exhibits = {
        name: _exhibit(suite, name) for name, each in experiments.items() if each.view != "claims"
    }

    def take(names: Iterable[str]) -> list[Exhibit]:
        """Each is shown once, at the first place that asks for it."""
        return [exhibits.pop(name) for name in list(names) if name in exhibits]

    is_about_the_paper = not all(experiment.is_own for experiment in experiments.values())
    claims = judge_claims(suite) if is_about_the_paper or not experiments else []
    cells = (runs for name in experiments for runs in suite.cells(name))
    page = environment.get_template("report.html").render(
        scale_note=suite.manifest.scale_note,
        own=take(name for name in experiments if experiments[name].is_own),
        summary=summary(suite),
        leading=take(LEADING),
        claims=[(claim, take(claim.exhibits)) for claim in claims],
        method=METHOD,
        tally=tally,
        tuning=take(name for name in experiments if experiments[name].is_tuning),
        others=take(exhibits),
        coverage=coverage(suite),
        hardware=sorted({name for runs in cells for name in runs.by_hardware()}),
    )
    write_atomically(suite.manifest.report, page)


def _exhibit(suite: SuiteResults, name: str) -> Exhibit:
    experiment = suite.manifest.experiments[name]
    return Exhibit(
        name=name,
        title=experiment.title,
        table=build_table(suite, name) if experiment.kind == "table" else None,
        png=_embedded(suite, name) if experiment.figure_view else "",
        caption=(experiment.caption if experiment.kind == "figure" else "")
        or CAPTIONS.get(experiment.figure_view or "", ""),
    )


def _embedded(suite: SuiteResults, name: str) -> str:
    png: Path = next(path for path in suite.manifest.outputs(name) if path.suffix == ".png")
    if not png.exists():
        write_experiment(suite, name)
    try:
        return base64.b64encode(png.read_bytes()).decode()
    except OSError as error:
        raise UserError(f"Cannot read {png}: {error.strerror}.") from error

"""report.html: one page that needs no other file and no network."""

import base64
from collections import Counter
from pathlib import Path

import jinja2

from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.report.build import build_table, write_experiment
from oddl.report.claims.catalogue import judge_claims
from oddl.report.claims.verdicts import METHOD, Verdict, tally
from oddl.report.coverage import coverage
from oddl.report.loading import SuiteResults
from oddl.report.published import REPRODUCTION_RULE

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


def write_report(study: SuiteResults) -> None:
    experiments = study.manifest.experiments
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("oddl.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    claims = judge_claims(study)
    counts = Counter(claim.verdict for claim in claims)
    page = environment.get_template("report.html").render(
        scale_note=study.manifest.scale_note,
        claims=claims,
        counts={verdict: counts[verdict] for verdict in Verdict},
        method=METHOD,
        tally=tally,
        tables=[
            build_table(study, name)
            for name, experiment in experiments.items()
            if experiment.kind == "table" and experiment.view != "claims"
        ],
        figures=[
            {
                "name": name,
                "title": experiment.title,
                "caption": CAPTIONS.get(experiment.view, ""),
                "png": _embedded(study, name),
            }
            for name, experiment in experiments.items()
            if experiment.kind == "figure"
        ],
        coverage=coverage(study),
        hardware=sorted(
            {
                name
                for each in experiments
                for runs in study.cells(each)
                for name in runs.by_hardware()
            }
        ),
    )
    write_atomically(study.manifest.report, page)


def _embedded(study: SuiteResults, name: str) -> str:
    png: Path = next(path for path in study.manifest.outputs(name) if path.suffix == ".png")
    if not png.exists():
        write_experiment(study, name)
    try:
        return base64.b64encode(png.read_bytes()).decode()
    except OSError as error:
        raise UserError(f"Cannot read {png}: {error.strerror}.") from error

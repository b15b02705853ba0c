"""A table or figure as the report shows it, with the files that a reader can save from the page."""

import base64
from dataclasses import dataclass

from oddl.base.errors import UserError
from oddl.report.build import TABLE_FORMATS, build_table
from oddl.report.formats.csv import to_csv
from oddl.report.formats.latex_text import escape
from oddl.report.loading import SuiteResults
from oddl.report.paper_index import places_of
from oddl.report.provenance import Provenance, provenance, seed_rows
from oddl.report.published import REPRODUCTION_RULE
from oddl.report.table import Table

MEDIA_TYPES = {"csv": "text/csv", "tex": "text/x-tex", "pdf": "application/pdf", "png": "image/png"}
CAPTIONS = {
    "threshold": "The mixture grows when the smallest discrepancy reaches λ, so a larger λ should "
    "give fewer components.",
    "memory": "Final accuracy as the total number of stored samples varies.",
    "batch-size": "Final accuracy as the number of samples that arrive at once varies.",
    "sweep": "Final accuracy as one setting varies.",
    "shift": "If expansions detect shifts, the count steps up just after the task does.",
    "shift-threshold": "The same count for several thresholds.",
    "reconstructions": "Which component each test image is routed to, and how well its VAE "
    "reproduces it.",
    "samples": "What each component has learned to generate.",
    "discrepancy": "The signal that triggers an expansion, beside the boundaries that the learner "
    "is not told of.",
    "risk": "The single model is one classifier whose memory drops samples at random.",
    "bound": "The paper bounds the risk on all data seen by the source risk, the discrepancy and η."
    " Trained reference classifiers stand in for the ideal ones, and the discrepancy is a "
    "lower estimate. After the paper's appendices A, B and D.",
    "diversity": "A higher discrepancy means that two components learned from more different data. "
    "After the paper's appendix C.",
    "reproduction": f"Zero is the published mean. {REPRODUCTION_RULE}",
}


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    @property
    def address(self) -> str:
        kind = MEDIA_TYPES[self.name.rpartition(".")[2]]
        return f"data:{kind};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    places: str  # in the paper
    table: Table | None
    png: str  # an address; empty if there is no figure
    caption: str  # the figure's
    files: list[File]
    behind: list[Provenance]


def exhibit(suite: SuiteResults, name: str) -> Exhibit:
    experiment, behind = suite.manifest.experiments[name], provenance(suite, name)
    table = build_table(suite, name) if experiment.kind == "table" else None
    files, png, caption = [], "", CAPTIONS.get(experiment.figure_view or "", "")
    if table:
        files += [
            File(name + kind, TABLE_FORMATS[kind](table).encode()) for kind in (".csv", ".tex")
        ]
    else:
        caption = experiment.caption or caption
        seeds = Table(name, "", "", [], seed_rows(behind), suite.manifest.scale_note)
        files += [File(f"{name}-seeds.csv", to_csv(seeds).encode())] if behind else []
        files.append(File(f"{name}.tex", _latex_figure(name, f"{experiment.title}. {caption}")))
    if experiment.figure_view:
        png = _figure(suite, f"{name}.png").address
        files.append(_figure(suite, f"{name}.pdf"))
    return Exhibit(name, experiment.title, places_of(name), table, png, caption, files, behind)


def _figure(suite: SuiteResults, name: str) -> File:
    path = suite.manifest.figures / name
    try:
        return File(name, path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _latex_figure(name: str, caption: str) -> bytes:
    lines = (
        r"\begin{figure*}",
        rf"\includegraphics[width=\linewidth]{{{name}.pdf}}",
        rf"\caption{{{escape(caption.strip())}}}",
        r"\end{figure*}",
    )
    return "".join(f"{line}\n" for line in lines).encode()

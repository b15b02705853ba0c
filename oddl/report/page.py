"""report.html: one page that needs no other file and no network."""

from collections.abc import Iterable

import jinja2

from oddl.base.files import write_atomically
from oddl.base.version import commit, version
from oddl.report.claims.catalogue import judge_claims
from oddl.report.claims.verdicts import METHOD, tally
from oddl.report.coverage import coverage
from oddl.report.exhibits import Exhibit, exhibit
from oddl.report.loading import SuiteResults
from oddl.report.paper_index import paper_index
from oddl.report.runs import MIXED
from oddl.report.summary import finding, summary
from oddl.report.tables.layout import PROTOCOLS

LEADING = ("reproduction", "gap")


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
        name: exhibit(suite, name) for name, each in experiments.items() if each.view != "claims"
    }

    def take(names: Iterable[str]) -> list[Exhibit]:
        """Each is shown once, at the first place that asks for it."""
        return [exhibits.pop(name) for name in list(names) if name in exhibits]

    is_about_the_paper = not all(experiment.is_own for experiment in experiments.values())
    claims = judge_claims(suite) if is_about_the_paper or not experiments else []
    cells = (runs for name in experiments for runs in suite.cells(name))
    index = paper_index(suite)
    page = environment.get_template("report.html").render(
        scale_note=suite.manifest.scale_note,
        titles={name: each.places or each.title for name, each in exhibits.items()},
        own=take(name for name in experiments if experiments[name].is_own),
        finding=finding(suite),
        summary=summary(suite),
        protocols=PROTOCOLS,
        mixed=MIXED,
        leading=take(LEADING if claims else ()),
        index=index,
        of_the_paper=take(item.experiment for item in index),
        claims=claims,
        method=METHOD,
        tally=tally,
        tuning=take(name for name in experiments if experiments[name].is_tuning),
        others=take(exhibits),
        coverage=coverage(suite),
        version=version(),
        commit=commit(),
        hardware=sorted({name for runs in cells for name in runs.by_hardware()}),
    )
    write_atomically(suite.manifest.report, page)

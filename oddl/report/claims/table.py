"""The claims as a table: an overview, then each claim's rule and parts."""

from typing import Any

from oddl.report.claims.catalogue import Claim, judge_claims
from oddl.report.claims.verdicts import METHOD, Verdict, tally
from oddl.report.loading import ExperimentResults
from oddl.report.table import Entry, Header, Role, Section, Table
from oddl.report.text import corrupt_note

OVERVIEW = [
    Header("No.", numeric=True),
    Header("Claim", width=0.48),
    Header("Verdict", width=0.19),
    Header("Its parts", width=0.26),
]
DETAIL = [Header("Part", width=0.28), Header("Verdict", width=0.19), Header("Evidence", width=0.55)]


def claims(experiment: ExperimentResults) -> Table:
    judged = judge_claims(experiment.suite)
    overview = Section("", OVERVIEW, list(map(_overview_row, judged)))
    return Table(
        name=experiment.name,
        title=experiment.title,
        caption=METHOD,
        sections=[overview, *map(_section, judged)],
        brief=[overview],
        data=[row for claim in judged for row in _data(claim)],
        scale_note=experiment.scale_note,
        legend=[
            "A claim with a part that is not run can fail, but cannot hold.",
            *corrupt_note(name for claim in judged for name in _corrupt(claim)),
        ],
    )


def _verdict(verdict: Verdict) -> Entry:
    role: Role = "absent" if verdict is Verdict.NOT_RUN else "measured"
    return Entry(verdict.value, role, strong=verdict in (Verdict.HOLDS, Verdict.FAILS))


def _overview_row(claim: Claim) -> list[Entry]:
    number, parts = Entry(str(claim.number)), Entry(tally(claim.parts))
    return [number, Entry(claim.statement), _verdict(claim.verdict), parts]


def _section(claim: Claim) -> Section:
    rows = [[Entry(p.scope), _verdict(p.verdict), Entry(p.evidence)] for p in claim.parts]
    lead = f"Verdict: {claim.verdict}. Rule: {claim.rule}"
    return Section(f"Claim {claim.number}. {claim.statement}", DETAIL, rows, lead)


def _corrupt(claim: Claim) -> list[str]:
    sources = (runs for part in claim.parts for runs in part.sources)
    return [name for runs in sources for name in (*runs.corrupt, *runs.corrupt_probes)]


def _data(claim: Claim) -> list[dict[str, Any]]:
    summary = " ".join([f"Parts: {tally(claim.parts)}.", *corrupt_note(_corrupt(claim))])
    rows = [("overall", claim.verdict, summary)]
    rows += [(part.scope, part.verdict, part.evidence) for part in claim.parts]
    return [
        {
            "claim": claim.number,
            "statement": claim.statement,
            "part": scope,
            "verdict": verdict.value,
            "evidence": evidence.replace("\n", " "),
            "rule": claim.rule,
        }
        for scope, verdict, evidence in rows
    ]

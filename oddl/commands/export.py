"""`oddl export`: the missing runs as a file, for `oddl train` on another machine."""

from pathlib import Path

from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.report.text import duration
from oddl.suite.budget import by_worth, within
from oddl.suite.config import load_config
from oddl.suite.configfiles import given_config
from oddl.suite.costs import memory_mb
from oddl.suite.jobs import Job, TrainingRequest, read_job, request_for
from oddl.suite.plan import Plan


def main(file: Path, targets: list[str], configfile: Path | None, overrides: list[str]) -> None:
    if file.exists():
        try:
            read_job(file)
        except UserError as error:
            raise UserError(f"{file} exists and is no export, so it is left alone.") from error
    config = load_config(given_config(filter(None, [configfile]), overrides))
    valid = ["all", "tune", *(name.replace("-", "_") for name in config.built)]
    plan = Plan(config)
    missing = plan.missing(config.behind({match_name(typed, valid, "target") for typed in targets}))
    # A run's name holds its data's fingerprint, which is unknown if that was never seen here.
    unnamed = {n.run.stream.dataset for n in missing if n.run.data.fingerprint.startswith("absent")}
    needs = [need for need in missing if need.run.stream.dataset not in unnamed]
    needs = within(plan, needs, config.hours * 3600, 1) if config.hours else by_worth(plan, needs)
    job = Job(
        orders=[_portable(request_for(plan, need), config.results) for need in needs],
        seconds=sum(map(plan.seconds, needs)),
        memory_mb=max((memory_mb(need.run, plan.device) for need in needs), default=0),
        alone=False,
    )
    plan.remember_versions()
    write_atomically(file, job.model_dump_json(indent=1))
    print(f"{len(needs):,} runs, about {duration(job.seconds)} one after another, are in {file}.")
    if unnamed:
        print(f"Left out, as the data is absent here: {', '.join(sorted(unnamed))}.")


def _portable(request: TrainingRequest, results: Path) -> TrainingRequest:
    def moved(path: Path) -> Path:
        return "results" / path.relative_to(results)

    request.record, request.checkpoint = moved(request.record), moved(request.checkpoint)
    request.extras = {probe: moved(path) for probe, path in request.extras.items()}
    return request

"""`oddl export`: the missing runs as a file, for `oddl train` on another machine."""

from pathlib import Path

from oddl.base.errors import UserError
from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.report.text import duration
from oddl.suite.budget import by_worth, within
from oddl.suite.config import load_config, target_of
from oddl.suite.configfiles import read_config
from oddl.suite.jobs import Export, Job, read_export
from oddl.suite.plan import Plan


def main(file: Path, targets: list[str], configfile: Path | None, overrides: list[str]) -> None:
    if file.exists():
        try:
            read_export(file)
        except UserError as error:
            raise UserError(f"{file} exists and is no export, so it is left alone.") from error
    config = load_config(read_config(filter(None, [configfile]), overrides))
    valid = ["all", "tune", *map(target_of, config.built)]
    plan = Plan(config)
    missing = plan.missing(config.behind({match_name(typed, valid, "target") for typed in targets}))
    # A run's name holds its data's fingerprint, which is unknown if that was never seen here.
    unnamed = {n.run.stream.dataset for n in missing if n.run.data.is_absent}
    needs = [need for need in missing if need.run.stream.dataset not in unnamed]
    needs = within(plan, needs, config.hours * 3600, 1) if config.hours else by_worth(plan, needs)
    jobs = [_portable(plan.job(need), config.results) for need in needs]
    plan.remember_versions()
    write_atomically(file, Export(orders=jobs).model_dump_json(indent=1, by_alias=True))
    total = duration(sum(job.seconds for job in jobs))
    print(f"{len(jobs):,} runs, about {total} one after another, are in {file}.")
    if unnamed:
        print(f"Left out, as the data is absent here: {', '.join(sorted(unnamed))}.")


def _portable(job: Job, results: Path) -> Job:
    def moved(path: Path) -> Path:
        return "results" / path.relative_to(results)

    job.record, job.checkpoint = moved(job.record), moved(job.checkpoint)
    job.extras = {probe: moved(path) for probe, path in job.extras.items()}
    return job

"""python -m oddl.report MANIFEST.json NAME..."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from oddl.base.errors import UserError
from oddl.base.names import match_name
from oddl.report import stamps
from oddl.report.build import write_experiment
from oddl.report.loading import SuiteResults
from oddl.results.manifest import Manifest


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m oddl.report", description="Build outputs from the stored runs."
    )
    parser.add_argument("manifest", type=Path, help="the resolved experiments, as JSON")
    parser.add_argument(
        "names",
        nargs="+",
        metavar="name",
        help="an experiment, 'readme', or 'report', which also builds what is outdated",
    )
    options = parser.parse_args(arguments)
    try:
        suite = SuiteResults(_read_manifest(options.manifest))
        valid = [*suite.manifest.experiments, "report", "readme"]
        names = [
            name if name in valid else match_name(name, valid, "output") for name in options.names
        ]
        # The report embeds the figures, so it comes last.
        for name in sorted(names, key=lambda name: name == "report"):
            _write(suite, name)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _write(suite: SuiteResults, name: str) -> None:
    if name == "readme":
        from oddl.report.readme import refresh_documents

        return refresh_documents(suite, Path())
    shown = stamps.digest(suite.manifest, name)
    if name == "report":
        from oddl.report.page import write_report

        for experiment in suite.manifest.experiments:
            if not stamps.is_up_to_date(suite.manifest, experiment):
                _write(suite, experiment)
        write_report(suite)
    else:
        write_experiment(suite, name)
    stamps.write_stamp(suite.manifest, name, shown)


def _read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the manifest {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise UserError(
            f"{path} is not a manifest ({error.errors()[0]['msg']}); `snakemake report` writes one."
        ) from error


if __name__ == "__main__":
    sys.exit(main())

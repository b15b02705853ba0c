"""`oddl suite`: the workflow, in the current folder."""

import os
import sys
from pathlib import Path

from oddl.suite import packaged, suite_folder

QUICK_SUITE = ["all", "--configfile", "config/quick.yaml"]
CORES_FLAGS = ("-c", "--cores", "-j", "--jobs", "--profile")


def main(arguments: list[str]) -> None:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(suite_folder() / "Snakefile")]
    if not any(argument.startswith(CORES_FLAGS) for argument in arguments):
        command += ["--cores", "all"]
    os.execv(sys.executable, command + [_located(a) for a in arguments or QUICK_SUITE])


def _located(argument: str) -> str:
    is_packaged_kind = argument.startswith(("config/", "profiles/"))
    return str(packaged(Path(argument))) if is_packaged_kind else argument

"""`oddl suite`: the workflow, in the current folder."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.names import match_name
from oddl.suite import packaged, suite_folder
from oddl.suite.config import Config
from oddl.suite.configfiles import read_config, read_yaml, undotted

QUICK_SUITE = ["all", "--configfile", "config/quick.yaml"]
CONFIG_FLAGS, FILE_FLAGS = ("--config", "-C"), ("--configfile", "--configfiles")
CORES_FLAGS = ("-c", "--cores", "-j", "--jobs", "--profile")


def main(arguments: list[str]) -> None:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(suite_folder() / "Snakefile")]
    if not any(argument.startswith(CORES_FLAGS) for argument in arguments):
        command += ["--cores", "all"]
    os.execv(sys.executable, command + list(_checked(arguments or QUICK_SUITE)))


def _checked(arguments: list[str]) -> Iterator[str]:
    """Snakemake reads its config before our code runs, and ends a mistake in a traceback."""
    flag = ""
    for argument in arguments:
        if argument.startswith("-"):
            flag, separator, argument = argument.partition("=")
            if not (separator and flag in (*CONFIG_FLAGS, *FILE_FLAGS)):
                yield flag + separator + argument
                continue
            yield flag
        if flag in CONFIG_FLAGS:
            key = next(iter(read_config([], [argument])))
            known = match_name(key, Config.model_fields, "config key")
            yield f"{known}={undotted(argument).partition('=')[2]}"
        elif flag in FILE_FLAGS:
            yield str(_checked_file(packaged(user_path(argument))))
        else:
            is_packaged_kind = argument.startswith(("config/", "profiles/"))
            yield str(packaged(Path(argument))) if is_packaged_kind else argument


def _checked_file(path: Path) -> Path:
    read_yaml(path)
    try:
        path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise UserError(f"Snakemake reads only UTF-8. Save {path} in that encoding.") from None
    return path

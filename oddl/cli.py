"""The `oddl` command. Each subcommand is a module of `oddl.commands`, imported when it is used."""

import argparse
import importlib
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from oddl.base.errors import exit_on_user_error


def main() -> None:
    with exit_on_user_error():
        arguments: dict[str, Any]
        if sys.argv[1:2] == ["suite"]:  # all of its arguments are Snakemake's
            command, arguments = "suite", {"arguments": sys.argv[2:]}
        else:
            arguments = vars(_parser().parse_args())
            command = arguments.pop("command")
        try:
            importlib.import_module(f"oddl.commands.{command}").main(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `oddl list | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="oddl", description="A reproducibility suite for task-free continual learning."
    )
    parser.add_argument("--version", action="version", version=metadata.version("oddl"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    def add_pairs(to: argparse.ArgumentParser, flag: str, dest: str, summary: str) -> None:
        to.add_argument(
            flag,
            dest=dest,
            action="extend",
            nargs="+",
            default=[],
            metavar="KEY=VALUE",
            help=summary,
        )

    method_help = "a name from `oddl list`, or path/to/file.py:Class"
    device_help = "auto (the default), cpu, cuda or cuda:N"

    run = command("run", "Train one method on one benchmark and print its scores.")
    run.add_argument("method", help=method_help)
    run.add_argument("benchmark", help="a name from `oddl list`, an .npz file or an image folder")
    run.add_argument("--seed", type=int, default=0, metavar="N")
    run.add_argument("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE",
                     help="change a setting; may be repeated")  # fmt: skip
    run.add_argument("--out", type=Path, metavar="FILE", help="write the record; allows resuming")
    run.add_argument("--device", default="auto", help=device_help)

    listing = command("list", "Show methods, benchmarks and their settings.")
    listing.add_argument("method", nargs="?", help="explain this method's settings")
    listing.add_argument(
        "benchmark", nargs="?", default="split-mnist", help="whose defaults to show"
    )

    status = command("status", "Show stored, stale and missing runs, and the time left.")
    status.add_argument("--configfile", type=Path, metavar="FILE", help="as for the workflow")
    add_pairs(status, "--config", "overrides", "as for the workflow")

    verify = command("verify", "Train a stored run again; exit with 0 if the two agree.")
    verify.add_argument("record", type=Path)
    verify.add_argument("--device", default="auto", help=device_help)

    check = command("check", "Run the contract suite on a method.")
    check.add_argument("method", help=method_help)

    command("suite", "Run the workflow here, with Snakemake's arguments. Alone: the quick suite.")
    return parser

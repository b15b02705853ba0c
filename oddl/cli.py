"""The `oddl` command. Each subcommand is a module of `oddl.commands`, imported when it is used."""

import argparse
import importlib
import os
import sys
from typing import Any

from oddl.base.errors import exit_on_user_error
from oddl.base.files import user_path
from oddl.base.version import version


def main() -> None:
    arguments: dict[str, Any]
    if sys.argv[1:2] == ["suite"]:  # all of its arguments are Snakemake's
        command, arguments = "suite", {"arguments": sys.argv[2:]}
    else:
        with exit_on_user_error():
            arguments = vars(parser().parse_args())
        command = arguments.pop("command")
    with exit_on_user_error(arguments.pop("debug", False)):
        try:
            importlib.import_module(f"oddl.commands.{command}").main(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `oddl list | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="oddl", description="A reproducibility suite for task-free continual learning."
    )
    top.add_argument("--version", action="version", version=version())
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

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
    run.add_argument("benchmark", help="a name from `oddl list`, or your data (docs/data.md)")
    run.add_argument("--seed", type=int, default=0, metavar="N")
    run.add_argument("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE",
                     help="change a setting; may be repeated")  # fmt: skip
    run.add_argument(
        "--out", type=user_path, metavar="FILE", help="write the record; allows resuming"
    )
    run.add_argument("--save-model", type=user_path, metavar="FILE", help="for oddl.Model.load")
    run.add_argument("--device", default="auto", help=device_help)
    run.add_argument("--tensorboard", type=user_path, metavar="DIR", help="write its curves live")
    run.add_argument("--debug", action="store_true", help="show an error's whole traceback")

    listing = command("list", "Show methods, benchmarks and their settings.")
    listing.add_argument("method", nargs="?", help="explain this method's settings")
    listing.add_argument(
        "benchmark", nargs="?", default="split-mnist", help="whose defaults to show"
    )

    status = command("status", "Show stored, stale and missing runs, and the time left.")
    status.add_argument("--cells", action="store_true", help="list every cell that lacks runs")

    export = command("export", "Write the missing runs to a file, those that add most first.")
    export.add_argument("file", type=user_path)
    export.add_argument("targets", nargs="*", default=["all"], help="as for the workflow")
    for planning in (status, export):
        planning.add_argument(
            "--configfile", type=user_path, metavar="FILE", help="as for the workflow"
        )
        add_pairs(planning, "--config", "overrides", "as for the workflow")

    train = command("train", "Train the runs of an exported file, into results/. No Snakemake.")
    train.add_argument("file", type=user_path)
    train.add_argument("--jobs", type=int, default=1, metavar="N", help="runs at once")
    train.add_argument("--minutes", type=float, metavar="M", help="then checkpoint, and stop")
    train.add_argument("--device", default="auto", help=device_help)

    verify = command("verify", "Train a stored run again; exit with 0 if the two agree.")
    verify.add_argument("record", type=user_path)
    for kind in ("method", "network", "encoder", "dataset"):
        thing = "Class" if kind == "method" else "function"
        verify.add_argument(
            f"--{kind}", metavar=f"FILE.py:{thing}", help=f"allow it to run this {kind} of yours"
        )
    verify.add_argument("--device", default="auto", help=device_help)

    check = command("check", "Run the contract suite on a method.")
    check.add_argument("method", help=method_help)

    command("suite", "Run the workflow here, with Snakemake's arguments. Alone: the quick suite.")
    return top

"""Time the suite beside a plain PyTorch loop, Avalanche and its own layers in PyTorch."""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.page import refresh_page
from benchmarks.peak import measure_peak
from benchmarks.race import WORKS, measure, summary
from oddl.base.errors import exit_on_user_error
from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.base.state import CPU
from oddl.training.environment import describe

NAMES = [*WORKS, "peak"]


def show(name: str, results: dict[str, Any]) -> None:
    print(f"{name:<24}{'ms/step':>9}{'speed':>9}{'peak MB':>9}")
    for who, r in results.items():
        print(f"  {who:<22}{r['ms_per_step']:>9.2f}{r['speed']:>9.2f}{r['peak_mb']:>9}")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("works", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="also store the results as JSON")
    parser.add_argument("--page", type=Path, help="refresh this page's tables from that folder")
    arguments = parser.parse_args()
    if arguments.page and not arguments.out:
        parser.error("--page needs --out")
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    with exit_on_user_error():
        for name in [match_name(typed, NAMES, "work") for typed in arguments.works]:
            if name == "peak":
                stored: dict[str, Any] = {"results": measure_peak()}
                print("GFLOP/s:", *(f"{key} {rate}" for key, rate in stored["results"].items()))
            else:
                stored = {"work": asdict(WORKS[name]), "results": summary(measure(WORKS[name]))}
                show(name, stored["results"])
            if arguments.out:
                place = describe(CPU, "auto").model_dump(exclude={"threads"})
                stored["environment"] = place
                write_atomically(
                    arguments.out / f"{name}.json", json.dumps(stored, indent=1) + "\n"
                )
        if arguments.page:
            refresh_page(arguments.page, arguments.out)


if __name__ == "__main__":
    main()

"""Time the suite beside a plain PyTorch loop, Avalanche and its own path through PyTorch, on the same work."""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.page import refresh_page
from benchmarks.race import WORKS, Work, measure, summary
from oddl.base.errors import exit_on_user_error
from oddl.base.files import write_atomically
from oddl.base.names import match_name
from oddl.base.state import CPU
from oddl.training.environment import describe


def show(name: str, work: Work, results: dict[str, Any]) -> None:
    print(f"{name:<22}{'ms/step':>9}{'× first':>9}{'× fastest':>11}{'peak MB':>9}")
    for who, r in results.items():
        times = f"{r['ms_per_step']:>9.2f}{r['times_eager']:>9.2f}{r['times_fastest']:>11.2f}"
        print(f"  {who:<20}{times}{r['peak_mb']:>9}")
        if work.passes > 1 and who != "eager":
            print("    × eager, pass by pass:", *r["times_eager_per_pass"])
            if r["components_per_pass"][0]:
                print("    components:", *r["components_per_pass"])
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("works", nargs="*", default=list(WORKS), help=", ".join(WORKS))
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="also store the results as JSON")
    parser.add_argument("--page", type=Path, help="refresh this page's tables from that folder")
    arguments = parser.parse_args()
    if arguments.page and not arguments.out:
        parser.error("--page needs --out")
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    with exit_on_user_error():
        for name in [match_name(typed, WORKS, "work") for typed in arguments.works]:
            results = summary(WORKS[name], measure(WORKS[name]))
            show(name, WORKS[name], results)
            if arguments.out:
                place = describe(CPU, "auto").model_dump(exclude={"threads"})
                stored = {"work": asdict(WORKS[name]), "results": results, "environment": place}
                write_atomically(
                    arguments.out / f"{name}.json", json.dumps(stored, indent=1) + "\n"
                )
        if arguments.page:
            refresh_page(arguments.page, arguments.out)


if __name__ == "__main__":
    main()

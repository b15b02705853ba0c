"""`oddl check`: the contract suite, on any method."""

import sys
import tempfile
from pathlib import Path

from oddl.base.errors import UserError, explained
from oddl.methods.registry import find_method
from oddl.training import contract
from oddl.training.environment import prepare_process


def main(method: str) -> None:
    find_method(method)  # a wrong name is one mistake, not a failure of each check
    prepare_process()
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for images in contract.SHAPES:
            subject = contract.Subject(method, images, Path(folder))
            for check in contract.CHECKS:
                title = f"{check.__name__.replace('_', ' ')} ({images} images)"
                try:
                    check(subject)
                except (contract.Breach, UserError) as breach:
                    failed += 1
                    print(f"FAILED  {title}: {explained(breach)}")
                else:
                    passed += 1
                    print(f"ok      {title}")
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed else 0)

"""An earlier commit as a contender. It imports no oddl, so a worker can choose which it gets."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path


def unpack(commit: str, folder: str) -> None:
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", commit, "oddl", "baselines"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as archive:
        archive.extractall(folder, filter="data")


def import_from(folder: str) -> None:
    sys.path.insert(0, folder)

"""Running the product as a user does."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# A run of about a second on real digits.
SHORT = ["--set", "dataset=mnist-5k", "--set", "samples_per_task=100"]


def start(*arguments, cwd, **environment):
    """In a process group of its own, and without the environment being activated."""
    return subprocess.Popen(
        [sys.executable, "-m", "oddl", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PATH": os.defpath, "ODDL_DATA": str(cwd / "data")} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored, and children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, status=0):
    """Its output. A `status` of None stands for any failure."""
    try:
        output, _ = process.communicate(timeout=600)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode != 0 if status is None else process.returncode == status, output
    return output


def oddl(*arguments, cwd, status=0, **environment):
    return finish(start(*arguments, cwd=cwd, **environment), status)


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, finish(process, process.returncode)
        assert time.monotonic() < deadline
        time.sleep(0.02)

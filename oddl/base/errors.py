"""The errors that the command line turns into one message and no traceback."""

import contextlib
import io
import signal
import sys
from collections.abc import Iterator
from pathlib import Path


class UserError(Exception):
    """Bad input or a missing resource. The message names the cause and, if it can, the fix."""


class CorruptFile(UserError):
    """A stored file is damaged. It is never read as a result, and never deleted."""


class DataUnavailable(UserError):
    """A data set is absent and could not be downloaded."""


class Interrupted(BaseException):
    """A signal stopped the run after it was checkpointed."""

    def __init__(self, signal_number: int, checkpoint: Path) -> None:
        name = signal.Signals(signal_number).name
        super().__init__(f"Stopped by {name}. The same command continues from {checkpoint}.")
        self.exit_status = 128 + signal_number


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def exit_on_user_error() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack λ, as stderr already allows
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except UserError as error:
        sys.exit(f"oddl: {error}")
    except Interrupted as stop:
        print(f"oddl: {stop}", file=sys.stderr)
        sys.exit(stop.exit_status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

"""The errors that the command line turns into one message, and how it shows those of a user."""

import contextlib
import io
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

from oddl.base.tracebacks import causes, own_frames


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


def located(error: Exception) -> Exception:
    """An error that passed through a user's file becomes a UserError that names their line."""
    if isinstance(error, UserError) or not (frames := own_frames(error)):
        return error
    place = f"{frames[-1].filename}, line {frames[-1].lineno}, in {frames[-1].name}"
    found = UserError(f"{place}: {type(error).__name__}: {error}")
    found.__cause__ = error
    return found


def explained(error: Exception) -> str:
    """Its message, and the way through the user's files if a bug of theirs caused it."""
    text = str(error)
    for bug in _own_bugs(error):
        text += f"\nThe {type(bug).__name__} came through your code, most recent call last:\n"
        text += "".join(traceback.format_list(own_frames(bug))).rstrip()
    return text


def _own_bugs(error: Exception) -> list[BaseException]:
    return [each for each in causes(error) if not isinstance(each, UserError) and own_frames(each)]


def _in_debugger() -> bool:
    return any(frame.f_globals.get("__name__") == "bdb" for frame, _ in traceback.walk_stack(None))


@contextlib.contextmanager
def exit_on_user_error(debug: bool = False) -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack λ, as stderr already allows
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except Exception as error:
        if _in_debugger() and (bugs := _own_bugs(error)):
            raise bugs[-1] from None  # it stops where the error that reaches it was raised
        if debug or not isinstance(found := located(error), UserError):
            raise
        sys.exit(f"oddl: {explained(found)}")
    except Interrupted as stop:
        print(f"oddl: {stop}", file=sys.stderr)
        sys.exit(stop.exit_status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

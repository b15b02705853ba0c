"""Saving a run in progress: on a timer, and when it is told to stop."""

import signal
import sys
import threading
import time
from pathlib import Path
from types import FrameType
from typing import Any, Self

import torch

from oddl.base import archive
from oddl.base.errors import CorruptFile, Interrupted, UserError, warn
from oddl.base.files import set_aside
from oddl.base.randomness import global_state, set_global_state
from oddl.base.state import Stateful
from oddl.training.runs import Run

SECONDS_WORTH_SAVING = 10


class Checkpoints:
    """Inside its block, SIGTERM and Ctrl-C wait for the end of the batch. A second Ctrl-C
    does not. Without a path it does nothing."""

    def __init__(self, path: Path | None, run: Run) -> None:
        self.path = path
        self.run = run
        self.saved_at = time.monotonic()
        self.stop_signal: int | None = None
        self.stream_ended = False
        self.earlier_handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if self.path and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self.earlier_handlers[number] = signal.signal(number, self._request_stop)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self.earlier_handlers.items():
            signal.signal(number, handler)

    def due(self) -> bool:
        elapsed = time.monotonic() - self.saved_at
        return bool(self.path) and (
            self.stop_signal is not None or elapsed >= self.run.execution.checkpoint_seconds
        )

    def save(self, training: Stateful) -> None:
        assert self.path
        content = {"run": self.run.name, "state": training.state_dict(), "globals": global_state()}
        try:
            archive.save(self.path, "checkpoint", content)
        except UserError as error:
            if self.stop_signal:
                raise UserError(f"Stopped without a new checkpoint. {error}") from error
            warn(f"{error} Training goes on without a new checkpoint.")
        self.saved_at = time.monotonic()
        if self.stop_signal:
            raise Interrupted(self.stop_signal, self.path)

    def end_stream(self, training: Stateful) -> None:
        """Final training and scoring have no batches to wait for, so a signal stops them."""
        if self.path and (self.due() or time.monotonic() - self.saved_at > SECONDS_WORTH_SAVING):
            self.save(training)
        self.stream_ended = True

    def restore(self, training: Stateful, device: torch.device) -> None:
        if not self.path or not self.path.exists():
            return
        try:
            content = archive.load(self.path, "checkpoint")
        except CorruptFile as error:
            print(f"{error} Kept as {set_aside(self.path)}; starting again.", file=sys.stderr)
            return
        if content["run"] != self.run.name:
            raise UserError(f"{self.path} belongs to another run. Finish that one, or delete it.")
        training.load_state_dict(content["state"], device)
        set_global_state(content["globals"])
        print(f"Resuming {self.run} from {self.path}.", file=sys.stderr)

    def _request_stop(self, number: int, _: FrameType | None) -> None:
        if self.stream_ended and self.path:
            raise Interrupted(number, self.path)
        if number == signal.SIGINT == self.stop_signal:
            raise KeyboardInterrupt
        self.stop_signal = number

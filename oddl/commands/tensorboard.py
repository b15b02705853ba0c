"""A run's curves, written for TensorBoard while it trains."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from oddl.base.errors import UserError
from oddl.training.loop import Listener
from oddl.training.runs import Run

SECONDS_BETWEEN_WRITES = 5


@contextlib.contextmanager
def writing_curves(folder: Path, run: Run) -> Iterator[Listener]:
    """Each run has a folder of its own below `folder`, named as its record is."""
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise UserError(
            '--tensorboard needs TensorBoard: run `pip install ".[tensorboard]"` in oddl.'
        ) from None
    own = folder.absolute() / run.path.with_suffix("")
    try:
        # A resumed run tells its curves from their start, so they replace the earlier ones.
        writer = SummaryWriter(str(own), purge_step=0, flush_secs=SECONDS_BETWEEN_WRITES)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    with writer:
        yield lambda name, samples, value: writer.add_scalar(name, value, samples)

"""What every method has to get right. `oddl check METHOD` runs this on any method."""

import contextlib
import functools
import io
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from oddl.base.errors import Interrupted, UserError
from oddl.base.randomness import borrowed_globals
from oddl.base.state import CPU, parts
from oddl.learning.learner import Learner, Setup
from oddl.learning.memory import Memory
from oddl.results.records import Record
from oddl.streams import Stream
from oddl.training.evaluation import predictions
from oddl.training.inputs import stream_of
from oddl.training.loop import Watcher, train
from oddl.training.runs import define_run

SHAPES = {"grey": (12, 12, 1), "colour": (16, 16, 3)}
LABELS = (2, 3, 5, 7, 11, 13, 17)  # seven, not consecutive: three tasks of unequal size
SETTINGS = {"preset": "tiny", "memory": 14, "tasks": 3, "samples_per_task": 21, "evaluate": "end"}


class Breach(AssertionError):
    """A method breaks the contract."""


def write_toy_data(path: Path, shape: tuple[int, ...], per_class: int = 11) -> Path:
    """Noisy copies of one random image per class."""
    random = np.random.RandomState(0)  # unlike default_rng, fixed across versions
    prototypes = random.rand(len(LABELS), *shape)
    arrays: dict[str, Any] = {}
    for split, count in (("train", per_class), ("test", 2)):
        classes = np.arange(len(LABELS)).repeat(count)
        images = 0.7 * prototypes[classes] + 0.3 * random.rand(len(classes), *shape)
        arrays[f"x_{split}"] = (255 * images).astype(np.uint8)
        arrays[f"y_{split}"] = np.array(LABELS)[classes]
    np.savez(path, **arrays)
    return path


class Witness(Watcher):
    not_state = ("predictor", "test_images")

    def __init__(self) -> None:
        self.most_held = 0

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        self.most_held = max(self.most_held, sum(map(len, set(parts(learner, Memory)))))

    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        self.predictor, self.test_images = predictor, stream.test[:][0]


@dataclass(frozen=True)
class Outcome:
    record: Record
    witness: Witness

    def same_model(self, other: "Outcome") -> bool:
        return _equal(self.witness.predictor.state_dict(), other.witness.predictor.state_dict())


class Subject:
    """A method on one toy stream."""

    def __init__(
        self, method: str, images: str, folder: Path, device: torch.device = CPU, **settings: Any
    ) -> None:
        self.device = device
        self.method = method
        self.folder = folder
        self.settings = SETTINGS | settings
        self.data = write_toy_data(folder / f"{images}.npz", SHAPES[images])

    def train(self, seed: int = 0, loop: dict[str, Any] | None = None, **changes: Any) -> Outcome:
        run = define_run(self.method, str(self.data), seed, self.settings | changes)
        witness = Witness()
        return Outcome(train(run, self.device, watchers=[witness], **(loop or {})), witness)

    @functools.cached_property
    def usual(self) -> Outcome:
        outcome = self.train()
        _require(outcome.record.status == "finished", "it diverged on the toy stream")
        return outcome


def takes_every_sample(subject: Subject) -> None:
    _require(subject.usual.record.samples_seen == 63, "21 samples a task at batch 10 lost some")
    for what, changes, samples in (
        ("batches of one", {"batch_size": 1, "samples_per_task": 2}, 6),
        ("batches of one class", {"tasks": 7, "samples_per_task": 2}, 14),
        ("batches with no two alike", {"batch_size": 2, "tasks": 1, "samples_per_task": 4}, 4),
    ):
        record = subject.train(0, None, **changes).record
        _require((record.status, record.samples_seen) == ("finished", samples), f"{what} failed")


def depends_on_the_seed(subject: Subject) -> None:
    _require(not subject.train(seed=1).same_model(subject.usual), "two seeds gave one model")


def is_untouched_by_evaluation(subject: Subject) -> None:
    watched = subject.train(evaluate="batches", consolidate_midstream=True)
    _require(watched.same_model(subject.usual), "evaluating after each batch changed the model")


def resumes_exactly(subject: Subject) -> None:
    """Being a second run of the same seed, this also shows that a run repeats."""

    stops: list[int] = []

    def stop_twice(done: int, total: int) -> None:
        if len(stops) < 2 and done > (total - 20 if stops else 9):
            stops.append(done)
            signal.raise_signal(signal.SIGTERM)

    checkpoint = subject.folder / "contract.checkpoint"
    loop = {"checkpoint": checkpoint, "progress": stop_twice}
    with contextlib.redirect_stderr(io.StringIO()):
        for _ in range(2):
            with contextlib.suppress(Interrupted):
                subject.train(loop=loop)
        resumed = subject.train(loop=loop)
    checkpoint.unlink()
    _require(resumed.same_model(subject.usual), "a resumed run ended with another model")
    differing = subject.usual.record.differences(resumed.record)
    _require(not differing, f"a resumed run's record differs in {differing}")


def gains_nothing_from_short_batches(subject: Subject) -> None:
    """On the paper's streams a task's last batch may be short, which must be no cue."""
    if subject.usual.record.uses_boundaries:
        return
    run = define_run(subject.method, str(subject.data), 0, subject.settings)
    stream, _ = stream_of(run, subject.device)
    x, y = stream.train[:]

    def reaction(sizes: list[int]) -> tuple[int, int]:
        with borrowed_globals(0):
            setup = Setup(stream.shape, stream.classes, 0, subject.device)
            learner = run.method.learner(run.learner, setup)
            for batch in zip(
                x[: sum(sizes)].split(sizes), y[: sum(sizes)].split(sizes), strict=True
            ):
                learner.learn(*batch)
        return len(list(parts(learner, nn.Module))), learner.work.updates

    # Both are within one task, and too few to fill the memory.
    nets, updates = reaction([4, 4, 4])
    cued_nets, cued_updates = reaction([5, 5, 2])
    _require(cued_nets == nets, "a short batch made it add or drop a network")
    _require(cued_updates <= updates, "a short batch made it train more")


def predicts_each_image_alone(subject: Subject) -> None:
    predictor, x = subject.usual.witness.predictor, subject.usual.witness.test_images
    together = predictions(predictor, x)
    alone = torch.cat([predictions(predictor, image) for image in x.split(1)])
    _require(torch.equal(together, alone), "test batches of one gave other predictions")
    reversed_order = predictions(predictor, x.flip(0)).flip(0)
    _require(torch.equal(together, reversed_order), "the order of test images matters")


def accounts_for_its_memory(subject: Subject) -> None:
    record = subject.usual.record
    allowed = record.settings["memory"] + record.memory_excess
    _require(subject.usual.witness.most_held <= allowed, "it held more samples than it reports")


def learns_or_refuses_with_little_memory(subject: Subject) -> None:
    for memory in (0, 1, 3):
        try:
            record = subject.train(memory=memory, samples_per_task=6, batch_size=4).record
        except UserError as refusal:
            _require("memory" in str(refusal), f"memory={memory} was refused without the reason")
        else:
            _require(record.status == "finished", f"it diverged with memory={memory}")


def reports_divergence(subject: Subject) -> None:
    if subject.usual.record.updates:
        _require(subject.train(lr=1e6).record.status == "diverged", "lr=1e6 counted as a score")


CHECKS: tuple[Callable[[Subject], None], ...] = (
    takes_every_sample,
    depends_on_the_seed,
    is_untouched_by_evaluation,
    resumes_exactly,
    gains_nothing_from_short_batches,
    predicts_each_image_alone,
    accounts_for_its_memory,
    learns_or_refuses_with_little_memory,
    reports_divergence,
)


def _require(condition: bool, breach: str) -> None:
    if not condition:
        raise Breach(breach)


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, Tensor):
        return isinstance(second, Tensor) and torch.equal(first, second)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_equal(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return bool(first == second)

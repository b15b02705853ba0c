"""The one training loop: feed a stream to a learner, score it, checkpoint and resume."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from oddl.base.code import is_own
from oddl.base.imports import pointing_at_own_code
from oddl.base.randomness import borrowed_globals, derive_seed
from oddl.base.state import CPU, Stateful, parts
from oddl.learning.learner import Learner, Mixture, Setup
from oddl.results.records import Record
from oddl.streams import Stream
from oddl.training import evaluation
from oddl.training.checkpoints import Checkpoints
from oddl.training.environment import UNRECORDED, describe, explaining_device_errors, reproducibly
from oddl.training.inputs import stream_of
from oddl.training.own_files import ReadGuard
from oddl.training.portability import is_portable
from oddl.training.runs import Run, refuse_absent_boundaries
from oddl.training.summary import Tally, summarise

DIVERGED_WEIGHT = 1e4  # a BatchNorm network can blow up without ever reaching infinity
SAMPLES_BETWEEN_DIVERGENCE_CHECKS = 2000
ACCURACY_CURVE = "accuracy_on_seen"

Listener = Callable[[str, int, float], None]  # a curve's name, the samples seen and the value


class Watcher(Stateful):
    """Looks at a run from outside and must not change it. Checkpointed along with the run."""

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        """`learner.samples_seen` is the position in the stream."""

    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        """Given the consolidated copy that was scored."""


class Training(Stateful):
    not_state = ("run", "stream", "device", "even", "last_stops", "listeners", "told", "reads")

    def __init__(
        self,
        run: Run,
        device: torch.device,
        watchers: Sequence[Watcher],
        listeners: Sequence[Listener] = (),
    ) -> None:
        self.run = run
        self.device = device
        self.stream, notes = stream_of(run, device)
        setup = Setup(self.stream.shape, self.stream.classes, run.seed, device)
        self.reads = ReadGuard(run.method, run.learner, run.own_files)
        with self.reads.watching():
            self.learner = run.method.learner(run.learner, setup)
        refuse_absent_boundaries(run, self.learner.uses_boundaries)
        self.even = not (self.learner.uses_boundaries or keeps_published_batches(run))
        self.last_stops = self.stream.last_stops(self.even)
        self.watchers = list(watchers)
        self.tally = Tally(data_notes=notes)
        self.listeners = listeners
        self.told: Counter[str] = Counter()  # points of each curve

    def complete(self, checkpoints: Checkpoints, progress: Callable[[int, int], None]) -> Record:
        here = describe(self.device, self.learner.precision, is_portable(self.run, self.device))
        if self.learner.samples_seen and not self.tally.environments:
            self.tally.note_environment(UNRECORDED)
            finished = self.learner.settings.consolidate_midstream or not self.tally.rows
            self.tally.rows_are_finished = finished or not self.learner.lacks_final_training()
        self.tally.note_environment(here)
        try:
            predictor = self._learn_stream(checkpoints, progress)
        except Exception:
            # A method may trip over its own NaNs before the next check finds them.
            if not has_diverged(self.learner):
                raise
            predictor = None
        if predictor is not None:
            self._score_final(predictor)
        self._tell(predictor or self.learner)
        self.tally.count_cpu()
        return summarise(self.run, self.stream, self.tally, predictor or self.learner)

    def _tell(self, learner: Learner[Any]) -> None:
        for name, points in (
            learner.traces | {ACCURACY_CURVE: self.tally.accuracy_on_seen}
        ).items():
            for listen, point in itertools.product(self.listeners, points[self.told[name] :]):
                listen(name, *point)
            self.told[name] = len(points)

    def _learn_stream(
        self, checkpoints: Checkpoints, progress: Callable[[int, int], None]
    ) -> Learner[Any] | None:
        """The final predictor, or None if the run diverged."""
        learner, stream = self.learner, self.stream
        for task, batch in stream.batches(self.even):
            if batch.stop <= learner.samples_seen:
                continue  # learned before the checkpoint
            x, y = stream.train[learner.samples_seen : batch.stop]
            with self._timed(wait=batch.stop in self.last_stops):
                if learner.uses_boundaries and batch.start in (0, *stream.task_ends):
                    learner.begin_task(task, len(stream.task_ends))
                learner.learn(x, y)
            self.tally.samples_stored = max(self.tally.samples_stored, learner.samples_stored())
            check_due = batch.stop % SAMPLES_BETWEEN_DIVERGENCE_CHECKS < len(y)
            if (check_due or batch.stop in self.last_stops) and has_diverged(learner):
                return None
            self._look(task, batch)
            self._tell(learner)
            progress(batch.stop, len(stream.train))
            if checkpoints.due():
                self.tally.count_cpu()
                checkpoints.save(self)
        self.tally.count_cpu()
        checkpoints.end_stream(self)
        with self._timed(wait=True):
            predictor = learner.predictor()
        return None if has_diverged(predictor) else predictor

    @contextlib.contextmanager
    def _timed(self, wait: bool) -> Iterator[None]:
        with self.reads.watching():
            started = time.perf_counter()
            yield
            if wait and self.device.type == "cuda":
                torch.cuda.synchronize(self.device)
            self.tally.train_seconds += time.perf_counter() - started

    def _look(self, task: int, batch: slice) -> None:
        """Mid-stream scores and probes, which leave the learner and every generator untouched."""
        learner, evaluate, position = self.learner, self.run.stream.evaluate, batch.stop
        consolidate = learner.settings.consolidate_midstream
        ended = [t for t, stop in enumerate(self.last_stops[:-1]) if stop == position]
        ends_task = evaluate != "end" and bool(ended)
        if isinstance(evaluate, int):
            passes_a_mark = position // evaluate > batch.start // evaluate
            on_curve = passes_a_mark and position < len(self.stream.train)
        else:
            on_curve = ends_task or evaluate == "batches"
        if (on_curve or ends_task) and (consolidate or not learner.needs_consolidation):
            with borrowed_globals():
                predictor = learner.predictor(consolidate)
                self._score(predictor, max([task, *ended]) + 1, position, on_curve)
            self.tally.rows_are_finished &= consolidate or not learner.lacks_final_training()
            if ends_task:
                self.tally.task_accuracies += [self.tally.rows[-1][: t + 1] for t in ended]
        for watcher in self.watchers:
            with borrowed_globals():
                watcher.after_batch(learner, self.stream)

    def _score(
        self, predictor: Learner[Any], tasks: int, position: int, on_curve: bool
    ) -> tuple[Tensor, Tensor]:
        """Tally the accuracy on the first `tasks` tasks. Returns the predicted and true labels."""
        train, test = self.stream.train, self.stream.test
        with self.reads.watching():
            by_task = [evaluation.answers(predictor, test.of_task(task)) for task in range(tasks)]
        self.tally.rows.append([evaluation.percent(*answers) for answers in by_task])
        predicted, truth = (torch.cat(column) for column in zip(*by_task, strict=True))
        if on_curve:
            self.tally.accuracy_on_seen.append((position, evaluation.percent(predicted, truth)))
            # Where tasks overlap, a class can arrive before the task that it is scored in.
            seen, labels = train.labels[train.rows[:position]].unique(), test.labels[test.rows]
            early = torch.isin(labels, seen) & ~torch.isin(labels, truth.unique())
            known = torch.isin(truth, seen)
            more = evaluation.answers(predictor, test.select(early))
            both = zip((predicted[known], truth[known]), more, strict=True)
            self.tally.on_classes_seen.append(evaluation.percent(*map(torch.cat, both)))
        return predicted, truth

    def _score_final(self, predictor: Learner[Any]) -> None:
        test, tasks = self.stream.test, len(self.stream.task_ends)
        predicted, truth = self._score(predictor, tasks, len(self.stream.train), on_curve=True)
        self.tally.accuracy = evaluation.percent(predicted, truth)
        self.tally.task_accuracies.append(self.tally.rows[-1])
        pairs = Counter(zip(truth.tolist(), predicted.tolist(), strict=True))
        self.tally.confusion = [(*pair, count) for pair, count in sorted(pairs.items())]
        if isinstance(predictor, Mixture):
            counts: Counter[str] = Counter()
            for task in range(tasks):
                counts.update(evaluation.correct_if_routed_together(predictor, test.of_task(task)))
            self.tally.routed_accuracy = {key: 100 * n / len(test) for key, n in counts.items()}
        for watcher in self.watchers:
            watcher.at_end(predictor, self.stream)


def keeps_published_batches(run: Run) -> bool:
    """A short batch shows where a task ends. The contract shows that built-in methods ignore it."""
    return not (run.benchmark.is_own or is_own(run.method.name))


def has_diverged(learner: Learner[Any]) -> bool:
    weights = [p.detach() for net in parts(learner, nn.Module) for p in net.parameters()]
    largest = [weight.abs().max() for weight in weights if weight.numel()]
    return bool(largest) and not bool(torch.stack(largest).max() < DIVERGED_WEIGHT)


def train(
    run: Run,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    watchers: Sequence[Watcher] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    keep: Callable[[Learner[Any]], None] = lambda learner: None,
    listeners: Sequence[Listener] = (),
) -> Record:
    """Train `run` to its end, from `checkpoint` if that exists. The caller deletes the file
    once it has stored the record. `progress` is told the samples done and their total,
    `listeners` each point of its curves, and `keep` is given the learner at the end."""
    with (
        borrowed_globals(derive_seed(run.seed, "globals")),
        reproducibly(device),
        pointing_at_own_code(),
        explaining_device_errors(device),
    ):
        training = Training(run, device, watchers, listeners)
        with Checkpoints(checkpoint, run) as checkpoints:
            checkpoints.restore(training, device)
            record = training.complete(checkpoints, progress)
    keep(training.learner)
    return record

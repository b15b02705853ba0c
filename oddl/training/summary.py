"""From a finished run to its record."""

import itertools
import math
import time
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from oddl.base.state import Stateful, parts
from oddl.learning.learner import Learner
from oddl.learning.memory import Memory
from oddl.learning.optim import Optimizer
from oddl.results import metrics, records
from oddl.streams import Stream
from oddl.training.runs import Run

TRACE_POINTS = 300
CONFUSION_ENTRIES = 400  # the whole matrix for up to 20 classes; else the largest entries
ARRIVAL_ENTRIES = 1000


class Tally(Stateful):
    """What the loop measures along the way."""

    not_state = ("cpu_counted_until",)

    def __init__(self, data_notes: list[str]) -> None:
        self.data_notes = data_notes
        self.train_seconds = 0.0
        self.cpu_seconds = 0.0
        self.cpu_counted_until = time.process_time()
        self.samples_stored = 0
        self.accuracy: float | None = None
        self.routed_accuracy: dict[str, float] = {}
        self.task_accuracies: list[list[float]] = []
        self.accuracy_on_seen: list[tuple[int, float]] = []
        self.rows: list[list[float]] = []  # per task, at every evaluation
        self.on_classes_seen: list[float] = []  # at each point of `accuracy_on_seen`
        self.confusion: list[tuple[int, int, int]] = []
        self.rows_are_finished = True  # every scored model had its final training
        self.environments: list[dict[str, Any]] = []

    def note_environment(self, here: records.Environment) -> None:
        """At the start, and again on resuming."""
        if (fields := here.model_dump(exclude_unset=True)) not in self.environments[-1:]:
            self.environments.append(fields)

    def environment(self) -> records.Environment:
        *earlier, last = map(records.Environment.model_validate, self.environments)
        if not earlier:
            return last
        portable = all(place.portable and not place.differences(last) for place in earlier)
        return last.model_copy(update={"earlier": earlier, "portable": last.portable and portable})

    def count_cpu(self) -> None:
        now = time.process_time()
        self.cpu_seconds += now - self.cpu_counted_until
        self.cpu_counted_until = now


def summarise(run: Run, stream: Stream, tally: Tally, learner: Learner[Any]) -> records.Record:
    rows = tally.task_accuracies
    has_every_row = tally.accuracy is not None and len(rows) == len(stream.task_ends)
    has_every_row &= tally.rows_are_finished
    components = learner.traces.get("components")
    traces = learner.traces | {"accuracy_on_seen": tally.accuracy_on_seen}
    return records.Record(
        format=records.FORMAT,
        name=run.name,
        method=run.method.name,
        revision=run.method.revision,
        benchmark=run.benchmark.name,
        seed=run.seed,
        settings=run.settings,
        status="diverged" if tally.accuracy is None else "finished",
        accuracy=None if tally.accuracy is None else round(tally.accuracy, 4),
        routed_accuracy={key: round(value, 4) for key, value in tally.routed_accuracy.items()},
        task_accuracies=[[round(value, 2) for value in row] for row in rows],
        forgetting=round(metrics.forgetting(rows), 4) if has_every_row else None,
        backward_transfer=round(metrics.backward_transfer(rows), 4) if has_every_row else None,
        train_seconds=round(tally.train_seconds, 3),
        cpu_seconds=round(tally.cpu_seconds, 3),
        samples_seen=learner.samples_seen,
        updates=learner.work.updates,
        samples_processed=learner.work.samples,
        parameters=learner.parameter_counts(),
        components=int(components[-1][1]) if components else None,
        bytes_stored=bytes_stored(learner),
        samples_stored=tally.samples_stored,
        memory_excess=max(0, tally.samples_stored - run.learner.memory),
        uses_boundaries=learner.uses_boundaries,
        task_classes=stream.task_classes,
        task_ends=stream.task_ends,
        traces={name: thin(points) for name, points in sorted(traces.items())},
        data=run.data,
        data_notes=tally.data_notes,
        environment=tally.environment(),
        class_arrivals=_class_arrivals(stream),
        thinned=sorted(name for name, points in traces.items() if len(points) > TRACE_POINTS),
        last_values={
            name: float(f"{points[-1][1]:.5g}")
            for name, points in sorted(traces.items())
            if len(points) > TRACE_POINTS and math.isfinite(points[-1][1])
        },
        **({"own_files": run.own_files} if run.own_files else {}),
        **_task_names(stream),
        **_anytime_scores(tally),
        **_class_scores(tally, stream.classes),
    )


def _task_names(stream: Stream) -> dict[str, Any]:
    return {"task_names": list(stream.task_names)} if stream.task_names else {}


def _anytime_scores(tally: Tally) -> dict[str, Any]:
    """From every evaluation. A checkpoint of the first release did not keep them all."""
    curve = tally.accuracy_on_seen
    if tally.accuracy is None or len(curve) < 2 or len(tally.on_classes_seen) < len(curve):
        return {}
    positions, accuracies = zip(*curve, strict=True)
    worst = round(metrics.worst_case_accuracy(tally.rows), 4)
    return {
        "anytime_accuracy": round(fmean(accuracies), 4),
        "anytime_area": round(metrics.anytime_area(positions, tally.on_classes_seen), 4),
        "worst_case_accuracy": worst if tally.rows_are_finished else None,
    }


def _class_scores(tally: Tally, classes: int) -> dict[str, Any]:
    if not tally.confusion:
        return {}
    images, correct = [0] * classes, [0] * classes
    for truth, predicted, count in tally.confusion:
        images[truth] += count
        correct[truth] += count if truth == predicted else 0
    largest = sorted(tally.confusion, key=lambda entry: -entry[2])[:CONFUSION_ENTRIES]
    shares = (100 * hits / max(total, 1) for hits, total in zip(correct, images, strict=True))
    return {"class_accuracies": [round(share, 2) for share in shares], "confusion": sorted(largest)}


def _class_arrivals(stream: Stream) -> list[list[int]]:
    labels = stream.train.labels[stream.train.rows].cpu()
    intervals = labels.tensor_split(min(50, max(20, ARRIVAL_ENTRIES // stream.classes)))
    return torch.stack([part.bincount(minlength=stream.classes) for part in intervals]).T.tolist()


def bytes_stored(learner: Learner[Any]) -> int:
    """Weights, stored samples and other tensors, without the optimisers' moments."""
    memories = list(parts(learner, Memory))
    skipped = set(parts([memories, list(parts(learner, Optimizer))], Tensor))
    tensors = set(parts(learner, Tensor)) - skipped
    tensors.update(parts(learner._averages, Tensor))
    for net in parts(learner, nn.Module):
        tensors.update(net.parameters(), net.buffers())
    tensors.update(memory[column] for memory in set(memories) for column in memory.columns)
    return sum(tensor.nbytes for tensor in tensors)


def thin(points: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """The mean of each interval, at its last position, so that a trace keeps its mean."""
    finite = [(at, value) for at, value in points if math.isfinite(value)]
    count = min(len(finite), TRACE_POINTS)
    bounds = (len(finite) * index // max(count, 1) for index in range(count + 1))
    intervals = (finite[start:end] for start, end in itertools.pairwise(bounds))
    return [(part[-1][0], float(f"{fmean(v for _, v in part):.5g}")) for part in intervals]

"""What is stored for one cell of an experiment: finished, diverged, missing and corrupt seeds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from oddl.report.stats import Sample
from oddl.report.text import setting_text
from oddl.results.extras import Probe
from oddl.results.manifest import Cell, SeedFiles
from oddl.results.records import Record

ProbeT = TypeVar("ProbeT", bound=Probe)
Item = TypeVar("Item")
Key = TypeVar("Key")
CONDITIONS = (
    *("dataset", "score_on", "memory", "batch_size", "tasks", "samples_per_task", "fuzzy"),
    *("stream", "class_order", "task_sizes", "disjoint_percent", "blurry_percent"),
    *("own_tasks", "order"),
)
MARKS = {
    "†": "uses task boundaries",
    "‡": "uses a pretrained encoder, and is ranked only with others that do",
}
MIXED = (
    "A cell with mixed precisions has seeds trained in bfloat16 and others in float32, and one "
    "with mixed devices has seeds from a CPU and from a GPU."
)
CLOSED_FORM = ("slda", "randumb")  # they train no network that could amplify rounding


@dataclass(eq=False)
class Runs:
    cell: Cell
    finished: list[Record] = field(default_factory=list)
    diverged: list[Record] = field(default_factory=list)
    missing: list[SeedFiles] = field(default_factory=list)
    corrupt: list[str] = field(default_factory=list)  # records, by file name
    probes: list[tuple[Record, Probe]] = field(default_factory=list)
    corrupt_probes: list[str] = field(default_factory=list)
    relabelled: bool = False  # a user's own entry for a method that is already in the tables

    @property
    def attempted(self) -> bool:
        return bool(self.finished or self.diverged or self.corrupt)

    @property
    def planned(self) -> int:
        return len(self.finished) + len(self.diverged) + len(self.missing) + len(self.corrupt)

    @property
    def mishaps(self) -> list[str]:
        counts = {"diverged": len(self.diverged), "corrupt": len(self.corrupt)}
        return [f"{count} {word}" for word, count in counts.items() if count]

    @property
    def mixtures(self) -> list[str]:
        """What differs among the places where its seeds were trained, if that matters."""
        places = [run.environment for run in self.finished if run.method not in CLOSED_FORM]
        kinds = {"precisions": {p.precision for p in places}, "devices": {p.device for p in places}}
        return [f"mixed {kind}" for kind, found in kinds.items() if len(found) > 1]

    @property
    def conditions(self) -> str:
        """Only cells that share these can be ranked."""
        cell = self.cell
        stream = [cell.settings.get(key) for key in CONDITIONS]
        return repr((cell.benchmark, cell.protocol, cell.pretrained, stream))

    @property
    def marks(self) -> str:
        return ("†" if self.uses_boundaries else "") + ("‡" if self.cell.pretrained else "")

    @property
    def uses_boundaries(self) -> bool:
        return self.cell.uses_boundaries or any(run.uses_boundaries for run in self.finished)

    @property
    def on_validation(self) -> bool:
        return self.cell.settings.get("score_on") == "validation"

    @property
    def comparable(self) -> bool:
        """Whether these runs can stand for the paper's."""
        return not (self.on_validation or self.relabelled)

    @property
    def label(self) -> str:
        cell = self.cell
        return f"{cell.method_label} ({cell.variant})" if cell.variant else cell.method_label

    @property
    def full_label(self) -> str:
        swept = (setting_text(key, value) for key, value in self.cell.swept.items())
        return ", ".join([self.label, *swept])

    @property
    def marked_label(self) -> str:
        swept = (setting_text(key, value) for key, value in self.cell.swept.items())
        return ", ".join([self.label + self.marks, *swept])

    @property
    def accuracy(self) -> Sample:
        return self.sample(lambda record: record.accuracy)

    @property
    def components(self) -> Sample:
        return self.sample(lambda record: record.components)

    def sample(self, read: Callable[[Record], float | None]) -> Sample:
        """One value per finished run. A diverged run never counts as a score."""
        return Sample(map(read, self.finished))

    def probed(self, kind: type[ProbeT]) -> list[tuple[Record, ProbeT]]:
        return [(record, data) for record, data in self.probes if isinstance(data, kind)]

    def by_hardware(self) -> dict[str, "Runs"]:
        """The finished runs of each machine, the commonest first. Times are comparable within."""
        groups = group_by(self.finished, lambda record: record.environment.hardware)
        order = sorted(groups, key=lambda hardware: (-len(groups[hardware]), hardware))
        return {hardware: replace(self, finished=groups[hardware]) for hardware in order}


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Groups in order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_benchmark(cells: Iterable[Runs]) -> list[tuple[str, list[Runs]]]:
    """Each benchmark's label and cells. Two data sets may share a label, so this is no dict."""
    groups = group_by(cells, lambda runs: runs.cell.benchmark)
    return [(group[0].cell.benchmark_label, group) for group in groups.values()]


def legend_of_marks(cells: list[Runs]) -> list[str]:
    used = "".join(runs.marks for runs in cells)
    return [f"{mark} {meaning}." for mark, meaning in MARKS.items() if mark in used]

"""Memories that give every class seen so far an equal share."""

from typing import Any

import torch
from torch import Tensor

from oddl.learning.memory import Reservoir


class ClassMemory(Reservoir):
    """Knows each class's slots. A subclass says which slot, if any, a new sample gets."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.slots: dict[int, list[int]] = {}

    @property
    def quota(self) -> int:
        return self.capacity // len(self.slots)

    def offer(self, x: Tensor, y: Tensor, **extra: Tensor) -> None:
        columns = {"x": x, "y": y, **extra}
        for row, (label, luck) in enumerate(zip(y.tolist(), self.uniform(len(y)), strict=True)):
            slot = self.place(label, luck)
            if slot == len(self):
                self.append(**{name: rows[row : row + 1] for name, rows in columns.items()})
            elif slot is not None:
                for name, rows in columns.items():
                    self.columns[name][slot] = rows[row]

    def place(self, label: int, luck: float) -> int | None:
        """`luck` is uniform on [0, 1). The slot `len(self)` means a new row."""
        raise NotImplementedError

    def uniform(self, *shape: int) -> list[Any]:
        return torch.rand(shape, generator=self.generator, dtype=torch.float64).tolist()


class ClassReservoirs(ClassMemory):
    """CoPE's memory: a reservoir per class, and draws that favour no class."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.offers: dict[int, int] = {}

    def place(self, label: int, luck: float) -> int | None:
        if label not in self.slots:
            self.slots[label], self.offers[label] = [], 0
            self.cut_to_quota()
        self.offers[label] += 1
        own = self.slots[label]
        if len(own) < self.quota:
            own.append(len(self))
            return own[-1]
        position = int(luck * self.offers[label])
        return own[position] if position < len(own) else None

    def cut_to_quota(self) -> None:
        kept: list[int] = []
        for own in self.slots.values():
            survivors = torch.randperm(len(own), generator=self.generator)[: self.quota].tolist()
            start = len(kept)
            kept += [own[position] for position in survivors]
            own[:] = range(start, len(kept))
        self.keep(torch.tensor(kept, dtype=torch.long, device=self.device))

    def draw(self, count: int) -> Tensor:
        """Each pick takes a class that has unused samples, then one of those."""
        unused = [own.copy() for own in self.slots.values() if own]
        picks = []
        for which_class, which_sample in self.uniform(min(count, len(self)), 2):
            own = unused[int(which_class * len(unused))]
            picks.append(own.pop(int(which_sample * len(own))))
            if not own:
                unused.remove(own)
        return torch.tensor(picks, dtype=torch.long).to(self.device, non_blocking=True)


class GreedyMemory(ClassMemory):
    """GDumb's memory: a class below its share takes a slot from the largest class."""

    def place(self, label: int, luck: float) -> int | None:
        if label in self.slots and len(self.slots[label]) >= self.quota:
            return None
        largest = max(self.slots.values(), key=len, default=[])
        slot = len(self) if self.room else largest.pop(int(luck * len(largest)))
        self.slots.setdefault(label, []).append(slot)
        return slot

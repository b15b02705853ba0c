"""Stored samples, in tensors that are written in place."""

import torch
from torch import Tensor

from oddl.base.state import Stateful


class Memory(Stateful):
    """Up to `capacity` rows of images `x`, labels `y` and any further named columns.

    Slots are chosen on the CPU, so that drawing and writing never wait for a GPU.
    """

    def __init__(
        self,
        capacity: int,
        shape: tuple[int, ...],
        generator: torch.Generator,
        device: torch.device,
    ) -> None:
        self.capacity = capacity
        self.generator = generator
        self.device = device
        self.size = 0
        self.columns = {
            "x": torch.zeros(0, *shape, device=device),
            "y": torch.zeros(0, dtype=torch.long, device=device),
        }

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, column: str) -> Tensor:
        return self.columns[column][: self.size]

    @property
    def x(self) -> Tensor:
        return self["x"]

    @property
    def y(self) -> Tensor:
        return self["y"]

    @property
    def room(self) -> int:
        return self.capacity - self.size

    def draw(self, count: int) -> Tensor:
        """Distinct slots, chosen uniformly; all of them if there are fewer than `count`."""
        slots = torch.randperm(self.size, generator=self.generator)[:count]
        return slots.to(self.device, non_blocking=True)

    def take(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        return self.columns["x"].index_select(0, slots), self.columns["y"].index_select(0, slots)

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        """The images and labels at the slots of a `draw`."""
        return self.take(self.draw(count))

    def append(self, x: Tensor, y: Tensor, **extra: Tensor) -> None:
        """Store rows for which there is room."""
        if len(y) > self.room:
            raise ValueError(f"{len(y)} samples do not fit: the memory has room for {self.room}")
        start, self.size = self.size, self.size + len(y)
        for name, rows in {"x": x, "y": y, **extra}.items():
            self._reserve(name, rows)[start : self.size] = rows.detach()

    def overwrite(self, slots: Tensor, **columns: Tensor) -> None:
        """Write the given columns at distinct `slots`."""
        slots = slots.to(self.device, non_blocking=True)
        for name, rows in columns.items():
            self[name].index_copy_(0, slots, rows.detach())

    def keep(self, slots: Tensor) -> None:
        """Drop every other row. The kept ones move to the front, in the given order."""
        for column in self.columns.values():
            column[: len(slots)] = column[slots]
        self.size = len(slots)

    def clear(self) -> None:
        self.size = 0

    def _reserve(self, name: str, rows: Tensor) -> Tensor:
        """Doubling keeps the cost per sample flat, and a huge capacity free until it is used."""
        column = self.columns.setdefault(name, rows.new_zeros(0, *rows.shape[1:]))
        if len(column) < self.size:
            larger = column.new_zeros(min(2 * self.size, self.capacity), *column.shape[1:])
            larger[: len(column)] = column
            self.columns[name] = larger
        return self.columns[name]


class Reservoir(Memory):
    """Every sample offered since the last `clear` is equally likely to be held (Vitter 1985)."""

    offered = 0

    def offer(self, x: Tensor, y: Tensor, **extra: Tensor) -> None:
        """Let a batch compete for the slots."""
        fitting = min(self.room, len(y))
        if fitting:
            self.append(x[:fitting], y[:fitting], **{k: v[:fitting] for k, v in extra.items()})
        draws = torch.rand(len(y), generator=self.generator, dtype=torch.float64).tolist()
        for row in range(fitting, len(y)):
            slot = int(draws[row] * (self.offered + row + 1))
            if slot < self.capacity:
                for name, rows in {"x": x, "y": y, **extra}.items():
                    self.columns[name][slot] = rows[row].detach()
        self.offered += len(y)

    def clear(self) -> None:
        super().clear()
        self.offered = 0

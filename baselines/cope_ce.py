"""CoPE-CE (De Lange & Tuytelaars 2021): plain replay from CoPE's class-balanced memory."""

from typing import Any

from .balanced import ClassReservoirs
from .reservoir import Replay, ReplaySettings
from .settings import optimiser_defaults


class CopeCe(Replay[ReplaySettings]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return optimiser_defaults(data)

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.new_optimizer()
        self.memory = self.new_memory(ClassReservoirs)

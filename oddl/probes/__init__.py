"""Measurements that watch a run from outside and do not change it (docs/theory.md)."""

from oddl.probes.bound import BoundProbe
from oddl.probes.diversity import DiversityProbe
from oddl.probes.gap import GapProbe
from oddl.probes.images import ImagesProbe
from oddl.probes.probe import Probe
from oddl.probes.risk import RiskProbe
from oddl.probes.routers import RoutersProbe

PROBES: dict[str, type[Probe]] = {
    "risk": RiskProbe,
    "bound": BoundProbe,
    "diversity": DiversityProbe,
    "images": ImagesProbe,
    "routers": RoutersProbe,
    "gap": GapProbe,
}

__all__ = ["PROBES", "Probe"]

"""Tables, figures, verdicts and the report, as pure functions of records (docs/results.md)."""

from collections.abc import Mapping

__all__ = ["SCORES", "VIEWS"]

# A record's scores that an experiment can show: (header, the sign of better or 0 if none is)
SCORES = {
    "accuracy": ("accuracy (%)", 1),
    "anytime_accuracy": ("anytime (%)", 1),
    "anytime_area": ("area (%)", 1),
    "worst_case_accuracy": ("worst case (%)", 1),
    "forgetting": ("forgetting", -1),
    "backward_transfer": ("backward transfer", 1),
    "components": ("components", 0),
    "train_seconds": ("seconds", 0),
    "updates": ("updates", 0),
    "samples_processed": ("samples processed", 0),
    "bytes_stored": ("stored (MB)", 0),
}

# kind → view → "module:function", imported on use so that a table never pays for Matplotlib.
VIEWS: Mapping[str, Mapping[str, str]] = {
    "table": {
        "accuracy": "tables.paper:accuracy",
        "selection": "tables.paper:accuracy",
        "fuzzy": "tables.paper:accuracy",
        "large-scale": "tables.paper:accuracy",
        "time": "tables.paper:time",
        "parameters": "tables.paper:parameters",
        "same-protocol": "tables.audits:same_protocol",
        "routing": "tables.audits:routing",
        "discrepancy-loss": "tables.audits:discrepancy_loss",
        "equal-compute": "tables.audits:equal_compute",
        "departures": "tables.audits:departures",
        "routers": "tables.routers:routers",
        "gap": "tables.gap:gap",
        "training-budget": "tables.gap:training_budget",
        "plus": "tables.plus:plus",
        "shifts": "tables.plus:shifts",
        "overview": "tables.plus:overview",
        "replication": "tables.generic:replication",
        "table": "tables.generic:table",
        "tuning": "tables.generic:tuning",
        "cells": "tables.cells:cells",
        "claims": "claims.table:claims",
    },
    "figure": {
        "threshold": "figures.sweeps:threshold",
        "memory": "figures.sweeps:sweep",
        "batch-size": "figures.sweeps:sweep",
        "sweep": "figures.sweeps:sweep",
        "curve": "figures.curves:curve",
        "arrivals": "figures.curves:arrivals",
        "routers": "figures.routers:routers",
        "gap": "figures.gap:gap",
        "training-budget": "figures.gap:training_budget",
        "shift": "figures.stream:shift",
        "shift-threshold": "figures.stream:shift",
        "discrepancy": "figures.stream:discrepancy",
        "reconstructions": "figures.images:reconstructions",
        "samples": "figures.images:samples",
        "risk": "figures.theory:risk",
        "bound": "figures.theory:bound",
        "diversity": "figures.theory:diversity",
        "reproduction": "figures.reproduction:reproduction",
    },
}

"""Tables, figures, verdicts and the report, as pure functions of records (docs/results.md)."""

from collections.abc import Mapping

__all__ = ["VIEWS"]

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

"""Made-up runs with known answers. They are written to temporary folders only."""

import base64
import csv
import io
import itertools
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from oddl.report.__main__ import main
from oddl.report.published import published_values
from oddl.report.tables.routers import ROUTERS
from oddl.results.manifest import Cell, Experiment, Manifest, SeedFiles
from oddl.results.records import FORMAT, Extra, Record, write

EXPERIMENTS = Path(__file__).parents[2] / "config" / "experiments.yaml"
TASK = 1000
LABELS = {
    "split-mnist": "Split MNIST",
    "split-cifar10": "Split CIFAR10",
    "split-cifar100": "Split CIFAR100",
    "split-miniimagenet": "Split mini-ImageNet",
    "permuted-mnist": "Permuted MNIST",
    "fuzzy-mnist": "Fuzzy MNIST",
    "fuzzy-cifar10": "Fuzzy CIFAR10",
    "fuzzy-miniimagenet": "Fuzzy mini-ImageNet",
}


def around(mean, step=0.1):
    """Three seeds with this mean, and `step` as their standard deviation."""
    return [mean - step, mean, mean + step]


def make_record(cell, seed, hardware="test CPU", **fields):
    defaults = {
        "format": FORMAT,
        "name": f"run-{seed}",
        "method": cell.method,
        "revision": "1",
        "benchmark": cell.benchmark,
        "seed": seed,
        "settings": {"batch_size": 10, **cell.settings, **cell.swept},
        "status": "finished",
        "accuracy": 50.0,
        "routed_accuracy": {},
        "task_accuracies": [[50.0]],
        "forgetting": 5.0,
        "backward_transfer": -5.0,
        "train_seconds": 60.0,
        "cpu_seconds": 70.0,
        "samples_seen": 5 * TASK,
        "updates": 500,
        "samples_processed": 10_000,
        "parameters": {"total": 478_410},
        "components": None,
        "bytes_stored": 3_500_000,
        "samples_stored": 100,
        "memory_excess": 0,
        "uses_boundaries": False,
        "task_classes": [[2 * task, 2 * task + 1] for task in range(5)],
        "task_ends": [TASK * task for task in range(1, 6)],
        "traces": {},
        "data": {"fingerprint": "made-up", "family": "mnist", "classes": 10},
        "data_notes": [],
        "environment": {
            "commit": None,
            "versions": {},
            "hardware": hardware,
            "device": "cpu",
            "threads": 1,
            "precision": "float32",
        },
    }
    return Record.model_validate(defaults | fields)


class Suite:
    """A manifest under construction, with its records."""

    def __init__(self, folder):
        self.folder = folder
        self.manifest = Manifest(
            results=folder / "results", figures=folder / "figures", experiments={}
        )
        self._numbers = itertools.count()

    def declare(self, name, kind="table", view=None, title=None):
        experiment = Experiment(kind=kind, view=view or name, title=title or name, cells=[])
        return self.manifest.experiments.setdefault(name, experiment)

    def add(self, name, method, seeds, benchmark="split-mnist", **fields):
        """A seed is an accuracy, a record's fields, None (missing), "diverged" or "corrupt"."""
        defaults = {
            "method_label": method.upper(),
            "benchmark_label": LABELS.get(benchmark, benchmark),
            "protocol": "cope",
        }
        cell = Cell(method=method, benchmark=benchmark, **defaults | fields)
        for seed, outcome in enumerate(seeds):
            cell.slots.append(self._store(cell, seed, outcome))
        self.declare(name).cells.append(cell)
        return cell

    def _store(self, cell, seed, outcome):
        path = self.manifest.results / "runs" / f"run{next(self._numbers)}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        slot = SeedFiles(seed=seed, record=path, estimated_seconds=600)
        if outcome == "corrupt":
            path.write_text('{"format": 1, "accuracy": 99')
        elif outcome == "diverged":
            write(path, make_record(cell, seed, status="diverged", accuracy=None))
        elif outcome is not None:
            fields = dict(outcome) if isinstance(outcome, dict) else {"accuracy": outcome}
            for probe, data in fields.pop("probes", {}).items():
                slot.extras[probe] = path.with_suffix(f".{probe}.json")
                extra = Extra(format=FORMAT, run=path.stem, probe=probe, cpu_seconds=1, data=data)
                write(slot.extras[probe], extra)
            path.write_text(make_record(cell, seed, **fields).model_dump_json())
        return slot

    def save(self):
        path = self.folder / "manifest.json"
        path.write_text(self.manifest.model_dump_json())
        return path

    def build(self, *names):
        assert main([str(self.save()), *names]) == 0

    def text(self, name, suffix):
        return (self.manifest.results / "tables" / f"{name}.{suffix}").read_text()

    def rows(self, name):
        self.build(name)
        return list(csv.DictReader(io.StringIO(self.text(name, "csv"))))


def whole_paper(folder, seeds=lambda method, benchmark: 3):
    """Every experiment that the project declares, with `seeds` of five stored for each cell."""
    suite, random = Suite(folder), np.random.default_rng(0)
    means = {(v.method, v.benchmark): v.mean for v in published_values() if v.unit == "percent"}
    for name, declared in yaml.safe_load(EXPERIMENTS.read_text())["experiments"].items():
        experiment = suite.declare(name, declared["kind"], declared.get("view"), declared["title"])
        experiment.figure = declared.get("figure")
        for grid in declared.get("grids", []):
            sweep, settings = grid.get("sweep", {}), grid.get("settings", {})
            for method, benchmark, *values in itertools.product(
                grid["methods"], grid["benchmarks"], *sweep.values()
            ):
                stored = 0 if grid.get("optional") else seeds(method, benchmark)
                mean = means.get((method, benchmark), 60) + random.normal(-1, 1.5)
                runs = [_run(method, mean, grid.get("probes", []), random) for _ in range(stored)]
                gmed = "miniimagenet" in benchmark or "permuted" in benchmark
                suite.add(
                    name,
                    method,
                    [*runs, *[None] * 5][: 1 if grid.get("first_seed_only") else 5],
                    benchmark,
                    protocol=settings.get("protocol", "gmed" if gmed else "cope"),
                    variant=grid.get("label", ""),
                    swept=dict(zip(sweep, values, strict=True)),
                    settings={"threshold": 0.2, **settings},
                    optional=grid.get("optional", False),
                    quoted=grid.get("published"),
                    uses_boundaries=method in ("gem", "icarl", "curl"),
                )
    return suite


def _run(method, mean, probes, random):
    run = {
        "accuracy": float(np.clip(random.normal(mean, 0.5), 0, 100)),
        "train_seconds": random.uniform(55, 65),
        "traces": {"accuracy_on_seen": [(TASK, 99), (5 * TASK, max(mean, 0))]},
        "class_arrivals": np.eye(10, dtype=int).tolist(),
    }
    if method.startswith("oddl") or method in ("cn-dpm", "dynamic-ocm"):
        grown = sorted(TASK * task + 10 * int(random.integers(2, 30)) for task in (0.5, 1, 2, 3, 4))
        grown = [int(x) for x in grown]
        checks = [(x, abs(random.normal(0, 0.04))) for x in range(200, 5 * TASK, 20)]
        expansions = [(x, random.uniform(0.2, 0.9)) for x in grown]
        run |= {
            "components": int(random.integers(6, 9)),
            "parameters": {"total": 6_200_000, "classifier": 3_400_000, "vae": 2_800_000},
            "routed_accuracy": {"batch": 97.0, "task": 98.0},
            "traces": run["traces"]
            | {
                "components": [(0, 2), *((x, 3 + index) for index, x in enumerate(grown))],
                "expansions": expansions,
                "min_discrepancy": sorted(checks + expansions),
            },
        }
    return run | {"probes": {probe: _probe(probe, method, random) for probe in probes}}


def _probe(probe, method, random):
    samples = list(range(250, 5 * TASK + 1, 250))

    def curves(**ends):
        ramp = np.linspace(0.1, 1, len(samples))
        return {"samples": samples} | {
            key: (end * ramp * random.uniform(0.8, 1.2, len(samples))).tolist()
            for key, end in ends.items()
        }

    if probe == "risk":
        data = curves(memory=0.02, seen=0.05 if method != "oddl-random" else 0.7, test=0.6)
        return data | {"memory": [None, *data["memory"][1:]]}
    if probe == "bound":
        mixture = {"selection_bound": 0.2} if method in ("oddl-s", "cn-dpm") else {}
        return curves(
            risk=0.1, source_risk=0.05, discrepancy=0.1, eta=0.1, finite_sample=0.5, **mixture
        )
    if probe == "routers":
        scores = ("routed", "per_image", "per_task")
        return {
            "routers": {name: dict.fromkeys(scores, random.uniform(40, 90)) for name in ROUTERS}
        }
    if probe == "gap":
        return {"summed": 55.0, "class_router": 60.0, "oracle": 90.0}
    if probe == "diversity":
        upper = np.triu(random.uniform(size=(int(random.integers(6, 11)),) * 2), 1)
        return {"matrix": (upper + upper.T).tolist()}
    return {
        "samples": tiles(7, 10, random),
        "originals": tiles(1, 20, random),
        "reconstructions": tiles(1, 20, random),
        "chosen": random.integers(7, size=20).tolist(),
        "tile": [8, 8],
    }


def tiles(rows, columns, random):
    buffer = io.BytesIO()
    pixels = random.integers(256, size=(8 * rows, 8 * columns), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()

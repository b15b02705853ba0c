"""Whether an output is up to date, by content: a copied record may keep an old time stamp."""

import functools
import hashlib
from pathlib import Path

from oddl.base.files import write_atomically
from oddl.results.manifest import Manifest

ESTIMATES = {"cells": {"__all__": {"slots": {"__all__": {"estimated_seconds"}}}}}


def is_up_to_date(manifest: Manifest, name: str) -> bool:
    stamp = _path(manifest, name)
    return stamp.is_file() and stamp.read_bytes() == digest(manifest, name)


def write_stamp(manifest: Manifest, name: str, shown: bytes) -> None:
    write_atomically(_path(manifest, name), shown)


def digest(manifest: Manifest, name: str) -> bytes:
    """Of all that the experiment's outputs show."""
    shown = hashlib.sha256(_code_digest() + str(manifest.scale_note).encode())
    for source in (name, *manifest.experiments[name].reads):
        experiment = manifest.experiments[source]
        shown.update(experiment.model_dump_json(exclude=ESTIMATES).encode())
        for slot in (slot for cell in experiment.cells for slot in cell.slots):
            for path in (slot.record, *slot.extras.values()):
                try:
                    shown.update(path.read_bytes())
                except OSError as error:
                    shown.update(str(error.errno).encode())
    return shown.hexdigest().encode()


def _path(manifest: Manifest, name: str) -> Path:
    return manifest.results / "work" / "stamps" / name


@functools.cache
def _code_digest() -> bytes:
    files = sorted(Path(__file__).parent.rglob("*.*"))
    sources = (file.read_bytes() for file in files if file.suffix != ".pyc" and file.is_file())
    return hashlib.sha256(b"".join(sources)).digest()

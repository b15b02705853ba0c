"""Whether an output is up to date, by content: a copied record may keep an old time stamp."""

import functools
import hashlib
from pathlib import Path

from oddl.base.files import write_atomically
from oddl.results.manifest import Manifest

ESTIMATES = {"cells": {"__all__": {"slots": {"__all__": {"estimated_seconds"}}}}}


def is_up_to_date(manifest: Manifest, name: str) -> bool:
    """`name` is an experiment's, or `report`."""
    if name == "report" and not all(is_up_to_date(manifest, n) for n in manifest.experiments):
        return False
    stamp = _path(manifest, name)
    return stamp.is_file() and stamp.read_bytes() == _stamp(manifest, name, digest(manifest, name))


def write_stamp(manifest: Manifest, name: str, shown: bytes) -> None:
    """`shown` is the digest from before the records were read."""
    write_atomically(_path(manifest, name), _stamp(manifest, name, shown))


def digest(manifest: Manifest, name: str) -> bytes:
    """Of all that the outputs show."""
    shown = hashlib.sha256(_code_digest() + str(manifest.scale_note).encode())
    experiments = manifest.experiments
    for source in experiments if name == "report" else (name, *experiments[name].reads):
        shown.update(experiments[source].model_dump_json(exclude=ESTIMATES).encode())
        for slot in (slot for cell in experiments[source].cells for slot in cell.slots):
            shown.update(b"".join(map(_content, (slot.record, *slot.extras.values()))))
    return shown.digest()


def _stamp(manifest: Manifest, name: str, shown: bytes) -> bytes:
    outputs = [manifest.report] if name == "report" else manifest.outputs(name)
    return hashlib.sha256(shown + b"".join(map(_content, outputs))).hexdigest().encode()


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        return str(error.errno).encode()


def _path(manifest: Manifest, name: str) -> Path:
    return manifest.results / "work" / "stamps" / name


@functools.cache
def _code_digest() -> bytes:
    files = sorted(Path(__file__).parent.rglob("*.*"))
    sources = (file.read_bytes() for file in files if file.suffix != ".pyc" and file.is_file())
    return hashlib.sha256(b"".join(sources)).digest()

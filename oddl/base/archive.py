"""Checkpoint and model files: tensors and plain data, checked and loaded without running code."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from oddl.base.errors import CorruptFile, UserError
from oddl.base.files import atomic_file

FORMAT = 1


def save(path: Path, kind: str, content: dict[str, Any]) -> None:
    with atomic_file(path) as file:
        try:
            torch.save({"format": FORMAT, "kind": kind, **content}, file)
        except RuntimeError as error:  # how PyTorch reports a full disk
            raise OSError(str(error.__context__ or error)) from error


def load(path: Path, kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no {kind} file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load checks no checksum
            if damaged := archive.testzip():
                raise ValueError(f"bad checksum in {damaged}")
        content = torch.load(path, map_location="cpu", weights_only=True)
        found, version = content["kind"], int(content["format"])
    except Exception as error:  # damaged bytes fail in many ways
        raise CorruptFile(f"{path} is corrupt, or not a {kind} file of oddl.") from error
    if found != kind:
        raise UserError(f"{path} is a {found} file, not a {kind} file.")
    if version > FORMAT:
        raise UserError(f"{path} has format {version}; upgrade oddl to read it.")
    return dict(content)

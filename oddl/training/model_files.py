"""What a saved model holds, and whether its code is still the one that it was trained with."""

from pathlib import Path
from typing import Any

from oddl.base import archive
from oddl.base.code import code_digest, is_own
from oddl.base.errors import UserError
from oddl.learning.encoders import Encoder
from oddl.learning.learner import Learner
from oddl.methods.registry import Method
from oddl.streams.protocols import family_of
from oddl.training.own_files import own_files


def save_model(
    path: Path,
    method: Method,
    learner: Learner[Any],
    shape: tuple[int, ...],
    encoder: Encoder | None,
    side: int | None,
    code: dict[str, str],
    **more: Any,
) -> None:
    """`shape` is that of the images before any resizing or encoding."""
    inputs = {"encoder": encoder and encoder.name, "image_size": side}
    content = {
        "method": method.name,
        "revision": method.revision,
        "setup": {"shape": shape, "classes": learner.setup.classes, "seed": learner.setup.seed},
        "settings": inputs | learner.settings.model_dump(mode="json"),
        "state": learner.state_dict(),
        "encoder": encoder and encoder.state_dict(),
        "code": code,
    }
    archive.save(path, "model", content | more)


def code_of(
    method: Method, learner: Learner[Any], encoder: str | None, shape: tuple[int, ...]
) -> dict[str, str]:
    """The digests of the user's files and of the pretrained weights behind a model."""
    settings, setup = learner.settings, learner.setup
    named = method.name, settings.common("network"), encoder or ""
    digests = {
        typed.rpartition(":")[0]: code_digest(typed) or "" for typed in filter(is_own, named)
    }
    family = family_of(shape, setup.classes)
    return digests | own_files(method, settings, encoder, family, setup.classes, setup.seed)


def refuse_other_code(path: object, content: dict[str, Any], today: dict[str, str]) -> None:
    stored = content.get("code", {})
    if "code" not in content and is_own(content["method"]):  # it knows its method's digest alone
        stored = {content["method"].rpartition(":")[0]: content["revision"].rpartition("-")[2]}
    if changed := [file for file, digest in stored.items() if digest not in today.values()]:
        raise UserError(
            f"{path} was trained with another version of {', '.join(changed)}. "
            "Restore that, or pass edited=True if the change does not matter to this model."
        )

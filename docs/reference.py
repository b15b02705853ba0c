"""Writes the reference from the code: python docs/reference.py > docs/reference.md"""

import argparse
import inspect
import re
from collections.abc import Iterator

import oddl
from oddl.base.settings import Settings, StreamSettings
from oddl.cli import parser


def lines() -> Iterator[str]:
    yield "# Reference\n\nThe public interface. `docs/reference.py` writes this page from the code."
    yield "\n## Commands\n"
    (commands,) = (a for a in parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command in commands.choices.values():
        usage = " ".join(command.format_usage().removeprefix("usage: ").replace("[-h]", "").split())
        yield f"- `{usage}`: {command.description}"
    yield "\n## Python\n"
    for name in oddl.__all__:
        thing = getattr(oddl, name)
        if isinstance(thing, dict):
            yield f"- `oddl.{name}`: {', '.join(f'`{key}`' for key in thing)}."
            continue
        is_called = inspect.isfunction(thing) or name in ("AddedLater", "Growing", "Model")
        yield f"- `oddl.{name}{arguments(thing) if is_called else ''}`: {summary(thing)}"
        for member in MEMBERS.get(name, "").split():
            function = getattr(thing, member)
            yield f"  - `{member}{arguments(function)}` {summary(function)}".rstrip()
    for heading, settings in (("every method", Settings), ("a stream", StreamSettings)):
        yield f"\n## Settings of {heading}\n"
        for key, field in settings.model_fields.items():
            yield f"- `{key}`: {' '.join(str(field.description).split())}"


MEMBERS = {
    "Learner": "build observe predict consolidate begin_task class_scores image_features defaults "
    "presets cost new_classifier new_net new_memory sgd adam trace samples_stored",
    "Memory": "append overwrite keep draw sample",
    "Mixture": "affinities classify_with",
    "Model": "observe predict scores features save load",
    "Reservoir": "offer",
}


def arguments(function: object) -> str:
    signature = inspect.signature(function)  # type: ignore[arg-type]
    bare = (
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    )
    text = str(inspect.Signature(list(bare)))
    return re.sub(r"<function .*?0x\w+>|device\(type='cpu'\)", "…", text)


def summary(thing: object) -> str:
    paragraph = inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0]
    return re.sub(r" \(docs/[\w.#-]+\)", "", " ".join(paragraph.split()))


if __name__ == "__main__":
    print(*lines(), sep="\n")

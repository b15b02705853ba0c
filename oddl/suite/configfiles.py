"""Reading config files and `--config` pairs as Snakemake does, but without its silent misreads."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.suite import packaged


def read_config(files: Iterable[Path], pairs: Iterable[str]) -> dict[str, Any]:
    """Later ones win."""
    config: dict[str, Any] = {}
    for file in files:
        config = _merged(config, read_yaml(packaged(user_path(file))))
    for pair in map(undotted, pairs):
        key, separator, text = (part.strip() for part in pair.partition("="))
        if not separator:
            raise UserError(f"Expected KEY=VALUE, not {pair!r}.")
        try:
            value = yaml.load(text, yaml.BaseLoader) if text.startswith(("{", "[")) else text
        except yaml.YAMLError as error:
            raise UserError(f"The value of {key} is not valid YAML: {error}") from error
        config = _merged(config, {key: value})
    return config


def undotted(pair: str) -> str:
    """settings.memory=50 as Snakemake wants it: settings={memory: 50}."""
    path, separator, value = pair.partition("=")
    top, *below = path.split(".")
    if not (separator and below):
        return pair
    value = value if value.startswith(("{", "[")) else json.dumps(value)
    for key in reversed(below):
        value = f"{{{json.dumps(key)}: {value}}}"
    return f"{top}={value}"


def _merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    both = (k for k in later if isinstance(later[k], dict) and isinstance(earlier.get(k), dict))
    return {**earlier, **later, **{key: _merged(earlier[key], later[key]) for key in both}}


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, reads 010 as 8, and [1,000] as 1 and 0."""

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        if not node.style and re.fullmatch(r"[-+]?(0\d+|\d+(:\d+)+)", node.value):
            advice = "Write numbers without leading zeros, commas or colons, and text in quotes"
            raise _refusal(node, f"{node.value} is ambiguous. {advice}")
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), []
        for key, _ in node.value:
            if key.value in seen:
                raise _refusal(key, f'found duplicate key "{key.value}"')
            seen.append(key.value)
        return node


def _refusal(node: yaml.Node, problem: str) -> UserError:
    return UserError(f"{node.start_mark.name}, line {node.start_mark.line + 1}: {problem}.")


def read_yaml(path: Path) -> dict[str, Any]:
    """As Snakemake reads it, but what it would misread in silence is refused."""
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _StrictLoader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold keys and values.")
    return content or {}

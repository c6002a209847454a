"""A config's keys by their dotted paths, and changes to them."""

import copy
import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from memest.census._build import build_config

Contents: TypeAlias = dict[str, Any]
#: New values by path, such as `text_config.hidden_size`.
Changes: TypeAlias = dict[str, Any]


def nested_configs(config: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The config and those in it, each with the prefix of its keys' paths."""
    yield prefix, config
    for name in config.sub_configs:
        if hasattr(inner := getattr(config, name, None), "sub_configs"):
            yield from nested_configs(inner, f"{prefix}{name}.")


def saved_form(config: Any) -> Contents:
    """Every key, under the names and with the derived values that transformers writes."""
    contents: Contents = json.loads(config.to_json_string(use_diff=False))
    return contents


def lookup(contents: Mapping[str, Any], path: str) -> Any:
    value: Any = contents
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


class Base:
    """The config that was given. Changes leave its other keys absent, so defaults are tested."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._saved = saved_form(build_config(contents))

    def changed(self, changes: Changes) -> Contents:
        result = copy.deepcopy(self.contents)
        for path, value in changes.items():
            *outer, name = path.split(".")
            inner = result
            for depth, key in enumerate(outer, 1):
                if not isinstance(inner.get(key), dict):
                    kind = lookup(self._saved, ".".join([*outer[:depth], "model_type"]))
                    inner[key] = {"model_type": kind} if kind else {}
                inner = inner[key]
            inner[name] = value
        return result


def shown(changes: Changes) -> str:
    return ", ".join(f"{path}={json.dumps(value)}" for path, value in changes.items())

"""Draws other values for a config's sizes and flags."""

import dataclasses
import random
import re
from collections.abc import Iterator
from typing import Any

import transformers

from memest.family._keys import Changes, nested_configs, saved_form

_KEYS_AT_ONCE = 4
#: They name tokens, or say what a call returns.
_NO_SHAPE = re.compile(r"token_(id|index)$|^(use_cache|output_router_logits)$")


def _values(value: Any, annotation: str, layers: Any) -> list[Any]:
    """Multiples and halves, which keep most of what must divide."""
    if isinstance(value, bool):
        return [not value, value]
    if isinstance(value, int) and value > 0:
        halves = [value // 2] if value % 2 == 0 else []
        neighbours = [value + 1] if value < 8 else []
        return [2 * value, 3 * value, *halves, *neighbours]
    if isinstance(value, int):
        return [1, 2]
    if isinstance(value, list) and len(value) == layers:
        return [value[::-1], value[1:] + value[:1]] if value != value[:1] * layers else []
    if value is None and re.match(r"(None \| )?(int|bool)\b", annotation):
        return [True, False] if "bool" in annotation else [2, 16, 96]
    return []


def other_values(whole: Any) -> dict[str, list[Any]]:
    """For each key that can vary. The first is never the config's own."""
    common = set(transformers.PreTrainedConfig().to_dict()) - {"tie_word_embeddings"}
    found = {}
    for prefix, config in nested_configs(whole):
        fields = dataclasses.fields(config) if dataclasses.is_dataclass(config) else ()
        annotations = {field.name: str(field.type) for field in fields}
        layers = getattr(config, "num_hidden_layers", None)
        for key, value in saved_form(config).items():
            values = _values(value, annotations.get(key, ""), layers)
            if values and key not in common and not _NO_SHAPE.search(key):
                found[prefix + key] = values
    return found


def draws(values: dict[str, list[Any]], rounds: int, seed: int) -> Iterator[Changes]:
    """Each round changes every key once, a few at a time."""
    generator = random.Random(seed)
    for round_ in range(rounds):
        paths = generator.sample(sorted(values), len(values))
        for start in range(0, len(paths), _KEYS_AT_ONCE):
            yield {
                path: generator.choice(values[path]) if round_ else values[path][0]
                for path in paths[start : start + _KEYS_AT_ONCE]
            }

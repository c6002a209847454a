"""Makes a config small enough to train on a CPU, from the names that keys usually have.

Heads keep their sizes and become fewer, and widths shrink with them. That keeps the equations
that classes insist on.
"""

import re
from collections.abc import Mapping
from typing import Any

from memest.census._build import build_config, build_without_weights
from memest.family._keys import Base, Changes, lookup, nested_configs, saved_form

_FEWEST_LAYERS = 4
_MOST_LAYERS = 8
_HIDDEN = 256
_VOCAB = 1000

_LAYERS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "depth")
_HEADS = re.compile(r"(^|_)(heads?|n_groups)$")
_WIDTH = re.compile(
    r"hidden|intermediate|ffn|inner|embd|embed_|proj|d_model|d_ssm|_ff$|rank|mlp_dim"
)
#: The most that each may be.
_LIMITS = {
    r"vocab_size": _VOCAB,
    r"(num|n|local|routed)_experts$": 8,
    r"per_tok|top_?k(_experts)?$|^n_group$": 2,
    r"^topk_group$": 1,
    r"chunk_size$|^index_topk$": 32,
    r"^sliding_window$": 48,
}


def _numbers(config: Any) -> dict[str, int]:
    return {key: value for key, value in saved_form(config).items() if type(value) is int}


def _fewer_layers(config: Any) -> tuple[Changes, Changes]:
    """The counts, and the lists by layer. Each kind of layer stays if it comes early enough."""
    numbers = _numbers(config)
    layers = getattr(config, "num_hidden_layers", None) or numbers.get("depth", 0)
    lists = {key: value for key, value in saved_form(config).items() if isinstance(value, list)}
    by_layer = {key: value for key, value in lists.items() if len(value) == layers}
    kinds = [repr(kind) for kind in zip(*by_layer.values(), strict=True)]
    needed = max((kinds.index(kind) + 1 for kind in kinds), default=0)
    count = min(max(needed, _FEWEST_LAYERS), _MOST_LAYERS)
    if layers <= count:
        return {}, {}
    counts = {
        key: count if key in _LAYERS else count // 2
        for key, value in numbers.items()
        if key in _LAYERS or (value >= count and re.search(r"layers$|dense_replace", key))
    }
    indices = {
        key: [index for index in value if index < count]
        for key, value in lists.items()
        if re.search(r"layers$|ind(ices|exes)|idxs|layer_ids", key)
        and all(type(index) is int for index in value)
    }
    return counts, indices | {key: value[:count] for key, value in by_layer.items()}


def _narrower(config: Any) -> Changes:
    numbers = _numbers(config)
    hidden = getattr(config, "hidden_size", None) or numbers.get("embed_dim", _HIDDEN)
    heads = getattr(config, "num_attention_heads", None) or numbers.get("num_heads")
    scale = min(1, _HIDDEN / hidden)
    if isinstance(heads, int):
        scale = min(1, (2 if hidden // heads > _HIDDEN // 4 else 4) / heads)
    changes: Changes = {}
    for key, value in numbers.items():
        limits = [limit for pattern, limit in _LIMITS.items() if re.search(pattern, key)]
        if limits:
            changes[key] = min(value, limits[-1])
        elif re.search(r"token_(id|index)$", key) and value >= _VOCAB:
            changes[key] = _VOCAB - 1 - value % 500
        elif _HEADS.search(key) and key not in ("mamba_d_head", "d_head"):
            changes[key] = max(min(value, 1), round(value * scale))
        elif _WIDTH.search(key) and value >= _HIDDEN and "head" not in key:
            changes[key] = max(16, round(value * scale / 8) * 8)
    return {key: value for key, value in changes.items() if value != numbers[key]}


def _prefixed(prefix: str, changes: Mapping[str, Any]) -> Changes:
    return {prefix + key: value for key, value in changes.items()}


def _builds(base: Base, changes: Changes) -> bool:
    try:
        build_without_weights(build_config(base.changed(changes)))
    except Exception:  # a class may refuse a shape in any way
        return False
    return True


def _stated(base: Base, changes: Changes) -> Changes:
    return {path: value for path, value in changes.items() if lookup(base.contents, path)}


def shallow(base: Base) -> Changes:
    """Changes that leave few layers. A list that the class can derive stays absent."""
    changes: Changes = {}
    for prefix, config in nested_configs(build_config(base.contents)):
        counts, lists = (_prefixed(prefix, one) for one in _fewer_layers(config))
        for more in (counts | _stated(base, lists), counts | lists):
            if more and _builds(base, changes | more):
                changes |= more
                break
    return changes


def narrow(base: Base, changes: Changes) -> Changes:
    """With small widths too, for each nested config whose class takes them."""
    configs = list(nested_configs(build_config(base.changed(changes))))
    each = [_prefixed(prefix, _narrower(config)) for prefix, config in configs]
    together = {path: value for more in each for path, value in more.items()}
    if _builds(base, changes | together):
        return changes | together
    for more in each:
        if _builds(base, changes | more):
            changes = changes | more
    return changes

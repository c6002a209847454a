"""MemEst's keywords for a strategy, to and from the job's fields."""

from collections.abc import Callable, Mapping
from typing import Any

from memest._native import engine

_RENAMED = {"mp": "tp", "mb": "m", "sched": "schedule"}


def strategy_of(get: Callable[[str], Any], placed: list[list[int]] | None) -> dict[str, Any]:
    """`get` reads a module's fields. `placed` is the layers of each chunk and stage, if known."""
    offset = get("offset")
    if offset is None and placed is not None:
        share = sum(map(sum, placed)) // sum(map(len, placed))
        rows = [[layers - share for layers in row] for row in placed]
        offset = (rows if len(rows) > 1 else rows[0]) if any(map(any, rows)) else 0
    counts = {mode: get(f"{mode}_recompute") for mode in ("full", "selective")}
    recompute = {
        mode: get("recompute") == mode if count is None else count for mode, count in counts.items()
    }
    return {
        **{name: get(name) for name in ("dp", "tp", "pp", "ep", "cp", "vpp")},
        "op": get("dense_shard"),
        "gbs": get("global_batch"),
        "sched": get("schedule"),
        "offset": offset or 0,
        "full_rec": recompute["full"],
        "sel_rec": recompute["selective"],
    }


def fields_of(keywords: Mapping[str, Any], get: Callable[[str], Any]) -> dict[str, Any]:
    """The fields that these keywords set. A keyword of None sets nothing."""
    fields: dict[str, Any] = {}
    for keyword, value in keywords.items():
        name = _RENAMED.get(keyword, keyword)
        if value is not None and fields.setdefault(name, value) != value:
            raise engine.InputError(
                f"set_strategy is given {name} twice, as {fields[name]} and {value}; keep one"
            )
    shard_size = fields.pop("op", None)
    if isinstance(shard_size, int | float) and shard_size <= 1:
        return {"sharding": "none", **fields}
    if shard_size is None:
        return fields
    turned_on = {} if get("has_op") else {"has_op": 1}
    return {**turned_on, "shard_size": shard_size, **fields}

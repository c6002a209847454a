"""MemEst's keywords for a strategy, to and from the job's fields."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from memest._native import engine

_RENAMED = {"mp": "tp", "mb": "m", "sched": "schedule"}


#: What `get_strategy` can only summarise. Given back as it was, each group changes nothing.
_SUMMARISED = (("offset",), ("full_rec", "sel_rec"))

Getter: TypeAlias = Callable[[str], Any]


def recompute_of(get: Getter, mode: str) -> Any:
    """The stated counts of a mode, else whether any layer has it."""
    count = get(f"{mode}_recompute")
    if count is not None:
        return count
    return get("recompute") == mode or any(
        one["mode"] == mode for one in get("recompute_ranges") or ()
    )


def _grid(stages: Sequence[Mapping[str, Any]], count: Callable[[Any], int]) -> Any:
    """As [chunk][stage], or [stage] with one chunk; 0 if every count is."""
    rows = [
        [count(chunk) for chunk in row]
        for row in zip(*(stage["chunks"] for stage in stages), strict=True)
    ]
    return (rows if len(rows) > 1 else rows[0]) if any(map(any, rows)) else 0


def strategy_of(get: Getter, stages: Sequence[Mapping[str, Any]] | None) -> dict[str, Any]:
    """`get` reads a module's fields. `stages` is the estimate's, for the language model."""
    offset = get("offset")
    recompute = {mode: recompute_of(get, mode) for mode in ("full", "selective")}
    if stages and offset is None:
        share = (get("layers") + get("mtp_layers")) // (get("pp") * get("vpp"))
        offset = _grid(stages, lambda chunk: chunk["layers"] + chunk["mtp_layers"] - share)
    if stages and get("recompute_ranges"):
        recompute = {mode: _grid(stages, itemgetter(f"{mode}_recompute")) for mode in recompute}
    return {
        **{name: get(name) for name in ("dp", "tp", "pp", "ep", "cp", "vpp")},
        "op": get("dense_shard"),
        "gbs": get("global_batch"),
        "sched": get("schedule"),
        "offset": offset or 0,
        "full_rec": recompute["full"],
        "sel_rec": recompute["selective"],
    }


def _is_unchanged(given: Mapping[str, Any], current: Callable[[], Mapping[str, Any]]) -> bool:
    try:
        return all(repr(current()[name]) == repr(value) for name, value in given.items())
    except engine.InputError:  # the job may lack just what is being set
        return False


def fields_of(
    keywords: Mapping[str, Any], current: Callable[[], Mapping[str, Any]], get: Getter
) -> dict[str, Any]:
    """The fields that these keywords set. A keyword of None sets nothing."""
    fields: dict[str, Any] = {}
    for keyword, value in keywords.items():
        name = _RENAMED.get(keyword, keyword)
        if value is not None and fields.setdefault(name, value) != value:
            raise engine.InputError(
                f"set_strategy is given {name} twice, as {fields[name]} and {value}; keep one"
            )
    for group in _SUMMARISED:
        given = [name for name in group if name in fields]
        if _is_unchanged({name: fields[name] for name in given}, current):
            fields = {name: value for name, value in fields.items() if name not in given}
    shard_size = fields.pop("op", None)
    if isinstance(shard_size, int | float) and shard_size <= 1:
        return {"sharding": "none", **fields}
    if shard_size is None:
        return fields
    turned_on = {} if get("has_op") else {"has_op": 1, "shard_gradients": False}
    return {**turned_on, "shard_size": shard_size, **fields}

"""MemEst's result shapes, whose sizes are whole MiB, from the engine's documents."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from memest import _arguments as check

MIB = 1 << 20

#: (stage, chunk, layer, initial) to that layer's figures.
NodeLog: TypeAlias = dict[tuple[int, int, int | str, str], dict[str, int]]

#: The engine's category, with MemEst's key for a stage and for a layer.
_CATEGORIES = (
    ("weights", "ModelParameters", "model_param"),
    ("optimizer", "OptimizerStates", "optim_state"),
    ("gradients", "AccumulGradients", "accu_grad"),
    ("attention", "Attn", "attn_activ"),
    ("ffn", "FFn", "ffn_activ"),
    ("norm", "Norm", "norm_activ"),
    ("all_gather", "AllGather Comm", "ag_comm"),
    ("all_to_all", "All2All Comm", "a2a_comm"),
)


def to_mib(size: float) -> int:
    return int(size // MIB)


def whole_mib(size: Any) -> Any:
    """Of a number, of a tuple's sum, or of each value of a dict."""
    if isinstance(size, Mapping):
        return {key: whole_mib(value) for key, value in size.items()}
    return to_mib(check.real_number("mb", sum(size) if isinstance(size, tuple | list) else size))


def one_or_distinct(sizes: list[int]) -> int | list[int]:
    distinct = list(dict.fromkeys(to_mib(size) for size in sizes))
    return distinct if len(distinct) > 1 else sum(distinct)


def _layer_record(layer: Mapping[str, Any], weight_bytes: float) -> dict[str, int]:
    breakdown = layer["breakdown"]
    buffers = breakdown["all_gather"] + breakdown["all_to_all"]
    return {
        "_param": to_mib(layer["static_bytes"]),
        "_activ": to_mib(layer["dynamic_bytes"] - buffers),
        "_comm": to_mib(buffers),
        **{key: to_mib(breakdown[category]) for category, _, key in _CATEGORIES},
        "routed_exp_param": to_mib(layer["routed_parameters"] * weight_bytes),
        "shared_exp_param": to_mib(layer["shared_parameters"] * weight_bytes),
    }


def node_log(stage: Mapping[str, Any], job: Mapping[str, Any]) -> NodeLog:
    log: NodeLog = {}
    for layer in stage["layer_log"]:
        initial = layer["kind"] if layer["layer"] is None else layer["recompute"]
        layer_id = "" if layer["layer"] is None else layer["layer"]
        if layer["module"] is not None:
            layer_id = f"{layer['module']}.{layer_id}".removesuffix(".")
        key = (stage["stage"], layer["chunk"], layer_id, initial[0].upper())
        if key in log:  # only the embedding comes twice, the second time for MTP
            key = (stage["stage"], layer["chunk"], "mtp", key[3])
        log[key] = _layer_record(layer, job["weight_bytes"])
    return log


def insight(stage: Mapping[str, Any], job: Mapping[str, Any]) -> dict[str, Any]:
    named = {key: stage["breakdown"][category] for category, key, _ in _CATEGORIES}
    return {
        "Static": to_mib(stage["static_bytes"]),
        "Dynamic": to_mib(stage["dynamic_bytes"]),
        **{key: to_mib(size) for key, size in named.items()},
        "Other": to_mib(stage["peak_bytes"] - sum(named.values())),
        "Node Log": node_log(stage, job),
    }

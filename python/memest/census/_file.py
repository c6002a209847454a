"""Turns measured steps, at full width and at half, into a census file."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memest._api import estimate
from memest._config import Config
from memest._native import engine
from memest.census._build import (
    build_config,
    build_without_weights,
    cause_of,
    read_config,
    tower_parameters,
)
from memest.census._meter import Alive, Block
from memest.census._model import Measurement, Setup, halved, measure, measured_config

#: A census holds only for a job that agrees on these.
_CONDITIONS = ("model_type", "hidden", "lora_rank", "freeze", "quantize")
_LAYER_CONDITIONS = ("heads", "kv_heads", "head_dim", "ffn")
_EXPERT_CONDITIONS = ("experts", "top_k", "moe_ffn", "moe_kernel")
_OUTPUT_CONDITIONS = ("vocab", "loss")
_PRECISION_CONDITIONS = {
    "bf16": {"compute_bytes": 2, "stream_bytes": 2},
    "amp_bf16": {"compute_bytes": 2, "stream_bytes": 4},
    "fp32": {"compute_bytes": 4, "stream_bytes": 4},
}

#: Steps of backward that make less of the gradients than this are joined with the next.
_SMALLEST_STEP = 0.005


@dataclass
class _Pair:
    precision: str
    full: Measurement
    half: Measurement


def _split(name: str, full: float, half: float) -> dict[str, float]:
    """Halving the widths halves the part that tensor parallelism splits, and leaves the rest."""
    split = min(max(2 * (full - half), 0), full)
    return {name: round(full - split, 3), f"{name}_tp": round(split, 3)}


def _covers(one: Alive, other: Alive) -> bool:
    return all(part >= others for part, others in zip(one, other, strict=True))


def _backward_steps(block: Block) -> list[list[float]]:
    """The moments of backward that can be its peak at some size, as shares."""
    gradients = max(made for made, _ in block.backward)
    levels: list[tuple[float, list[Alive]]] = []
    started = 0.0
    for made, alive in sorted(block.backward, key=lambda moment: moment[0]):
        share = made / gradients if gradients else 1
        if not levels or share - started >= _SMALLEST_STEP:
            started = share
            levels.append((share, []))
        kept = [one for one in levels[-1][1] if not _covers(alive, one)]
        is_covered = any(_covers(one, alive) for one in kept)
        levels[-1] = (share, kept if is_covered else [*kept, alive])
    most = block.working if block.working.constant else block.working[:2]
    return [
        [
            round(share, 4),
            *(
                round(part / whole, 4) if whole else 0
                for part, whole in zip(alive, most, strict=False)
            ),
        ]
        for share, moments in levels
        for alive in moments
    ]


def _figures(pair: _Pair, indices: Sequence[int], weights: int) -> dict[str, Any]:
    """Of that one of these blocks whose backward needs most."""
    index = max(indices, key=lambda one: sum(pair.full.step.blocks[one].working))
    full, half = pair.full.step.blocks[index], pair.half.step.blocks[index]
    tokens = pair.full.tokens
    figures: dict[str, Any] = {}
    for name, sizes in (
        ("saved", (full.saved, half.saved)),
        ("working", (full.working, half.working)),
        ("forward", (full.forward, half.forward)),
    ):
        # The half model runs at one length, so the constant is split as the tokens' bytes are.
        linear, constant = sizes[0].linear, sizes[0].constant
        share = sizes[1].linear / (linear + constant or 1)
        figures |= _split(name, linear / tokens, share * linear / tokens)
        if constant:
            figures |= _split(f"{name}_per_sequence", constant, share * constant)
        figures |= _split(f"{name}_per_key", *(size.square / tokens**2 for size in sizes))
    return figures | {
        "saved_input": round(full.saved_input / tokens, 3),
        "saved_per_parameter": round(full.weight_copies / weights, 6),
        "backward": _backward_steps(full),
        "seq_length": pair.full.seq,
        "taken_with": _PRECISION_CONDITIONS[pair.precision],
    }


def _with_variants(figures: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {**figures[0], "variants": figures[1:]}


def _measured_kinds(pairs: Sequence[_Pair]) -> dict[str, dict[str, Any]]:
    """Layers are of one kind if they have as many parameters and keep as many bytes."""
    full, half = pairs[0].full, pairs[0].half
    groups: dict[tuple[int, ...], list[int]] = {}
    for layer, counts in enumerate(full.layer_parameters):
        saved = (sum(pair.full.step.blocks[layer + 1].saved) for pair in pairs)
        groups.setdefault((*counts, *saved), []).append(layer)
    kinds: dict[str, dict[str, Any]] = {}
    for (dense, routed, *_), layers in groups.items():
        stem = "moe" if routed else "dense"
        twins = sum(name.startswith(stem) for name in kinds)
        blocks = [layer + 1 for layer in layers]
        kinds[f"{stem}_{twins + 1}" if twins else stem] = {
            "layers": layers,
            **_split("parameters", dense, half.layer_parameters[layers[0]][0]),
            "parameters_routed": routed,
            **_with_variants([_figures(pair, blocks, dense + routed) for pair in pairs]),
        }
    output = [_figures(pair, [-1], full.output_parameters) for pair in pairs]
    return {**kinds, "output": _with_variants(output)}


def _outer_fields(config: Any, full: Measurement) -> dict[str, Any]:
    """What memest needs to know around the layers of a family that it cannot read."""

    def size(name: str, fallback: int) -> int:
        value = getattr(config, name, None)
        return value if isinstance(value, int) and value > 0 else fallback

    heads = size("num_attention_heads", 1)
    return {
        "layers": len(full.layer_parameters),
        "hidden": config.hidden_size,
        "heads": heads,
        "kv_heads": size("num_key_value_heads", heads),
        "head_dim": size("head_dim", config.hidden_size // heads),
        "ffn": size("intermediate_size", 4 * config.hidden_size),
        "vocab": config.vocab_size,
        "tie_embeddings": bool(getattr(config, "tie_word_embeddings", False)),
        "learned_positions": full.position_rows,
        "rotary_tables": int(full.step.shared.linear > 0),
        "norm": "layer" if full.final_norm_has_bias else "rms",
        "output_bias": full.output_has_bias,
    }


def _embedding_figures(pair: _Pair, fields: Mapping[str, Any]) -> dict[str, Any]:
    """What is kept before the layers, beyond the rotary tables that memest prices anyway."""
    widths = _PRECISION_CONDITIONS[pair.precision]
    step, tokens = pair.full.step, pair.full.tokens
    tables = 2 * fields["rotary_tables"] * fields["head_dim"] * widths["stream_bytes"]
    own = step.blocks[0].saved
    return {
        "saved": round(own.linear / tokens + max(0, step.shared.linear / tokens - tables), 3),
        **dict.fromkeys(("saved_tp", "working", "working_tp"), 0),
        "saved_per_key": round((own.square + step.shared.square) / tokens**2, 3),
        "buffers": pair.full.buffer_bytes,
        "taken_with": widths,
    }


def _add_conditions(
    name: str, kind: dict[str, Any], job: Mapping[str, Any], attention: str
) -> None:
    fields: tuple[str, ...] = _OUTPUT_CONDITIONS if name == "output" else ()
    if "layers" in kind:
        fields = _LAYER_CONDITIONS + (_EXPERT_CONDITIONS if kind["parameters_routed"] else ())
    conditions = {field: job[field] for field in _CONDITIONS + fields if job[field] is not None}
    if "layers" in kind:
        conditions["has_fa"] = int(attention != "eager")
    for figures in (kind, *kind["variants"]):
        figures["taken_with"] = conditions | figures["taken_with"]


def _knows_family(contents: Mapping[str, Any]) -> bool:
    try:
        estimate(contents, log_level=0)
    except engine.InputError:
        return False
    return True


def _measure_pair(config: Any, setup: Setup) -> _Pair:
    full = measure(config, setup, finds_states=True)
    for with_attention in (True, False):
        with contextlib.suppress(Exception):  # a model may insist on its widths in any way
            return _Pair(setup.precision, full, measure(halved(config, with_attention), setup))
    return _Pair(setup.precision, full, full)


def _measure_pairs(contents: Mapping[str, Any], setups: Sequence[Setup]) -> tuple[Any, list[_Pair]]:
    """Leaves out each precision but the first in which the model does not run."""
    pairs: list[_Pair] = []
    for setup in setups:
        try:
            config = measured_config(build_config(contents))
            pairs.append(_measure_pair(config, setup))
        except engine.Error:
            raise
        except Exception as error:  # a model's own code can fail in any way
            if pairs:
                continue
            needs_data = (
                "DataDependent" in type(error).__name__ or "DynamicOutput" in type(error).__name__
            )
            remedy = "it looks at its data, so try --real" if needs_data else "check the config"
            raise engine.InputError(
                f"a step of {contents['model_type']} failed ({cause_of(error)}); {remedy}"
            ) from error
    return config.get_text_config(), pairs


def _tower_note(contents: Mapping[str, Any]) -> str:
    note = "every part of the model but its language model"
    with contextlib.suppress(Exception):  # a tower may need a package that is not installed
        towers = tower_parameters(build_without_weights(build_config(contents)))
        if count := sum(one.numel() for one in towers.values()):
            names = dict.fromkeys(name.removeprefix("model.").split(".")[0] for name in towers)
            note += f": {count} parameters in {', '.join(names)} (adds memory)"
    return note


def census_file(source: Config, setups: Sequence[Setup]) -> dict[str, Any]:
    contents = read_config(source)
    if "eager" in (contents.get("attn_implementation"), contents.get("_attn_implementation")):
        setups = [replace(setup, attention=setup.attention or "eager") for setup in setups]
    config, pairs = _measure_pairs(contents, setups)
    full = pairs[0].full
    kinds = _measured_kinds(pairs)
    notes: list[str] = []
    file: dict[str, Any] = {"memest": 1, "census": kinds, "unmodelled": notes}
    if setups[0].attention or full.attention != "sdpa":
        file["attention"] = full.attention
    is_known = _knows_family(contents)
    if not is_known:
        fields = file["unknown_family"] = _outer_fields(config, full)

    priced = estimate(
        contents, file, log_level=0, tie_embeddings=False, precision=pairs[0].precision
    )
    if not is_known:
        kinds["embedding"] = _with_variants([_embedding_figures(pair, fields) for pair in pairs])
        if (missing := full.parameters - priced["parameters"]) > 0:
            notes.append(f"{missing} parameters outside the layers")
        if config.model_type != contents["model_type"] or "text_config" in contents:
            notes.append(_tower_note(contents))
    for name, kind in kinds.items():
        _add_conditions(name, kind, priced["job"], full.attention)
    return file

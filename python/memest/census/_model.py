"""Builds a transformers model from its config alone, and measures one step of it."""

import contextlib
import copy
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode

from memest._config import Config, contents_of
from memest._native import engine
from memest.census._kernels import gpu_like_kernels
from memest.census._meter import Step, measure_step

_USUAL_SEQ = 4096

#: Keys that name code or weights to load.
_UNSAFE_KEYS = ("auto_map", "quantization_config", "_implementation", "_implementation_internal")

#: What tensor parallelism cuts, by the names that configs have for it.
_SPLIT_WIDTHS = (
    "num_attention_heads",
    "num_key_value_heads",
    "intermediate_size",
    "moe_intermediate_size",
    "shared_expert_intermediate_size",
    "shared_intermediate_size",
    "ffn_dim",
    "ffn_hidden_size",
    "n_inner",
    "linear_num_key_heads",
    "linear_num_value_heads",
    "vocab_size",
)


@dataclass(frozen=True)
class Setup:
    seq: int | None
    attention: str | None
    precision: str
    is_real: bool


@dataclass
class Measurement:
    step: Step
    seq: int
    tokens: int
    attention: str
    #: For each layer: its parameters outside the routed experts, and in them.
    layer_parameters: list[tuple[int, int]]
    #: Of the whole model, with an untied output matrix.
    parameters: int
    output_parameters: int
    buffer_bytes: int
    position_rows: int
    final_norm_has_bias: bool
    output_has_bias: bool


def _without_unsafe_keys(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return copy.deepcopy(value)
    return {
        key: _without_unsafe_keys(item)
        for key, item in value.items()
        if not str(key).endswith(_UNSAFE_KEYS)
    }


def read_config(source: Config) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        path = Path(source, "config.json") if Path(source).is_dir() else Path(source)
        try:
            contents = json.loads(engine.read_text(os.fsencode(path)))
        except (json.JSONDecodeError, RecursionError) as error:
            raise engine.InputError(f"{path}: this is not valid JSON ({error}); fix it") from None
    else:
        contents = dict(source if isinstance(source, Mapping) else contents_of(source))
    if not isinstance(contents, dict) or not isinstance(contents.get("model_type"), str):
        raise engine.InputError("the config states no model_type; give a Hugging Face config.json")
    return contents


def build_config(contents: Mapping[str, Any]) -> Any:
    """The config class of transformers for these contents. It never loads a repository's code."""
    name = contents["model_type"]
    if name not in transformers.CONFIG_MAPPING:
        raise engine.InputError(
            f"transformers {transformers.__version__} has no model type {name!r}, and a config's "
            "own code is never run; upgrade transformers, or register the model with "
            "AutoModelForCausalLM and call memest.census.take"
        )
    return transformers.CONFIG_MAPPING[name].from_dict(_without_unsafe_keys(contents))


def halved(config: Any, with_attention: bool) -> Any:
    """The same model as one of two tensor-parallel ranks holds it."""
    half = copy.deepcopy(config)
    heads = getattr(config, "num_attention_heads", None)
    if with_attention and isinstance(heads, int) and not getattr(config, "head_dim", None):
        with contextlib.suppress(AttributeError):  # some classes derive it
            half.head_dim = config.hidden_size // heads
    for name in _SPLIT_WIDTHS:
        width = getattr(config, name, None)
        if isinstance(width, int) and width > 1 and (with_attention or "heads" not in name):
            setattr(half, name, (width + 1) // 2)
    if getattr(config, "n_inner", 0) is None:  # it stands for 4 x hidden
        half.n_inner = 2 * config.hidden_size
    half.pad_token_id = None
    return half


def _build_model(config: Any, setup: Setup) -> Any:
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise engine.InputError(
            f"transformers has no causal language model of the type {config.model_type!r}, so the "
            "census cannot build one; describe the model in a plugin"
        )
    config = copy.deepcopy(config)
    config.tie_word_embeddings = False  # memest prices a tied matrix's gradient itself
    config.gradient_checkpointing = False
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope"):  # these look at the positions' values
        rope["rope_type"] = "default"
    return transformers.AutoModelForCausalLM.from_config(
        config,
        dtype=torch.bfloat16 if setup.precision == "bf16" else torch.float32,
        attn_implementation=setup.attention,
        trust_remote_code=False,
    ).train()


def _parameters_of(module: Any) -> int:
    return sum(one.numel() for one in module.parameters())


def _find_layers(model: Any) -> list[Any]:
    stacks: list[Any] = [
        module for module in model.modules() if isinstance(module, torch.nn.ModuleList)
    ]
    return list(max(stacks, key=_parameters_of))


def _count_parameters(layer: Any) -> tuple[int, int]:
    routed = sum(
        one.numel() for name, one in layer.named_parameters() if "experts" in name.split(".")
    )
    return _parameters_of(layer) - routed, routed


def measure(config: Any, setup: Setup) -> Measurement:
    longest: int = getattr(config, "max_position_embeddings", 0) or getattr(
        config, "max_seq_len", 0
    )
    seq = setup.seq or (longest if 1 < longest < _USUAL_SEQ else _USUAL_SEQ)
    # No width is odd, so a tensor of tokens x tokens is known by its shape.
    tokens = seq - 1 if seq == longest and seq % 2 == 0 else seq | 1
    tensors = contextlib.nullcontext() if setup.is_real else FakeTensorMode()
    with tensors, gpu_like_kernels(), torch.enable_grad():
        model = _build_model(config, setup)
        layers = _find_layers(model)
        step = measure_step(
            model,
            layers,
            torch.randint(config.vocab_size, (1, tokens)),
            setup.precision == "amp_bf16",
        )
    inside = {module for layer in layers for module in layer.modules()}
    outside = [module for module in model.modules() if module not in inside]
    tables = [module for module in outside if isinstance(module, torch.nn.Embedding)]
    return Measurement(
        step=step,
        seq=seq,
        tokens=tokens,
        attention=model.config._attn_implementation,
        layer_parameters=[_count_parameters(layer) for layer in layers],
        parameters=_parameters_of(model),
        output_parameters=model.get_output_embeddings().weight.numel(),
        buffer_bytes=sum(one.nbytes for one in model.buffers()),
        position_rows=sum(
            one.num_embeddings for one in tables if one is not model.get_input_embeddings()
        ),
        final_norm_has_bias=any(
            isinstance(one, torch.nn.LayerNorm) and one.bias is not None for one in outside
        ),
        output_has_bias=getattr(model.get_output_embeddings(), "bias", None) is not None,
    )

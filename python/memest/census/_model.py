"""Measures one step of a config's language model."""

import contextlib
import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from memest.census._build import build_model, has_causal_class, parameters_of, tower_parameters
from memest.census._kernels import gpu_like_kernels
from memest.census._meter import Step, measure_step
from memest.census._states import with_states

_USUAL_SEQ = 4096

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
    #: Of the language model, with an untied output matrix.
    parameters: int
    output_parameters: int
    buffer_bytes: int
    position_rows: int
    final_norm_has_bias: bool
    output_has_bias: bool


def measured_config(config: Any) -> Any:
    """The language model's own, unless transformers builds that only beside its towers."""
    text = config.get_text_config()
    return text if has_causal_class(text) else config


def halved(whole: Any, with_attention: bool) -> Any:
    """The same model as one of two tensor-parallel ranks holds it."""
    result = copy.deepcopy(whole)
    config, half = whole.get_text_config(), result.get_text_config()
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
    return result


def _build_model(whole: Any, setup: Setup) -> Any:
    whole = copy.deepcopy(whole)
    for config in (whole, whole.get_text_config()):
        config.tie_word_embeddings = False  # memest prices a tied matrix's gradient itself
        config.gradient_checkpointing = False
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope"):  # these look at the positions' values
        rope["rope_type"] = "default"
    return build_model(whole, setup.precision, setup.attention)


def _find_layers(decoder: Any) -> list[Any]:
    stacks: list[Any] = [
        module for module in decoder.modules() if isinstance(module, torch.nn.ModuleList)
    ]
    return list(max(stacks, key=parameters_of))


def _count_parameters(layer: Any) -> tuple[int, int]:
    routed = sum(
        one.numel() for name, one in layer.named_parameters() if "experts" in name.split(".")
    )
    return parameters_of(layer) - routed, routed


def _lengths(config: Any, setup: Setup) -> tuple[int, int]:
    """The length that the figures stand for, and the one that is run."""
    longest = getattr(config, "max_position_embeddings", 0) or getattr(config, "max_seq_len", 0)
    seq: int = setup.seq or (longest if 1 < longest < _USUAL_SEQ else _USUAL_SEQ)
    # No width is odd, so a tensor of tokens x tokens is known by its shape. One token more would
    # make a scan pad a whole chunk, but one fewer would miss the mask of a window of this length.
    windows = (getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size"))
    rounds_up = seq != longest and (seq == 2 or seq in windows)
    return seq, seq | 1 if rounds_up else (seq - 1) | 1


def measure(whole: Any, setup: Setup, finds_states: bool = False) -> Measurement:
    config = whole.get_text_config()
    seq, tokens = _lengths(config, setup)
    tensors = contextlib.nullcontext() if setup.is_real else FakeTensorMode()
    with tensors, gpu_like_kernels(), torch.enable_grad():
        model = _build_model(whole, setup)
        decoder = model if config is whole else model.get_decoder()
        layers = _find_layers(decoder)

        def run(sequences: int, length: int) -> Step:
            ids = torch.randint(config.vocab_size, (sequences, length))
            return measure_step(model, layers, ids, setup.precision)

        step = run(1, tokens)
        if finds_states:
            step = with_states(step, config, tokens, run)
    inside = {module for layer in layers for module in layer.modules()}
    outside = [module for module in decoder.modules() if module not in inside]
    tables = [module for module in outside if isinstance(module, torch.nn.Embedding)]
    return Measurement(
        step=step,
        seq=seq,
        tokens=tokens,
        attention=decoder.config._attn_implementation,
        layer_parameters=[_count_parameters(layer) for layer in layers],
        parameters=parameters_of(model)
        - sum(one.numel() for one in tower_parameters(model).values()),
        output_parameters=model.get_output_embeddings().weight.numel(),
        buffer_bytes=sum(one.nbytes for one in decoder.buffers()),
        position_rows=sum(
            one.num_embeddings for one in tables if one is not model.get_input_embeddings()
        ),
        final_norm_has_bias=any(
            isinstance(one, torch.nn.LayerNorm) and one.bias is not None for one in outside
        ),
        output_has_bias=getattr(model.get_output_embeddings(), "bias", None) is not None,
    )

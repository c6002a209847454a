"""Builds a transformers model from its config alone, and never runs code that a config names."""

import copy
import json
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from memest._config import Config, contents_of
from memest._native import engine

#: Keys that name code or weights to load.
_UNSAFE_KEYS = ("auto_map", "quantization_config", "_implementation", "_implementation_internal")

#: The classes that hold a language model and towers, in the order in which they are tried.
_WHOLE_MODELS = (
    "AutoModelForImageTextToText",
    "AutoModelForMultimodalLM",
    "AutoModelForSeq2SeqLM",
)


def without_unsafe_keys(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return copy.deepcopy(value)
    return {
        key: without_unsafe_keys(item)
        for key, item in value.items()
        if not str(key).endswith(_UNSAFE_KEYS)
    }


def _with_infinities(value: Any) -> Any:
    """JSON has no infinity, so transformers saves it as {"__float__": "Infinity"}."""
    if isinstance(value, list):
        return [_with_infinities(item) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["__float__"]:
        return float(value["__float__"])
    return {key: _with_infinities(item) for key, item in value.items()}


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
    safe = _with_infinities(without_unsafe_keys(contents))
    return transformers.CONFIG_MAPPING[name].from_dict(safe)


def has_causal_class(config: Any) -> bool:
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING


def _auto_class(config: Any) -> Any:
    """With towers where there are some: such a type's causal class may build the text alone."""
    if not getattr(config, "is_encoder_decoder", False):
        for name in _WHOLE_MODELS:
            auto = getattr(transformers, name, None)
            if auto is not None and type(config) in auto._model_mapping:
                return auto
    if has_causal_class(config):
        return transformers.AutoModelForCausalLM
    raise engine.InputError(
        f"transformers has no model of the type {config.model_type!r} that predicts the next token "
        "with a decoder alone; give the config of the whole model, or describe it in a plugin"
    )


def build_model(config: Any, precision: str = "bf16", attention: str | None = None) -> Any:
    # The classes keep the config, and write into it.
    return (
        _auto_class(config)
        .from_config(
            copy.deepcopy(config),
            dtype=torch.bfloat16 if precision == "bf16" else torch.float32,
            attn_implementation=attention,
            trust_remote_code=False,
        )
        .train()
    )


def build_without_weights(config: Any) -> Any:
    with torch.device("meta"):
        return build_model(config)


def parameters_of(module: Any) -> int:
    return sum(one.numel() for one in module.parameters())


def tower_parameters(model: Any) -> dict[str, Any]:
    """By name, those outside the language model: of towers, and of their projectors."""
    if model.config.get_text_config() is model.config:
        return {}
    text = [model.get_decoder(), model.get_input_embeddings(), model.get_output_embeddings()]
    own = {id(one) for module in text if module is not None for one in module.parameters()}
    return {name: one for name, one in model.named_parameters() if id(one) not in own}


def loss_of(model: Any, ids: Any, precision: str, **more: Any) -> Any:
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "amp_bf16"):
        return model(input_ids=ids, labels=ids, use_cache=False, **more).loss


def cause_of(error: BaseException) -> str:
    return textwrap.shorten(f"{type(error).__name__}: {error}", 300)

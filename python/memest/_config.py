"""The forms that a config can take."""

import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

from memest import _arguments as check


@runtime_checkable
class HasToDict(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


FilePath: TypeAlias = str | os.PathLike[str]
#: A file or folder, its contents as a dict, or a transformers config.
Config: TypeAlias = FilePath | Mapping[str, Any] | HasToDict
#: One config, or several that merge left to right.
Configs: TypeAlias = Config | list[Config] | tuple[Config, ...]


def contents_of(config: HasToDict) -> dict[str, Any]:
    """With the attention kernel, which transformers leaves out of the dict."""
    attention = getattr(config, "_attn_implementation", None)
    return config.to_dict() | ({"attn_implementation": attention} if attention else {})


def plain_config(config: object) -> Any:
    """A path as text, or the contents."""
    if isinstance(config, HasToDict):
        return contents_of(config)
    if hasattr(config, "keys"):
        return config
    if not isinstance(config, str | bytes | os.PathLike):
        check.refuse("a config", "a path, a dict or a transformers config", config)
    return os.fsdecode(check.path("a config", config))


def plain_configs(configs: Configs) -> list[object]:
    listed = configs if isinstance(configs, list | tuple) else [configs]
    return [plain_config(one) for one in listed]


def format_of(framework: str, configs: list[object]) -> str:
    """The format that MemEst calls `framework`. Any other name is one of memest's formats."""
    name = framework.lower()
    if name == "hyperparallel" and any(str(one).endswith(".toml") for one in configs):
        return "torchtitan"
    return {"hyper_v2": "hyperparallel", "mindspeed": "mindspeed-mm"}.get(name, name)

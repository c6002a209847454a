"""The forms that a config can take."""

import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable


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


def plain_configs(configs: Configs) -> list[object]:
    listed = configs if isinstance(configs, list | tuple) else [configs]
    return [contents_of(one) if isinstance(one, HasToDict) else one for one in listed]

"""Measures what each kind of a model's layers keeps, on fake tensors and without a GPU.

The result is a job file that goes after the model's config: `memest run config.json census.json`.
"""

from typing import Any, Literal

from memest import _arguments as check
from memest._config import Config, plain_config
from memest._native import engine

__all__ = ["take"]

_PRECISIONS = ("bf16", "amp_bf16", "fp32")


def take(
    config: Config,
    *,
    seq: int | None = None,
    attention: Literal["sdpa", "eager"] | None = None,
    precision: Literal["bf16", "amp_bf16", "fp32"] | None = None,
    real: bool = False,
) -> dict[str, Any]:
    """The census of a config.json, of its contents, or of a transformers config.

    `seq` is at most 4096 unless stated, and `attention` is sdpa where the model has it. Without a
    `precision` all three are measured. `real` runs on real tensors, for a small model whose forward
    looks at its data.
    """
    try:
        from memest.census._file import census_file
        from memest.census._model import Setup
    except ModuleNotFoundError as error:
        raise engine.Error(
            f"the census needs {error.name}; install memest with its extra: pip install '.[census]'"
        ) from error
    if seq is not None and check.whole_number("seq", seq) < 2:
        raise engine.InputError(f"seq must be at least 2, not {seq}")
    if attention not in (None, "sdpa", "eager") or precision not in (None, *_PRECISIONS):
        raise engine.InputError(f"attention is sdpa or eager, and precision one of {_PRECISIONS}")
    precisions = (precision,) if precision else _PRECISIONS
    return census_file(
        plain_config(config), [Setup(seq, attention, one, real) for one in precisions]
    )

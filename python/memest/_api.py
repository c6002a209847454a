"""The program's `run`, `search` and `balance`, as functions."""

from collections.abc import Iterable, Mapping
from typing import Any

from memest._config import Config
from memest._estimate import Estimate
from memest._evaluator import EvaluatorV2
from memest._formulas import Formula
from memest._native import engine


def _evaluator(configs: tuple[Config, ...], options: dict[str, Any]) -> EvaluatorV2:
    formulas: Mapping[str, Formula] = options.pop("formulas", None) or {}
    evaluator = EvaluatorV2(configs, **options)
    for slot, formula in formulas.items():
        evaluator.bind(slot, formula)
    return evaluator


def _margin_bytes(margin: int | str) -> float:
    size = engine.parse_size(str(margin))
    if size is None:
        raise engine.InputError(f"margin takes bytes or a size like 2GB, not {margin!r}")
    return size


def estimate(*configs: Config, **options: Any) -> Estimate:
    """How much memory each pipeline stage needs, and whether it fits.

    Each config is a path, a dict or a transformers config; several merge left to right. `options`
    are fields, such as `tp=4`; `formulas`, by slot; or the keywords of `EvaluatorV2`.
    """
    return _evaluator(configs, options).estimate()


def search(
    *configs: Config,
    vary: str | Iterable[str] = (),
    top: int = 10,
    threads: int = 0,
    margin: int | str = 0,
    **options: Any,
) -> dict[str, Any]:
    """The strategies that fit, fastest first. Fields in `options` stay fixed.

    A `top` of 0 gives them all, and `threads` of 0 uses every core.
    """
    if top < 0 or threads < 0:
        raise engine.InputError("top and threads take a whole number from 0")
    names = vary.replace(",", " ").split() if isinstance(vary, str) else list(vary)
    return _evaluator(configs, options)._native.search(names, top, threads, _margin_bytes(margin))


def balance(*configs: Config, margin: int | str = 0, **options: Any) -> dict[str, Any]:
    """The layers and recompute of each stage, for the least step time that fits."""
    return _evaluator(configs, options)._native.balance(_margin_bytes(margin))

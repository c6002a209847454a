"""The program's `run`, `search`, `balance` and `diagnose`, as functions."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from memest import _arguments as check
from memest._config import Config, Configs, FilePath
from memest._diagnosis import Diagnosis
from memest._estimate import Estimate
from memest._evaluator import EvaluatorV2
from memest._logger import write_engine_line
from memest._native import engine


def _evaluator(configs: tuple[Configs, ...], options: dict[str, Any]) -> EvaluatorV2:
    formulas = check.mapping("formulas", options.pop("formulas", None))
    trial = options.pop("calibrate", None)
    flat: list[Config] = []
    for config in configs:
        flat += config if isinstance(config, list | tuple) else [config]
    evaluator = EvaluatorV2(flat, **options)
    for slot, formula in formulas.items():
        evaluator.bind(slot, formula)
    if trial is not None:
        evaluator._native.calibrate(check.path("calibrate", trial))
    return evaluator


def _margin_bytes(margin: int | str | None, evaluator: EvaluatorV2) -> float:
    size = engine.parse_size(check.text("margin", "0" if margin is None else str(margin)))
    if size is None:
        raise engine.InputError(f"margin takes bytes or a size like 2GB, not {margin!r}")
    with suppress(ValueError):  # it has a unit
        warning = engine.forgotten_unit_warning("margin", float(margin or 0))
        if warning and evaluator._is_logging:
            write_engine_line(warning, is_warning=True)
    return size


def estimate(*configs: Configs, **options: Any) -> Estimate:
    """How much memory each pipeline stage needs, and whether it fits.

    Each config is a path, a hub id, a dict, a transformers config or a list of those; several
    merge left to right. `options` are fields, such as `tp=4`; `formulas`, by slot; `calibrate`,
    the log of a run of this job; or the keywords of `EvaluatorV2`.
    """
    return _evaluator(configs, options).estimate()


def search(
    *configs: Configs,
    vary: str | Iterable[str] | None = (),
    top: int | None = 10,
    threads: int | None = 0,
    margin: int | str | None = 0,
    strict: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The strategies that fit, fastest first. Fields in `options` stay fixed.

    A `top` of 0 or None gives them all, and `threads` of 0 or None uses every core.
    """
    top = 0 if top is None else check.whole_number("top", top, least=0)
    threads = 0 if threads is None else check.whole_number("threads", threads, least=0)
    given = vary.replace(",", " ").split() if isinstance(vary, str) else check.listed(vary)
    names = [check.text("vary", name, "the names of fields") for name in given]
    evaluator = _evaluator(configs, options)
    margin_bytes = _margin_bytes(margin, evaluator)
    with evaluator._progress() as progress:
        return evaluator._native.search(names, top, threads, margin_bytes, bool(strict), progress)


def balance(
    *configs: Configs, margin: int | str | None = 0, strict: bool = False, **options: Any
) -> dict[str, Any]:
    """The layers and recompute of each stage, for the least step time that fits."""
    evaluator = _evaluator(configs, options)
    margin_bytes = _margin_bytes(margin, evaluator)
    with evaluator._progress():
        return evaluator._native.balance(margin_bytes, bool(strict))


def diagnose(log: FilePath, *configs: Configs, **options: Any) -> Diagnosis:
    """Why the run that wrote the file `log` failed, and what would fix it.

    The configs and options are that run's, as for `estimate`. Without them it reports what the log
    alone shows.
    """
    path = check.path("log", log)
    if options.get("calibrate") is not None:
        raise engine.InputError("calibrate does not apply to diagnose; leave it out")
    evaluator = _evaluator(configs, options)
    with evaluator._progress():
        return Diagnosis(*evaluator._native.diagnose(path))

"""Turns MemEst's formulas and keywords into what the engine binds."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from memest._context import Ctx, FormulaCall, SlotFunction
from memest._logger import logger
from memest._native import engine
from memest._views import Ccfg

Function: TypeAlias = Callable[[Ccfg, Ctx], float | None]
#: A function, a constant, a built-in's name or an expression. None leaves the slot as it is.
Formula: TypeAlias = Function | float | str | None
EngineFormula: TypeAlias = Callable[[engine.View], float | None] | float | str

#: Bound first, so that a keyword for one of their slots wins.
_GROUPS = ("stat", "dyn", "dyn_comm")


def _as_callback(function: Function, is_traced: bool) -> Callable[[engine.View], float | None]:
    name = getattr(function, "__qualname__", repr(function))

    def callback(view: engine.View) -> float | None:
        call = FormulaCall(view)
        result = function(Ccfg(call), Ctx(call))
        if call.mixes_batches:
            result = function(Ccfg(call), Ctx(call))
        if is_traced:
            reads = ", ".join(f"{key}={value}" for key, value in call.reads.items())
            logger.output("%s(%s) = %s", name, reads, result)
        if result is not None and not isinstance(result, numbers.Real):
            raise TypeError(
                f"the formula {name} returned {result!r}; return a number, or None to pass"
            )
        return None if result is None else float(result)

    vars(callback)["__wrapped__"] = function
    return callback


def to_engine(name: str, formula: Formula, traced: object) -> EngineFormula:
    if isinstance(formula, str):
        return formula
    if isinstance(formula, SlotFunction) and formula.text is not None:
        return formula.text
    if isinstance(formula, numbers.Real):
        return float(formula)
    if callable(formula):
        return _as_callback(formula, formula == traced)
    raise engine.InputError(
        f"{name} must be a function, a number or a formula's text, not {formula!r}"
    )


def keywords_to_engine(keywords: Mapping[str, Formula], traced: object) -> dict[str, EngineFormula]:
    names = [name for name in _GROUPS if name in keywords]
    names += [name for name in keywords if name not in _GROUPS]
    return {
        name: to_engine(name, keywords[name], traced)
        for name in names
        if keywords[name] is not None
    }


def node_keywords(positional: tuple[object, ...], node: Mapping[str, Any]) -> dict[str, Formula]:
    """The keywords of a head, body or tail, with `compute` and a positional 0 spelt out."""
    if positional not in ((), (0,)):
        raise engine.InputError(
            f"give formulas by keyword, or 0 to zero the node, not {positional!r}"
        )
    keywords: dict[str, Formula] = dict.fromkeys(("num_p", "stat", "dyn") if positional else (), 0)
    keywords |= {name: formula for name, formula in node.items() if name != "compute"}
    compute = node.get("compute")
    if isinstance(compute, Mapping):
        return {**keywords, **compute}
    if compute is None:
        return keywords
    if compute != 0:
        raise engine.InputError(f"compute must be a dict of formulas, or 0, not {compute!r}")
    flops = ("router", "expert_balanced", "expert_imbalanced", "shared_expert")
    return {**keywords, **dict.fromkeys(flops, 0)}

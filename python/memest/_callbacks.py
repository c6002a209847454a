"""What `ccfg` reads and writes while the engine calls a function of the user's."""

import numbers
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from memest import _arguments as check
from memest._native import engine
from memest._views import LAYER_RUNS, OVERWRITES, Ccfg, NoSuchAttributeError, is_unknown_field

#: One wrong letter in five leaves two names this alike.
_SLIP_LIKENESS = 0.8


def _checked_runs(given: Any) -> list[tuple[int, Callable[[Ccfg], object] | None]]:
    wanted = "a list of (layer count, function)"
    if given is not None and not isinstance(given, list | tuple):
        check.refuse(LAYER_RUNS, wanted, given)
    runs = []
    for run in given or ():
        if not isinstance(run, list | tuple) or len(run) != 2:
            check.refuse(LAYER_RUNS, wanted, run)
        count, edit = run
        if edit is not None and not callable(edit):
            check.refuse(LAYER_RUNS, wanted, run)
        if isinstance(count, float) and count.is_integer():
            count = int(count)
        runs.append((check.whole_number(f"a count of {LAYER_RUNS}", count, least=0), edit))
    return runs


def _checked_overwrites(given: object) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        check.refuse(OVERWRITES, "a dict from a formula's name to a function", given)
    overwrites = {name: one for name, one in (given or {}).items() if one is not None}
    for name, formula in overwrites.items():
        engine.check_formula_name(str(name))
        if not callable(formula) and not isinstance(formula, str | numbers.Real):
            check.refuse(f"{OVERWRITES}[{name!r}]", "a function", formula)
    return overwrites


def _edit_run(edit: Callable[[Ccfg], object], view: engine.View) -> None:
    edit(Ccfg(CallFields(view, is_of_run=True)))


class CallFields:
    """The fields and the user's own variables of one call."""

    def __init__(self, view: engine.View, is_of_run: bool = False) -> None:
        self._view = view
        self._is_of_run = is_of_run
        #: A warning for each new variable whose name is nearly a field's.
        self.slips: list[str] = []

    def get(self, name: str, /) -> Any:
        variables = self._view.variables()
        return variables[name] if name in variables else self._view.get(name)

    def set(self, name: str, value: object, /) -> None:
        if name in (LAYER_RUNS, OVERWRITES) and self._is_of_run:
            raise engine.InputError(f"{name} is the same for the whole job; set it in set_ccfg")
        if name == LAYER_RUNS:
            runs = _checked_runs(value)
            self._view.customize_layers(
                [(count, edit and partial(_edit_run, edit)) for count, edit in runs]
            )
            self._view.set_variable(name, runs)
        elif name == OVERWRITES:
            self._view.set_variable(name, _checked_overwrites(value))
        elif name in self._view.variables() or not self._is_field(name):
            self._view.set_variable(name, value)
        else:
            self._set_field(name, value)

    def _is_field(self, name: str) -> bool:
        try:
            self._view.get(name)
        except engine.InputError as error:
            if not is_unknown_field(error):
                return True
            near = str(error).partition("did you mean '")[2].partition("'")[0]
            if SequenceMatcher(None, name.lower(), near.lower()).ratio() >= _SLIP_LIKENESS:
                self.slips.append(
                    f"ccfg.{name} is no field, so it is kept as a variable of your own; "
                    f"did you mean '{near}'?"
                )
            return False
        return True

    def _set_field(self, name: str, value: object) -> None:
        try:
            self._view.set(name, value)
        except engine.InputError as error:
            if "is part of the strategy" in str(error):
                raise NoSuchAttributeError(str(error)) from None
            raise

"""What the evaluator's own `ccfg` and `ctx` stand on, outside any formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from memest._callbacks import CallFields
from memest._context import SlotFunction
from memest._formulas import to_engine
from memest._layer_type import LayerType
from memest._native import engine
from memest._views import OVERWRITES, Ccfg

#: Outside a formula, `ctx` stands at the first layer with one micro-batch in flight.
_FIRST_POSITION = {
    "micro_factor": 1,
    "current_stage_id": 0,
    "current_chunk_id": 0,
    "current_lay_id": 0,
}
_SCOPES: dict[LayerType | None, str] = {
    LayerType.NOT_REC_LAYER: "@none",
    LayerType.SEL_REC_LAYER: "@selective",
    LayerType.FULL_REC_LAYER: "@full",
}


def prefix_of(module: str) -> str:
    return f"{module}." if module else ""


@dataclass(frozen=True)
class LoadedJob:
    """One module of a job in the engine. Each assignment is a `set_ccfg`."""

    native: engine.Evaluator
    options: dict[str, Any]
    traced: object
    warn: Callable[[str], None]
    module: str = ""
    node: LayerType | None = None

    def get(self, name: str, /) -> Any:
        variables = self.native.variables(self.module)
        if name in variables:
            return variables[name]
        if name in _FIRST_POSITION:
            return _FIRST_POSITION[name]
        return self.native.get(prefix_of(self.module) + name)

    def set(self, name: str, value: object, /) -> None:
        self.edit(lambda ccfg: setattr(ccfg, name, value))

    def edit(self, function: Callable[[Ccfg], object]) -> None:
        """Adds a customizer. The engine runs it at once, which shows what it overwrites."""
        overwrites: dict[str, Any] = {}
        slips: set[str] = set()

        def customize(view: engine.View) -> None:
            fields = CallFields(view)
            before = view.variables().get(OVERWRITES, {})
            function(Ccfg(fields))
            after = view.variables().get(OVERWRITES, {})
            slips.update(fields.slips)
            for name in before | after:
                if after.get(name) is not before.get(name):
                    overwrites[name] = after.get(name, name)

        self.native.set_ccfg(customize)
        for name, formula in overwrites.items():
            self.native.overwrite(name, to_engine(name, formula, self.traced))
        for slip in sorted(slips):
            self.warn(slip)

    def value_of(self, slot: str, node: LayerType, /) -> float:
        return self.native.value_of(slot, node.value)

    def formula(self, slot: str, node: LayerType | None, /) -> Any:
        bound = self.native.bound_formula(slot, (node or LayerType.NOT_REC_LAYER).value)
        return bound.__wrapped__ if callable(bound) else SlotFunction(self, slot, node, bound)

    def bind(self, slot: str, node: LayerType | None, formula: Any, /) -> None:
        target = slot + _SCOPES.get(node, "")
        self.native.bind(target.encode(), to_engine(slot, formula, self.traced))

    def read_by(self, options: dict[str, Any]) -> engine.Evaluator:
        """Another engine, whose input is these fields as they stand."""
        job = self.native.document(False, None)["job"]
        return engine.Evaluator([job], {**options, "format": b"", "fields": {}})

    def take_variables(self, other: "LoadedJob") -> None:
        for name, value in other.native.variables("").items():
            self.set(name, value)

    def copy(self) -> "LoadedJob":
        twin = replace(self, native=self.read_by(self.options))
        twin.take_variables(self)
        return twin

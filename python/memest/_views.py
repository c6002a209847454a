"""What a formula or a `set_ccfg` function is given: `ccfg` and `ctx`."""

import enum
from typing import Any, Protocol

from memest._native import engine
from memest._strategy import recompute_of


class LayerType(enum.Enum):
    """The embedding, a body layer by its recompute mode, or the output layer."""

    EMBEDDING_LAYER = 0
    NOT_REC_LAYER = 1
    SEL_REC_LAYER = 2
    FULL_REC_LAYER = 3
    OUTPUT_LAYER = 4


def layer_type_number(given: LayerType | str) -> int:
    if isinstance(given, LayerType):
        return given.value
    if isinstance(given, str) and given.upper() in LayerType.__members__:
        return LayerType[given.upper()].value
    raise engine.InputError(
        f"{given!r} is no LayerType; give one of {', '.join(LayerType.__members__)}"
    )


class UnknownNameError(engine.InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` and `getattr` work as usual."""


class Source(Protocol):
    def get(self, name: str, /) -> Any: ...
    def set(self, name: str, value: object, /) -> None: ...


class _Attributes:
    """Reads and writes a source's names as attributes."""

    _source: Source

    def __init__(self, source: Source) -> None:
        object.__setattr__(self, "_source", source)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self._source.get(name)
        except engine.InputError as error:
            if str(error).startswith("unknown field"):
                raise UnknownNameError(str(error)) from None
            raise

    def __setattr__(self, name: str, value: object) -> None:
        self._source.set(name, value)


class _Switches:
    """`recompute_ops` as MemEst has it: 1 keeps an operation's tensor, and 0 recomputes it."""

    def __init__(self, fields: Source) -> None:
        self._fields = fields

    def get(self, name: str, /) -> int:
        return int(engine.recompute_op(name) not in self._fields.get("recompute_ops"))

    def set(self, name: str, keeps: object, /) -> None:
        switches: dict[str, object] = dict.fromkeys(self._fields.get("recompute_ops"), 0)
        self._fields.set("recompute_ops", {**switches, engine.recompute_op(name): keeps})


class Ccfg(_Attributes):
    """The job's fields as attributes, by their names or by MemEst's short ones: `ccfg.h`."""

    def __getattr__(self, name: str) -> Any:
        if name == "rec_op":
            return _Attributes(_Switches(self._source))
        if name in ("full_rec", "sel_rec"):
            return recompute_of(self._source.get, "full" if name == "full_rec" else "selective")
        if name == "offset":
            return self._source.get(name) or 0
        return super().__getattr__(name)


class Ctx(_Attributes):
    """The layer being priced: `micro_factor`, `current_node`, `current_stage_id` and the rest."""

    def __init__(self, source: Source, layer_type: int | None) -> None:
        super().__init__(source)
        node = None if layer_type is None else LayerType(layer_type)
        object.__setattr__(self, "current_node", node)

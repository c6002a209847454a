"""`ccfg`, which is the job's fields and a hook's own variables as attributes."""

from collections.abc import Callable
from typing import Any, Protocol

from memest._native import engine
from memest._strategy import recompute_of

OVERWRITES = "overwrite_eval_functions"
LAYER_RUNS = "layer_custom_config"


class NoSuchAttributeError(engine.InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` and `getattr` work as usual."""


def is_unknown_field(error: engine.InputError) -> bool:
    return str(error).startswith("unknown field")


class Source(Protocol):
    def get(self, name: str, /) -> Any: ...
    def set(self, name: str, value: object, /) -> None: ...


class Attributes:
    """Reads and writes a source's names as attributes."""

    _source: Source

    def __init__(self, source: Source) -> None:
        object.__setattr__(self, "_source", source)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_source":
            raise AttributeError(name)
        try:
            return self._source.get(name)
        except engine.InputError as error:
            if is_unknown_field(error):
                raise NoSuchAttributeError(str(error)) from None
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


def _storing(base: type, methods: str) -> type:
    """A subclass of list or dict that hands itself to its `store` after each of these methods."""

    def then_store(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = getattr(base, name)(self, *args, **kwargs)
            self.store(base(self))
            return result

        return method

    members: dict[str, Any] = {name: then_store(name) for name in methods.split()}
    members["__reduce__"] = lambda self: (base, (base(self),))  # a copy stores nothing
    return type(base.__name__, (base,), members)


_StoringDict = _storing(dict, "__setitem__ __delitem__ __ior__ update setdefault pop popitem clear")
_StoringList = _storing(
    list, "__setitem__ __delitem__ __iadd__ __imul__ append extend insert pop remove reverse clear"
)


class Ccfg(Attributes):
    """The job's fields as attributes, by their names or by MemEst's short ones: `ccfg.h`.

    Assigning to any other name makes a variable of your own, which your formulas can read.
    """

    def __getattr__(self, name: str) -> Any:
        if name == "rec_op":
            return Attributes(_Switches(self._source))
        if name in ("full_rec", "sel_rec"):
            return recompute_of(self._source.get, "full" if name == "full_rec" else "selective")
        if name == "offset":
            return self._source.get(name) or 0
        if name == OVERWRITES:
            return self._container(name, _StoringDict, {})
        if name == LAYER_RUNS:
            return self._container(name, _StoringList, [((self.n_lay or 0) + self.n_mtp, None)])
        return super().__getattr__(name)

    def __copy__(self) -> "Ccfg":
        copy = getattr(self._source, "copy", None)
        if copy is None:
            raise engine.InputError("this ccfg holds only during its call; copy its values instead")
        return Ccfg(copy())

    def __deepcopy__(self, memo: object) -> "Ccfg":
        return self.__copy__()

    def _container(self, name: str, kind: type, default: object) -> Any:
        try:
            container = kind(super().__getattr__(name))
        except NoSuchAttributeError:
            container = kind(default)
        container.store = lambda changed: self._source.set(name, changed)
        return container

"""Checks what callers pass, so that an error names the argument and not the engine's binding."""

import math
import operator
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from memest._native import engine

_LARGEST_INT = 2**31 - 1
#: Beyond any device, and still small enough for the engine to add in 64 bits.
_LARGEST_MIB = 2**40


class ArgumentError(engine.InputError, TypeError):
    """Also a TypeError, as Python's own functions raise."""


def refuse(name: str, wanted: str, given: object) -> NoReturn:
    raise ArgumentError(f"{name} takes {wanted}, not {reprlib.repr(given)}")


def whole_number(name: str, given: Any, least: int = -_LARGEST_INT) -> int:
    wanted = "a whole number" + (f" from {least}" if least >= 0 else "")
    if not hasattr(given, "__index__"):
        refuse(name, wanted, given)
    number = operator.index(given)
    if not least <= number <= _LARGEST_INT:
        refuse(name, f"{wanted}, up to {_LARGEST_INT}", given)
    return number


def real_number(name: str, given: Any) -> float:
    if not hasattr(given, "__float__") or not -math.inf < given < math.inf:
        refuse(name, "a finite number", given)
    return float(given)


def mib_as_bytes(name: str, given: object) -> int:
    size = real_number(name, given)
    return round(max(-_LARGEST_MIB, min(size, _LARGEST_MIB)) * 2**20)


def flag(name: str, given: Any) -> bool:
    if not hasattr(given, "__bool__"):
        refuse(name, "True or False", given)
    return bool(given)


def text(name: str, given: object, wanted: str = "text") -> bytes:
    """A path counts as text. The engine takes bytes, so that any file's name can reach it."""
    if not isinstance(given, str | bytes | os.PathLike):
        refuse(name, wanted, given)
    try:
        encoded = os.fsencode(given)
    except UnicodeEncodeError:
        refuse(name, "valid Unicode", given)
    if b"\0" in encoded:
        refuse(name, f"{wanted} without a NUL character", given)
    return encoded


def path(name: str, given: object) -> bytes:
    return text(name, given, "a path")


def listed(given: object) -> list[object]:
    """One item, several, or None for none."""
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str | bytes | os.PathLike):
        return list(given)
    return [given]


def fields(given: dict[str, object]) -> dict[str, object]:
    """A class or a function is no field's value, so its keyword is a mistake."""
    for name, value in given.items():
        is_data = any(
            hasattr(value, one) for one in ("__iter__", "__float__", "__fspath__", "keys")
        )
        if callable(value) or not (is_data or value is None):
            raise ArgumentError(
                f"the keyword {name!r} would set a field, which cannot hold {reprlib.repr(value)}"
            )
    return given


def mapping(name: str, given: Any) -> Mapping[Any, Any]:
    if given and not hasattr(given, "items"):
        refuse(name, "a dict", given)
    return given or {}

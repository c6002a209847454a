"""Hooks written in Python, and the registry that finds one by a model's name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from memest._native import engine

_Runner = TypeVar("_Runner")
_MODEL_NAME = "_memest_model_name"

_registry: dict[str, type[MemEvalHook]] = {}


def hook_runner(model_name: str) -> Callable[[_Runner], _Runner]:
    """Marks a hook's `run_hooks` as the one for models of this name or model type."""
    if not isinstance(model_name, str) or not engine.fold_name(model_name):
        raise TypeError('hook_runner takes the name of a model: @hook_runner("model name")')

    def mark(runner: _Runner) -> _Runner:
        setattr(getattr(runner, "__func__", runner), _MODEL_NAME, model_name)
        return runner

    return mark


class MemEvalHook:
    """The base of a hook. Defining a subclass registers it; a later one of the same name wins."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "run_hooks" not in vars(cls):
            return
        name = getattr(cls.run_hooks, _MODEL_NAME, None)
        if name is None:
            raise TypeError(f'{cls.__name__}.run_hooks needs @hook_runner("model name")')
        _registry[engine.fold_name(name)] = cls

    @staticmethod
    def run_hooks(e: Any) -> None:
        """Calls the setters of the `EvaluatorV2`. It runs again after each change of strategy."""
        raise TypeError("a hook needs a static method run_hooks(e)")


def registered_hook(names: Iterable[str]) -> type[MemEvalHook] | None:
    """The hook of the first of these names that has one."""
    hooks = (_registry.get(engine.fold_name(name)) for name in names)
    return next((hook for hook in hooks if hook is not None), None)

"""Hooks written in Python, and the registry that finds one by a model's name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias, TypeVar

from memest._native import engine

#: What applies a hook to an `EvaluatorV2`.
Runner: TypeAlias = Callable[[Any], object]

_Marked = TypeVar("_Marked")
_MODEL_NAME = "_memest_model_name"
_HOOK_ID = "_memest_hook_id"

#: Every subclass by its name; a later one wins.
_classes: dict[str, type[MemEvalHook]] = {}


def hook_runner(model_name: str) -> Callable[[_Marked], _Marked]:
    """Marks a hook's `run_hooks` as the one for models of this name or model type."""
    if not isinstance(model_name, str) or not engine.fold_name(model_name):
        raise TypeError('hook_runner takes the name of a model: @hook_runner("model name")')

    def mark(runner: _Marked) -> _Marked:
        setattr(getattr(runner, "__func__", runner), _MODEL_NAME, model_name)
        return runner

    return mark


class MemEvalHook:
    """The base of a hook. Defining a subclass registers it; a later one of the same name wins."""

    #: By the name of its model, what applies each hook to an evaluator.
    hook_registry: ClassVar[dict[str, Runner]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "run_hooks" in vars(cls):
            name = getattr(cls.run_hooks, _MODEL_NAME, None)
            if name is None:
                raise TypeError(f'{cls.__name__}.run_hooks needs @hook_runner("model name")')
            runner = _own_runner(cls)
            setattr(runner, _HOOK_ID, cls.__name__)
            MemEvalHook.hook_registry.pop(name, None)
            MemEvalHook.hook_registry[name] = runner
        _classes[cls.__name__] = cls

    @staticmethod
    def run_hooks(e: Any) -> None:
        """Calls the setters of the `EvaluatorV2`. It runs again after each change of strategy.

        In a subclass it may be a static method, a class method, a method or a plain function of e.
        """
        raise TypeError("a hook needs a method run_hooks(e)")

    @classmethod
    def get_hooks(cls) -> dict[str, Runner]:
        """The hooks of this class and its bases, by model name. `MemEvalHook` itself gives all."""
        if cls is MemEvalHook:
            return dict(cls.hook_registry)
        hooks: dict[str, Runner] = {}
        for base in cls.__mro__:
            if issubclass(base, MemEvalHook) and hasattr(base.run_hooks, _MODEL_NAME):
                hooks.setdefault(getattr(base.run_hooks, _MODEL_NAME), _own_runner(base))
        return hooks


def _own_runner(hook: type[MemEvalHook] | MemEvalHook) -> Runner:
    """Its `run_hooks` as a function of the evaluator alone."""
    method = inspect.getattr_static(hook, "run_hooks")
    if isinstance(method, staticmethod):
        return method.__func__
    if isinstance(method, classmethod):
        return lambda e: hook.run_hooks(e)
    function: Callable[..., object] = method
    try:
        inspect.signature(function).bind("self", "e")
    except TypeError:
        return function
    return lambda e: function(hook() if isinstance(hook, type) else hook, e)


def _runner_among(hooks: Mapping[str, Runner], names: Iterable[str]) -> Runner | None:
    folded = {engine.fold_name(name): runner for name, runner in hooks.items()}
    runners = (folded.get(engine.fold_name(name)) for name in names if name)
    return next((runner for runner in runners if runner is not None), None)


def registered_hook(names: Iterable[str]) -> tuple[str, Runner] | None:
    """The id and the runner of the hook of the first of these names that has one."""
    runner = _runner_among(MemEvalHook.hook_registry, names)
    return None if runner is None else (getattr(runner, _HOOK_ID, "hook"), runner)


def given_hook(hook: object, names: Iterable[str]) -> tuple[str, Runner] | None:
    """The same for a class, an instance or a class's name; None for other text.

    A class that only inherits from several hooks gives the one for the first of `names`.
    """
    if isinstance(hook, str):
        return given_hook(_classes[hook], names) if hook in _classes else None
    if not isinstance(hook, MemEvalHook) and not (
        isinstance(hook, type) and issubclass(hook, MemEvalHook)
    ):
        raise engine.InputError(
            f"a hook is a subclass of MemEvalHook, its name or a plugin's id, not {hook!r}"
        )
    hook_class = hook if isinstance(hook, type) else type(hook)
    joins_hooks = "run_hooks" not in vars(hook_class) and len(hook_class.__bases__) > 1
    inherited = _runner_among(hook.get_hooks(), names) if joins_hooks else None
    return hook_class.__name__, inherited or _own_runner(hook)

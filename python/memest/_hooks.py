"""Hooks written in Python, and the registry that finds one by a model's name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from memest._native import engine
from memest._views import Ccfg, Ctx

if TYPE_CHECKING:
    from memest._evaluator import EvaluatorV2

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
    def run_hooks(e: EvaluatorV2) -> None:
        """Calls the evaluator's setters. It runs again after each change of strategy."""
        raise TypeError("a hook needs a static method run_hooks(e)")


def registered_hook(names: Iterable[str]) -> type[MemEvalHook] | None:
    """The hook of the first of these names that has one."""
    hooks = (_registry.get(engine.fold_name(name)) for name in names)
    return next((hook for hook in hooks if hook is not None), None)


class Template(MemEvalHook):
    """A hook to copy. It binds every keyword to a formula that passes, and so changes nothing."""

    @staticmethod
    def formula(ccfg: Ccfg, ctx: Ctx) -> float | None:
        return None

    @staticmethod
    def customize(ccfg: Ccfg) -> None:
        """Would set fields, as in `ccfg.bytes_compute = 1`."""

    @staticmethod
    @hook_runner("template")
    def run_hooks(e: EvaluatorV2) -> None:
        f = Template.formula
        e.set_ccfg(Template.customize)
        static = {"num_p": f, "stat": f, "stat_p": f, "stat_os": f, "stat_grad": f}
        buffers = {
            "dyn_comm": f,
            "dyn_dp_comm": f,
            "dyn_tp_comm": f,
            "dyn_cp_comm": f,
            "dyn_ep_comm": f,
        }
        node = {**static, "dyn": f, "dyn_activ": f, **buffers}
        flops = {"router": f, "expert_balanced": f, "expert_imbalanced": f, "shared_expert": f}
        e.set_head_eval_fun(**node)
        e.set_tail_eval_fun(**node)
        e.set_body_eval_fun(
            None, **node, dyn_ep_comm_balanced=f, dyn_ep_comm_imbalanced=f, compute=flops
        )
        e.set_attn_eval_fun(num_p=f, qkv=f, score=f, proj=f)
        e.set_ffn_eval_fun(num_p=f, activation=f, moe_activ=f)
        e.set_expert_param_eval_fun(routed_num_p=f, shared_num_p=f)
        e.set_norm_eval_fun(num_p=f, activation=f)
        e.set_pp_micro_factor_eval_fun(None, f)

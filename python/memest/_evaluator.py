"""MemEst's evaluator, on memest's engine."""

from collections.abc import Callable
from typing import Any

from memest import _arguments as check
from memest._context import Ctx
from memest._formulas import Formula, keywords_to_engine, node_keywords, to_engine
from memest._layer_type import LayerType, layer_type_of
from memest._loaded import prefix_of
from memest._native import engine
from memest._results import Results
from memest._shapes import to_mib
from memest._strategy import fields_of, strategy_of
from memest._views import Ccfg


class EvaluatorV2(Results):
    """Loads a job, applies hooks, and estimates it. Sizes are whole MiB on one device.

    A change that raises leaves the evaluator as it was. One thread may use it at a time.
    """

    # The job.

    @property
    def ccfg(self) -> Ccfg:
        """The resolved fields; in a module's hook, that module's."""
        return Ccfg(self._module(self._hooked_module or ""))

    @property
    def ctx(self) -> Ctx:
        """The passes, and the formulas: `node_eval` by LayerType, `attn_num_p` and its like."""
        return Ctx(self._module(self._hooked_module or ""))

    def get_model_name(self) -> str:
        return self._native.model_name()

    def get_max_device_memory(self) -> int | None:
        capacity = self._native.capacity()
        return None if capacity is None else to_mib(capacity)

    def get_num_layers(self) -> int | list[int]:
        """MTP layers included; a multimodal model gives one count for each module."""
        counts = self._native.num_layers()
        return counts if len(counts) > 1 else counts[0]

    def get_strategy(self) -> dict[str, Any]:
        """A multimodal model gives one such dict for each module, by its name."""
        strategies: dict[str, dict[str, Any]] = {}
        for module, (name, model_type) in self._native.module_labels().items():
            label = name or module or model_type
            strategies[module or "decoder" if label in strategies else label] = self._strategy(
                module
            )
        return strategies if len(strategies) > 1 else strategies.popitem()[1]

    def set_strategy(
        self,
        dp: int | None = None,
        tp: int | None = None,
        m: int | None = None,
        *,
        model_name: str | None = None,
        **keywords: Any,
    ) -> None:
        """Takes MemEst's keywords and any field. Hooks then run again on the unmodified input.

        `model_name` names the module of a multimodal model; else it is the language model.
        """
        module = "" if model_name is None else self._module_named(model_name)
        given = {"dp": dp, "tp": tp, "m": m, **keywords}
        fields = fields_of(given, lambda: self._strategy(module), self._module(module).get)
        prefix = prefix_of(module)
        self._native.set_strategy({prefix + name: value for name, value in fields.items()})

    def set_ccfg(self, fun: Callable[[Ccfg], object] | None) -> None:
        """`fun` may set any field but the strategy's. It runs on a fresh copy for each strategy."""
        if fun is None:
            return
        if not callable(fun):
            check.refuse("set_ccfg", "a function of ccfg", fun)
        self._job.edit(fun)

    def set_passes(
        self,
        vpp_less_mem: bool | None = None,
        swap_os: bool | None = None,
        dropless_tok_factor: float | None = None,
    ) -> None:
        self._native.set_passes(
            None if vpp_less_mem is None else check.flag("vpp_less_mem", vpp_less_mem),
            None if swap_os is None else check.flag("swap_os", swap_os),
            None
            if dropless_tok_factor is None
            else check.real_number("dropless_tok_factor", dropless_tok_factor),
        )

    # Formulas.

    def bind(self, slot: str, formula: Formula) -> None:
        """Binds any slot by its name, such as `attn.score` or `layer.activations@moe`."""
        if formula is not None:
            name = check.text("bind", slot, "a slot's name")
            self._native.bind(name, to_engine(slot, formula, self._traced))

    def set_head_eval_fun(self, *zero: int, **node: Any) -> None:
        """Binds the embedding's slots. A positional 0 zeroes them all."""
        self._native.set_head(keywords_to_engine(node_keywords(zero, node), self._traced))

    def set_tail_eval_fun(self, *zero: int, **node: Any) -> None:
        """The same for the output layer."""
        self._native.set_tail(keywords_to_engine(node_keywords(zero, node), self._traced))

    def set_body_eval_fun(
        self, lay_type: LayerType | str | int | None = None, *zero: int, **node: Any
    ) -> None:
        """The same for the body layers of one type, or of all three."""
        if isinstance(lay_type, int):
            zero = (lay_type, *zero)
            lay_type = None
        number = None if lay_type is None else layer_type_of(lay_type).value
        self._native.set_body(keywords_to_engine(node_keywords(zero, node), self._traced), number)

    def set_attn_eval_fun(
        self,
        num_p: Formula = None,
        qkv: Formula = None,
        score: Formula = None,
        proj: Formula = None,
    ) -> None:
        keywords = {"num_p": num_p, "qkv": qkv, "score": score, "proj": proj}
        self._native.set_attn(keywords_to_engine(keywords, self._traced))

    def set_ffn_eval_fun(
        self, num_p: Formula = None, activation: Formula = None, moe_activ: Formula = None
    ) -> None:
        keywords = {"num_p": num_p, "activation": activation, "moe_activ": moe_activ}
        self._native.set_ffn(keywords_to_engine(keywords, self._traced))

    def set_expert_param_eval_fun(
        self, routed_num_p: Formula = None, shared_num_p: Formula = None
    ) -> None:
        keywords = {"routed_num_p": routed_num_p, "shared_num_p": shared_num_p}
        self._native.set_expert_params(keywords_to_engine(keywords, self._traced))

    def set_norm_eval_fun(self, num_p: Formula = None, activation: Formula = None) -> None:
        keywords = {"num_p": num_p, "activation": activation}
        self._native.set_norm(keywords_to_engine(keywords, self._traced))

    def set_pp_micro_factor_eval_fun(self, sched_name: str | None, fun: Formula) -> None:
        """Binds the micro-batches that a chunk holds, under one schedule or, for None, all.

        A name that memest lacks becomes a schedule, which runs as 1F1B does.
        """
        if fun is not None:
            name = check.text("sched_name", sched_name or "", "a schedule's name")
            self._native.set_micro_factor(name, to_engine("fun", fun, self._traced))

    def _strategy(self, module: str) -> dict[str, Any]:
        stages = None if module else self._native.document(False, None)["stages"]
        return strategy_of(self._module(module).get, stages)

    def _module_named(self, name: str) -> str:
        labels = {
            module: [module or "decoder", *names]
            for module, names in self._native.module_labels().items()
        }
        for module in reversed(labels):
            if name in labels[module]:
                return module
        known = ", ".join(label for names in labels.values() for label in names if label)
        raise engine.InputError(f"no module is named {name!r}; give one of {known}")

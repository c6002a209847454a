"""MemEst's evaluator, on memest's engine."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

from memest import _arguments as check
from memest._config import Configs, FilePath, plain_configs
from memest._download import with_downloads
from memest._estimate import Estimate
from memest._formulas import Formula, Function, keywords_to_engine, node_keywords, to_engine
from memest._hooks import MemEvalHook, registered_hook
from memest._logger import logger, write_engine_line
from memest._native import engine
from memest._shapes import NodeLog, insight, node_log, one_or_distinct, to_mib
from memest._strategy import fields_of, strategy_of
from memest._views import Ccfg, LayerType, layer_type_number

#: A hook's class or instance, or a binary plugin's id.
Hook: TypeAlias = type[MemEvalHook] | MemEvalHook | str


def _stage_number(stage_id: object) -> int:
    return check.whole_number("stage_id", stage_id)


def _prefix(module: str) -> str:
    return f"{module}." if module else ""


class _EvaluatorFields:
    """The evaluator's own `ccfg`. Each assignment is a `set_ccfg`."""

    def __init__(self, native: engine.Evaluator, module: str) -> None:
        self._native = native
        self._module = module

    def get(self, name: str, /) -> Any:
        return self._native.get(_prefix(self._module) + name)

    def set(self, name: str, value: object, /) -> None:
        self._native.set_ccfg(lambda view: view.set(name, value))


class EvaluatorV2:
    """Loads a job, applies hooks, and estimates it. Sizes are whole MiB on one device.

    A change that raises leaves the evaluator as it was. One thread may use it at a time.
    """

    def __init__(
        self,
        config: Configs,
        log_level: int = 1,
        hook_cls: Hook | None = None,
        trace_fun: str | Function | None = None,
        *,
        hooks_dirs: FilePath | Iterable[FilePath] = (),
        hooks: str | Iterable[str] = (),
        no_hooks: bool = False,
        format: str = "",
        env: Mapping[str, object] | None = None,
        script_arguments: Iterable[object] = (),
        download: bool = False,
        **fields: object,
    ) -> None:
        """Without `hook_cls`, applies the hook that is registered for the model's name.

        `log_level` is 0 for silence, 1 for warnings and 2 for progress. `trace_fun` is a slot's
        name or one of your formulas. The keyword-only arguments are the program's options, and
        `fields` its `--set`. `download` fetches the config.json of a hub id that memest lacks.
        """
        if trace_fun and not (isinstance(trace_fun, str) or callable(trace_fun)):
            check.refuse("trace_fun", "a slot's name or a function", trace_fun)
        log_level = check.whole_number("log_level", log_level)
        self._is_logging = log_level > 0
        self._options = {
            "format": b"" if format is None else check.text("format", format),
            "env": [
                (check.text("env", name, "names"), check.text("env", str(value)))
                for name, value in check.mapping("env", env).items()
            ],
            "script_arguments": [
                check.text("script_arguments", str(one)) for one in check.listed(script_arguments)
            ],
            "fields": fields,
            "hooks_dirs": [check.path("hooks_dirs", one) for one in check.listed(hooks_dirs)],
            "hooks": [
                check.text("hooks", one, "the ids of plugins") for one in check.listed(hooks)
            ],
            "no_hooks": check.flag("no_hooks", no_hooks),
            "trace": check.text("trace_fun", trace_fun) if isinstance(trace_fun, str) else "",
            "log_level": log_level,
            "log": write_engine_line,
        }
        self._may_download = check.flag("download", download)
        self._traced = trace_fun
        self._hook = hook_cls
        self._hooked_module: str | None = None  # while its hook runs
        self._reported: set[str] = set()
        self._native = self._read(config)
        self._load_hooks()

    # Results.

    def estimate(self) -> Estimate:
        """The whole result in bytes, with the verdict."""
        native = self._native
        with self._progress():
            return Estimate(native.document(False, None), native.table(False, None), native.svg())

    def estimate_peak(
        self, verbose: bool = False, spec_stage_id: int | None = -1, plot: bool | FilePath = False
    ) -> int:
        """The highest stage's live tensors.

        `verbose` prints the table with every layer, and `spec_stage_id` with one stage's. `plot` is
        the path of an SVG to write; True stands for `memest.svg`.
        """
        stage = None if spec_stage_id == -1 else spec_stage_id
        if stage is not None:
            stage = check.whole_number("spec_stage_id", stage)
        path = check.path("plot", "memest.svg" if plot is True else plot) if plot else None
        if path:
            engine.check_plot_path(path)
        with self._progress():
            result = self._native.document(False, None)
            table = self._native.table(bool(verbose), stage) if verbose or stage is not None else ""
            svg = self._native.svg() if path else ""
        print(table, end="", flush=bool(path))
        if path:
            engine.write_whole(path, svg)
        for note in result["unmodelled"]:
            if self._is_logging and note not in self._reported:
                self._reported.add(note)
                write_engine_line(f"left out: {note}", is_warning=True)
        return to_mib(result["peak_bytes"])

    def mem_fit(self, mem: float, tolerance: float = 0, margin: float = 0) -> bool:
        """Whether `mem` is at most the capacity less `margin`, or within `tolerance` of that."""
        slack = (check.mib_as_bytes("tolerance", tolerance), check.mib_as_bytes("margin", margin))
        fits = self._native.fits(check.mib_as_bytes("mem", mem), *slack)
        result = self._native.document(False, None)
        is_peak = mem == to_mib(result["peak_bytes"])
        if fits and is_peak and not self._native.fits(result["required_bytes"], *slack):
            logger.warning(
                "memest: warning: the live tensors fit, but with the allocator's pool and the "
                "context the job needs %d MB, which does not",
                to_mib(result["required_bytes"]),
            )
        return fits

    def static_mem_stage(self, stage_id: int) -> int:
        return to_mib(self._stage(stage_id)["static_bytes"])

    def dynamic_mem_stage(self, stage_id: int) -> int:
        return to_mib(self._stage(stage_id)["dynamic_bytes"])

    def logs_mem_stage(self, stage_id: int) -> NodeLog:
        """A record for each (stage, chunk, layer, initial)."""
        result = self._native.document(False, _stage_number(stage_id))
        return node_log(result["stages"][stage_id], result["job"])

    def static_mem_layer(self, node: LayerType | str, stage_id: int) -> int | list[int]:
        """One layer of the stage, were it of this type; a list where the layers differ."""
        stage = _stage_number(stage_id)
        return one_or_distinct(self._native.static_mem_layer(layer_type_number(node), stage))

    def dynamic_mem_layer(self, node: LayerType | str, stage_id: int) -> int | list[int]:
        """The same for what it keeps for all micro-batches in flight, with its buffers."""
        stage = _stage_number(stage_id)
        return one_or_distinct(self._native.dynamic_mem_layer(layer_type_number(node), stage))

    def estimate_peak_insight(self) -> list[dict[str, Any]]:
        """Each stage's peak by category."""
        result = self._native.document(True, None)
        return [insight(stage, result["job"]) for stage in result["stages"]]

    def estimate_layer_memory(self) -> dict[str, Any]:
        """The input of HyperParallel's pipeline balancer."""
        return self._native.layer_memory()

    # The job.

    @property
    def ccfg(self) -> Ccfg:
        """The resolved fields; in a module's hook, that module's."""
        return Ccfg(_EvaluatorFields(self._native, self._hooked_module or ""))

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
        fields = fields_of(given, lambda: self._strategy(module), self._getter(module))
        self._native.set_strategy({_prefix(module) + name: value for name, value in fields.items()})

    def set_ccfg(self, fun: Callable[[Ccfg], object]) -> None:
        """`fun` may set any field but the strategy's. It runs on a fresh copy for each strategy."""
        if not callable(fun):
            check.refuse("set_ccfg", "a function of ccfg", fun)
        self._native.set_ccfg(lambda view: fun(Ccfg(view)))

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

    def update_config(self, config: Configs) -> None:
        """Replaces the input, and drops the changes made since construction. A given hook stays."""
        if self._hooked_module is not None:
            raise engine.InputError(
                "a hook may not replace the config; do that on the evaluator itself"
            )
        before, self._native = self._native, self._read(config)
        try:
            self._load_hooks()
        except BaseException:
            self._native = before
            raise

    def set_config(self, config: Configs) -> None:
        """The same as `update_config`."""
        self.update_config(config)

    def reset_config(self) -> None:
        """Reads the input again, and drops the changes made since construction."""
        self._native.reset_config()

    # Formulas and hooks.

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
        number = None if lay_type is None else layer_type_number(lay_type)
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
        """Binds the micro-batches that a chunk holds, under one schedule or, for None, all."""
        self.bind("schedule.micro_factor" + (f"@{sched_name}" if sched_name else ""), fun)

    def load_hook_cls(self, hook_cls: Hook) -> None:
        """Applies this hook whatever the model's name, in place of the one before."""
        self._load_hook(hook_cls, "")
        self._hook = hook_cls

    # The parts of `memest show`.

    def print_ccfg(self) -> None:
        print(self._native.ccfg_text(), end="")

    def print_ctx(self) -> None:
        print(self._native.ctx_text(), end="")

    def print_node_eval(self) -> None:
        print(self._native.formulas_text(), end="")

    def print_stages(self) -> None:
        print(self._native.stages_text(), end="")

    def all_stage_micro_factors(self) -> list[list[int]]:
        """Prints and returns the micro-batches in flight, as [stage][chunk]."""
        counts = self._native.micro_factors()
        for stage, chunks in enumerate(counts):
            logger.output("stage %d: %s in flight", stage, chunks)
        return counts

    def _progress(self) -> closing[engine.ProgressLine]:
        return closing(engine.ProgressLine(self._is_logging))

    def _read(self, config: Configs) -> engine.Evaluator:
        read = partial(engine.Evaluator, plain_configs(config), self._options)
        return with_downloads(read) if self._may_download else read()

    def _stage(self, stage_id: int) -> Any:
        return self._native.document(False, _stage_number(stage_id))["stages"][stage_id]

    def _getter(self, module: str) -> Callable[[str], Any]:
        return _EvaluatorFields(self._native, module).get

    def _strategy(self, module: str) -> dict[str, Any]:
        stages = None if module else self._native.document(False, None)["stages"]
        return strategy_of(self._getter(module), stages)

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

    def _load_hooks(self) -> None:
        for module, names in self._native.module_labels().items():
            hook = None if module else self._hook
            if hook is None and not self._options["no_hooks"]:
                hook = registered_hook(names)
            if hook is not None:
                self._load_hook(hook, module)

    def _load_hook(self, hook: Hook, module: str) -> None:
        if isinstance(hook, str):
            self._native.load_plugin(check.text("hook_cls", hook))
            return
        hook_class = hook if isinstance(hook, type) else type(hook)
        if not issubclass(hook_class, MemEvalHook):
            raise engine.InputError(
                f"a hook is a subclass of MemEvalHook or a plugin's id, not {hook!r}"
            )
        # The collector cannot see a cycle that runs through the engine.
        evaluator = weakref.ref(self)

        def run() -> None:
            if (owner := evaluator()) is not None:
                owner._run_hook(hook, module)

        self._native.load_hook(hook_class.__name__, run, module)

    def _run_hook(self, hook: type[MemEvalHook] | MemEvalHook, module: str) -> None:
        self._hooked_module = module
        try:
            hook.run_hooks(self)
        finally:
            self._hooked_module = None

"""MemEst's evaluator, on memest's engine."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, overload

from memest import _arguments as check
from memest._config import Configs, FilePath, format_of, plain_configs
from memest._context import Ctx
from memest._download import with_downloads
from memest._estimate import Estimate
from memest._formulas import Formula, Function, keywords_to_engine, node_keywords, to_engine
from memest._hooks import MemEvalHook, Runner, given_hook, registered_hook
from memest._layer_type import (
    LayerType,
    Partition,
    checked_partition,
    is_body,
    is_partition,
    layer_type_of,
    partition_of,
    stage_line,
)
from memest._loaded import LoadedJob, prefix_of
from memest._logger import logger, warning_once, write_engine_line
from memest._native import engine
from memest._shapes import NodeLog, insight, node_log, one_or_distinct, to_mib, whole_mib
from memest._strategy import fields_of, strategy_of
from memest._views import Ccfg

#: A hook's class, its instance or its name, or a binary plugin's id.
Hook: TypeAlias = type[MemEvalHook] | MemEvalHook | str


#: MemEst's names for Huawei's machines, and their accelerators.
_DEVICE_TYPES = {"A2": "Ascend-910B", "A3": "Ascend-910C"}


def _stage_number(stage_id: object) -> int:
    return check.whole_number("stage_id", stage_id)


def _chosen_stage(spec_stage_id: object) -> int | None:
    if spec_stage_id is None or spec_stage_id == -1:
        return None
    return check.whole_number("spec_stage_id", spec_stage_id)


class EvaluatorV2:
    """Loads a job, applies hooks, and estimates it. Sizes are whole MiB on one device.

    A change that raises leaves the evaluator as it was. One thread may use it at a time.
    """

    _job: LoadedJob

    def __init__(
        self,
        config: Configs | Ccfg,
        log_level: int = 1,
        hook_cls: Hook | None = None,
        trace_fun: str | Function | None = None,
        *,
        eval_yml: FilePath | None = None,
        framework: str | None = None,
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

        `log_level` is 0 for silence, 1 for warnings and 2 for progress. `trace_fun` names a slot or
        a formula of MemEst's, or is one of your functions. `eval_yml` is an evaluator file, and
        `framework` MemEst's name for the format. The other keywords are the program's options, and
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
        if framework and format:
            raise engine.InputError("framework and format both name the format; keep one")
        self._framework = os.fsdecode(check.text("framework", framework or ""))
        self.eval_yml = eval_yml
        self._may_download = check.flag("download", download)
        self._traced = trace_fun
        self._hook = hook_cls
        self._hooked_module: str | None = None  # while its hook runs
        self._warn = warning_once(self._is_logging)
        try:
            self._load(config)
            if fields:
                self._native.check_names()
        except engine.InputError as error:
            unknown = [name for name in fields if f"--set {name}: unknown field" in str(error)]
            if not unknown:
                raise
            cause = str(error).partition(": ")[2]
            raise check.ArgumentError(f"unexpected keyword {unknown[0]!r}: {cause}") from None

    # Results.

    def estimate(self) -> Estimate:
        """The whole result in bytes, with the verdict."""
        native = self._native
        with self._progress():
            return Estimate(native.document(False, None), native.table(False, None), native.svg())

    @overload
    def estimate_peak(
        self,
        stages: Partition | None = None,
        verbose: bool = False,
        spec_stage_id: int | None = -1,
        plot: bool | FilePath = False,
    ) -> int: ...

    @overload
    def estimate_peak(
        self, verbose: bool, /, spec_stage_id: int | None = -1, plot: bool | FilePath = False
    ) -> int: ...

    def estimate_peak(self, *args: Any, **keywords: Any) -> int:
        """The highest stage's live tensors.

        `stages` is a partition to price in place of the job's, and may be left out before the
        other arguments. `verbose` prints the table with every layer, and `spec_stage_id` with one
        stage's. `plot` is the path of an SVG to write; True stands for `memest.svg`.
        """
        if args and is_partition(args[0]) and "stages" not in keywords:
            stages, args = args[0], args[1:]
        else:
            stages = keywords.pop("stages", None)
        with self._partition(stages):
            return self._estimate_peak(*args, **keywords)

    def _estimate_peak(
        self, verbose: bool = False, spec_stage_id: int | None = -1, plot: bool | FilePath = False
    ) -> int:
        if verbose and not isinstance(verbose, str) and isinstance(verbose, Iterable):
            check.refuse("verbose", "True or False", verbose)
        stage = _chosen_stage(spec_stage_id)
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
            self._warn(f"left out: {note}")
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
        return one_or_distinct(self._native.static_mem_layer(layer_type_of(node).value, stage))

    def dynamic_mem_layer(self, node: LayerType | str, stage_id: int) -> int | list[int]:
        """The same for what it keeps for all micro-batches in flight, with its buffers."""
        stage = _stage_number(stage_id)
        return one_or_distinct(self._native.dynamic_mem_layer(layer_type_of(node).value, stage))

    def estimate_peak_insight(self, stages: Partition | None = None) -> list[dict[str, Any]]:
        """Each stage's peak by category, for the job's partition or for this one."""
        with self._partition(stages):
            result = self._native.document(True, None)
        return [insight(stage, result["job"]) for stage in result["stages"]]

    def estimate_layer_memory(
        self, stages: Partition | int | None = None, ppb_format: Any = 1, device_type: object = None
    ) -> dict[str, Any]:
        """The input of HyperParallel's pipeline balancer, in its format 1 or 2.

        Its times are those on `device_type`, if one is named. `stages` may be left out before the
        other arguments.
        """
        if isinstance(stages, int):
            if ppb_format != 1:
                device_type = ppb_format
            stages, ppb_format = None, stages
        describe = partial(self._native.layer_memory, check.whole_number("ppb_format", ppb_format))
        with self._partition(stages):
            description = describe(b"")
            if device_type is None:
                return description
            name = str(getattr(device_type, "name", device_type))
            try:
                return describe(check.text("device_type", _DEVICE_TYPES.get(name.upper(), name)))
            except engine.InputError as error:
                cause = str(error).removeprefix("set_strategy: ")
                self._warn(f"device_type is left out, and the times are the job's own: {cause}")
                return description

    @staticmethod
    def mb(x: Any) -> Any:
        """Bytes as whole MiB: of a number, of a tuple's sum, or of each value of a dict."""
        return whole_mib(x)

    @staticmethod
    def is_regular_layer(lay: LayerType | str) -> bool:
        """False for the embedding and the output."""
        return is_body(layer_type_of(lay))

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

    def update_config(self, config: Configs | Ccfg) -> None:
        """Replaces the input, and drops the changes made since construction. A given hook stays."""
        if self._hooked_module is not None:
            raise engine.InputError(
                "a hook may not replace the config; do that on the evaluator itself"
            )
        before = self._job
        try:
            self._load(config)
        except BaseException:
            self._job = before
            raise

    def set_config(self, config: Configs | Ccfg) -> None:
        """The same as `update_config`. Both also take another evaluator's `ccfg`."""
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

    def import_eval_yaml(self) -> None:
        """Reads `eval_yml` again, in place of the formulas and passes that were set since."""
        self._native.import_eval_yaml(check.path("eval_yml", self.eval_yml or ""))

    def load_hook_cls(self, hook_cls: Hook) -> None:
        """Applies this hook whatever the model's name, in place of the one before."""
        self._load_given_hook(hook_cls)
        self._hook = hook_cls

    def fetch_hook_if_unimodal(self) -> None:
        """Applies the given hook again, or else the one that is now registered for the model."""
        self._load_hooks()

    # The parts of `memest show`.

    def print_ccfg(self) -> None:
        print(self._native.ccfg_text(), end="")

    def print_ctx(self) -> None:
        print(self._native.ctx_text(), end="")

    def print_node_eval(self) -> None:
        print(self._native.formulas_text(), end="")

    def print_stages(
        self, stages: Partition | int | None = None, spec_stage_id: int | None = -1
    ) -> None:
        """Prints a partition, or one stage of it. With no argument it prints the job's table."""
        if isinstance(stages, int):
            stages, spec_stage_id = None, stages
        chosen = _chosen_stage(spec_stage_id)
        partition = checked_partition(stages)
        if not partition and chosen is None:
            print(self._native.stages_text(), end="")
            return
        partition = partition or partition_of(self._native.document(True, None))
        if chosen is not None and not 0 <= chosen < len(partition):
            raise engine.InputError(
                f"there is no stage {chosen}; the partition has stages 0 to {len(partition) - 1}"
            )
        for stage in range(len(partition)) if chosen is None else [chosen]:
            logger.output(stage_line(stage, partition[stage]))

    def all_stage_micro_factors(self) -> list[list[int]]:
        """Prints and returns the micro-batches in flight, as [stage][chunk]."""
        counts = self._native.micro_factors()
        for stage, chunks in enumerate(counts):
            logger.output("stage %d: %s in flight", stage, chunks)
        return counts

    def _progress(self) -> closing[engine.ProgressLine]:
        return closing(engine.ProgressLine(self._is_logging))

    @property
    def _native(self) -> engine.Evaluator:
        return self._job.native

    def _module(self, module: str) -> LoadedJob:
        return replace(self._job, module=module)

    @contextmanager
    def _partition(self, stages: Partition | None) -> Iterator[None]:
        partition = checked_partition(stages)
        if partition:
            self._native.set_partition(
                [[[node.value for node in chunk] for chunk in stage] for stage in partition]
            )
        try:
            yield
        finally:
            if partition:
                self._native.set_partition([])

    def _load(self, config: Configs | Ccfg) -> None:
        other = None
        if isinstance(config, Ccfg):
            other = config._source
            if not isinstance(other, LoadedJob):
                raise engine.InputError("this ccfg holds only during its call; give an evaluator's")
            native = other.read_by(self._options)
        else:
            native = self._read(config)
        self._job = LoadedJob(native, self._options, self._traced, self._warn)
        # A plugin may know a field that the engine would otherwise refuse.
        is_plugin = isinstance(self._hook, str) and given_hook(self._hook, ()) is None
        if is_plugin:
            self._load_given_hook(self._hook)
        if self.eval_yml:
            self.import_eval_yaml()
        self._load_hooks()
        if isinstance(other, LoadedJob):
            self._job.take_variables(other)

    def _read(self, config: Configs) -> engine.Evaluator:
        configs, options = plain_configs(config), self._options
        if self._framework:
            options = {**options, "format": os.fsencode(format_of(self._framework, configs))}
        read = partial(engine.Evaluator, configs, options)
        return with_downloads(read) if self._may_download else read()

    def _stage(self, stage_id: int) -> Any:
        return self._native.document(False, _stage_number(stage_id))["stages"][stage_id]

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

    def _load_hooks(self) -> None:
        for module, names in self._native.module_labels().items():
            if not module and self._hook is not None:
                self._load_given_hook(self._hook)
            elif not self._options["no_hooks"] and (found := registered_hook(names)):
                self._load_runner(*found, module)

    def _load_given_hook(self, hook: object) -> None:
        if found := given_hook(hook, self._native.module_labels()[""]):
            self._load_runner(*found, "")
        else:
            self._native.load_plugin(check.text("hook_cls", hook))

    def _load_runner(self, hook_id: str, runner: Runner, module: str) -> None:
        # The collector cannot see a cycle that runs through the engine.
        evaluator = weakref.ref(self)

        def run() -> None:
            if (owner := evaluator()) is not None:
                owner._run_hook(runner, module)

        self._native.load_hook(hook_id, run, module)

    def _run_hook(self, runner: Runner, module: str) -> None:
        self._hooked_module = module
        try:
            runner(self)
        finally:
            self._hooked_module = None

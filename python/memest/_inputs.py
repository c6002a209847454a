"""How an evaluator reads its config, its evaluator file and its hooks."""

import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from memest import _arguments as check
from memest._config import Configs, FilePath, format_of, plain_configs
from memest._download import with_downloads
from memest._formulas import Function
from memest._hooks import MemEvalHook, Runner, given_hook, registered_hook
from memest._loaded import LoadedJob
from memest._logger import warning_once, write_engine_line
from memest._native import engine
from memest._views import Ccfg

#: A hook's class, its instance or its name, or a binary plugin's id.
Hook: TypeAlias = type[MemEvalHook] | MemEvalHook | str


class Inputs:
    """The part of `EvaluatorV2` that loads a job."""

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
            "fields": check.fields(fields),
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

    @property
    def _native(self) -> engine.Evaluator:
        return self._job.native

    def _module(self, module: str) -> LoadedJob:
        return replace(self._job, module=module)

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

    def _load_hooks(self) -> None:
        for module, names in self._native.module_labels().items():
            if not module and self._hook is not None:
                self._load_given_hook(self._hook)
            elif not self._options["no_hooks"] and (found := registered_hook(names)):
                self._load_runner(*found, module)

    def _load_given_hook(self, hook: object) -> None:
        if found := given_hook(hook, self._native.module_labels()[""]):
            self._load_runner(*found, "")
            return
        try:
            self._native.load_plugin(check.text("hook_cls", hook))
        except engine.InputError as error:
            if not str(error).startswith("--hook: "):
                raise
            cause = str(error).removeprefix("--hook: ")
            raise engine.InputError(f"no hook's class is named {hook!r}, and {cause}") from None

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

"""Checks one config: its counts, then its step."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from memest._native import engine
from memest.census._build import (
    build_config,
    build_without_weights,
    cause_of,
    parameters_of,
    read_config,
    without_unsafe_keys,
)
from memest.family import _report as report
from memest.family._counts import Counter
from memest.family._keys import Base, Contents
from memest.family._shrink import narrow, shallow
from memest.family._step import take_step

#: A config with no more parameters than this is measured as it is.
_SMALL = 20_000_000


@dataclass(frozen=True)
class Options:
    hooks_dirs: Sequence[Path]
    rounds: int
    seed: int
    #: Fields of the step.
    settings: Mapping[str, Any]
    #: Where the report goes, and where the lines for tests/families/ go.
    say: Callable[[Iterable[str]], None]
    record: Callable[[Iterable[str]], None]


def _contents(source: str) -> Contents:
    if source in transformers.CONFIG_MAPPING and not Path(source).exists():
        return {"model_type": source}
    if not Path(source).exists():
        raise engine.InputError(
            f"it is neither a file nor a model type of transformers {transformers.__version__}"
        )
    contents: Contents = without_unsafe_keys(read_config(source))
    return contents


def _parameters(contents: Contents) -> int:
    try:
        return parameters_of(build_without_weights(build_config(contents)))
    except engine.Error:
        raise
    except Exception as error:  # a class may refuse a config in any way
        raise engine.InputError(
            f"transformers cannot build it ({cause_of(error)}); give a config.json that it can"
        ) from error


def check(source: str, options: Options) -> bool:
    """Whether memest agrees with transformers on a config.json, or on a type's default config."""
    contents = _contents(source)
    is_small = _parameters(contents) <= _SMALL
    base = Base(contents)
    counter = Counter(base, options.hooks_dirs)
    small = {} if is_small else narrow(base, shallow(base))
    counts = counter.run(small, options.rounds, options.seed)
    options.say(report.counts_report(counts))
    if counts.wrong:
        return False
    step = take_step(base.changed(small), options.settings, options.hooks_dirs)
    options.say(report.step_report(step))
    if step.agrees:
        options.record([*map(report.count_record, counts.exact[-1:]), report.step_record(step)])
    return step.agrees

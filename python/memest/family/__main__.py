"""python -m memest.family CONFIG_OR_TYPE..."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from memest._native import engine

_MISMATCH = 1
_BAD_INPUT = 2
_INTERRUPTED = 130

_STEP_FIELDS = ("seq", "micro_batch", "precision", "attention", "recompute", "images")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m memest.family",
        description="Checks a family file against transformers: parameter counts on random "
        "shapes, and one training step of a small model on the CPU.",
        epilog="Exit status: 0 all agree, 1 a mismatch, 2 something could not be checked.",
    )
    add = parser.add_argument
    add("configs", nargs="+", metavar="CONFIG_OR_TYPE", help="a config.json, or a model_type")
    add("--hooks-dir", type=Path, action="append", default=[], metavar="DIR", help="as for memest")
    add("--rounds", type=_positive, default=3, help="how often each key is changed; default: 3")
    add("--seed", type=int, default=0, help="of the shapes; default: 0")
    add("--record", action="store_true", help="print lines for tests/families/")
    add = parser.add_argument_group("the step").add_argument
    add("--seq", type=_positive, default=128, help="default: 128")
    add("--micro-batch", type=_positive, default=2, help="default: 2")
    add("--precision", choices=["bf16", "amp_bf16", "fp32"], default="bf16", help="default: bf16")
    add("--attention", choices=["sdpa", "eager"], help="default: sdpa, if the model has it")
    add("--recompute", choices=["none", "full"], default="none", help="default: none")
    add("--images", action="store_const", const=1, help="train the tower on an image a sequence")
    return parser


def _write(stream: TextIO | None, lines: Iterable[str]) -> None:
    for line in lines if stream else ():
        print(line, file=stream, flush=True)


def _check_each(given: argparse.Namespace) -> int:
    import transformers

    from memest.family._check import Options, check

    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    say = partial(_write, sys.stderr if given.record else sys.stdout)
    record = partial(_write, sys.stdout if given.record else None)
    settings = {name: value for name in _STEP_FIELDS if (value := getattr(given, name))}
    options = Options(given.hooks_dir, given.rounds, given.seed, settings, say, record)
    wrong, unchecked = [], []
    for source in given.configs:
        say([source])
        try:
            if not check(source, options):
                wrong.append(source)
        except engine.Error as error:
            print(f"memest.family: error: {source}: {error}", file=sys.stderr)
            unchecked.append(source)
    outcomes = {"Wrong": wrong, "Not checked": unchecked}
    failures = [f"{outcome}: {' '.join(names)}" for outcome, names in outcomes.items() if names]
    say(failures or ["All agree."])
    if wrong:
        return _MISMATCH
    return _BAD_INPUT if unchecked else 0


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    # Nothing that a config names may be fetched and run.
    os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0")
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler announces each start
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # odd shapes draw many
            return _check_each(given)
    except ModuleNotFoundError as error:
        print(
            f"memest.family: error: it needs {error.name}; install memest with its extra: "
            "pip install '.[census]'",
            file=sys.stderr,
        )
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())

"""python -m memest.census config.json"""

import argparse
import json
import os
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from memest._native import engine
from memest.census import take

_BAD_INPUT = 2
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m memest.census",
        description="Measures each kind of a model's layers, and writes a file for `memest run`.",
    )
    add = parser.add_argument
    add("config", type=Path, help="a Hugging Face config.json, or its folder")
    add("-o", "--output", type=Path, default="census.json", help="default: census.json")
    add("--seq", type=int, help="the length to measure at; default: up to 4096")
    add("--attention", choices=["sdpa", "eager"], help="default: sdpa, if the model has it")
    add("--precision", choices=["bf16", "amp_bf16", "fp32"], help="default: all three")
    add("--real", action="store_true", help="use real tensors; the model must fit in memory")
    return parser


def _summary(file: dict[str, Any]) -> str:
    rows = [f"{'kind':<12}{'layers':>7}  bytes kept for each token"]
    for name, kind in file["census"].items():
        kept = kind["saved"] + kind["saved_tp"]
        per_key = kind["saved_per_key"] + kind.get("saved_per_key_tp", 0)
        layers = len(kind["layers"]) if "layers" in kind else ""
        states = kind.get("saved_per_sequence", 0) + kind.get("saved_per_sequence_tp", 0)
        rows.append(
            f"{name:<12}{layers:>7}  {kept:.0f}"
            + (f" + {per_key:g} x seq" if per_key else "")
            + (f", and {states:.0f} for each sequence" if states else "")
        )
    return "\n".join(rows + [f"Left out: {note}" for note in file["unmodelled"]])


def main() -> int:
    given = _parser().parse_args()
    config = given.config / "config.json" if given.config.is_dir() else given.config
    # Nothing that a config names may be fetched and run.
    os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0")
    try:
        engine.check_census_path(os.fsencode(given.output))
        with closing(engine.ProgressLine(True)):
            census = take(
                config,
                seq=given.seq,
                attention=given.attention,
                precision=given.precision,
                real=given.real,
            )
        engine.write_whole(os.fsencode(given.output), json.dumps(census, indent=1) + "\n")
    except engine.Error as error:
        print(f"memest.census: error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    print(_summary(census))
    print("Next:", shlex.join(["memest", "run", str(given.config), str(given.output)]))
    return 0


if __name__ == "__main__":
    sys.exit(main())

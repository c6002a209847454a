"""What the check prints: for a reader, or as lines for tests/families/."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator

from memest.census._build import build_config, build_without_weights
from memest.family._counts import Count, Counts
from memest.family._keys import Contents, shown
from memest.family._step import TOLERANCES, Step

#: What tests/families_test.cpp sets where a record does not.
_TESTS_SET = {
    "seq": 128,
    "micro_batch": 2,
    "precision": "bf16",
    "attention": "sdpa",
    "recompute": "none",
    "device": "cpu",
    "optimizer": "adamw",
    "scan_kernel": "reference",
}


def _merged(rows: Iterable[tuple[str, str, int]]) -> Iterator[str]:
    """Rows that differ only in their layer become one."""
    merged: dict[tuple[str, str, int], list[str]] = {}
    for name, kind, size in rows:
        layer = re.search(r"(?<=\.)\d+(?=\.|$)", name)
        general = re.sub(r"(?<=\.)\d+(?=\.|$)", "N", name)
        merged.setdefault((general, kind, size), []).append(layer[0] if layer else "")
    for (name, kind, size), places in merged.items():
        layers = dict.fromkeys(places)
        times = f" x {len(places) / len(layers):g}" if len(places) > len(layers) else ""
        where = f", N = {' '.join(layers)}" if places[0] else ""
        yield f"    {size:>12}  {name} {kind}{times}{where}"


def _parameters(contents: Contents) -> Iterator[str]:
    model = build_without_weights(build_config(contents))
    return _merged(
        (name, str(list(one.shape)), one.numel()) for name, one in model.named_parameters()
    )


def _wrong(count: Count) -> str:
    change = f"with {shown(count.changes)}" if count.changes else "as given"
    form = ", in the keys that transformers saves" if count.is_saved_form else ""
    return (
        f"  WRONG {change}{form}: memest counts {count.answer}, transformers {count.expected} "
        f"({int(count.answer) - count.expected:+})"
    )


def counts_report(counts: Counts) -> Iterator[str]:
    yield (
        f"  parameters: {len(counts.exact)} shapes exact, {len(counts.wrong)} wrong, "
        f"{len(counts.declined)} declined by memest, {counts.invalid} refused by transformers"
    )
    for path, count in counts.declined.items():
        reason = textwrap.shorten(str(count.answer), 160)
        yield f"  declined {shown({path: count.changes[path]})}: {reason}"
    yield from map(_wrong, counts.wrong)
    for first in counts.wrong[:1]:
        yield f"  config: {json.dumps(first.contents)}"
        yield "  its parameters in transformers:"
        yield from _parameters(first.contents)


def step_report(step: Step) -> Iterator[str]:
    for figure, most in TOLERANCES.items():
        error = step.error(figure)
        yield (
            f"  {figure + ':':<16}memest {step.estimated[figure]}, measured "
            f"{step.measured[figure]} ({error:+.2f}%)"
            + (f" WRONG: the limit is {most}%" if abs(error) > most else "")
        )
    yield from (f"  left out: {note}" for note in step.unmodelled)
    if not step.agrees:
        yield f"  config: {json.dumps(step.contents)}"
        options = (f"--set {name}={str(value).lower()}" for name, value in step.fields.items())
        yield f"  options: {' '.join(options)}"
        yield "  bytes that transformers saves for backward:"
        yield from _merged(step.saved)


def count_record(count: Count) -> str:
    return json.dumps({"config": count.contents, "parameters": count.expected})


def step_record(step: Step) -> str:
    fields = {name: value for name, value in step.fields.items() if _TESTS_SET.get(name) != value}
    record = {"config": step.contents, "set": fields, "parameters": step.parameters}
    percent = math.ceil(max(abs(step.error(figure)) for figure in TOLERANCES))
    return json.dumps(record | step.measured | ({"percent": percent} if percent > 1 else {}))

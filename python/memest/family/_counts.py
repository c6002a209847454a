"""Compares parameter counts, along a random walk through a config's shapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from memest._api import estimate
from memest._native import engine
from memest.census._build import build_config, build_without_weights, parameters_of
from memest.family._keys import Base, Changes, Contents, saved_form
from memest.family._vary import draws, other_values


class Verdict(Enum):
    EXACT = auto()
    #: The class of transformers does not build this shape.
    INVALID = auto()
    #: memest refuses the shape, or lists something of it as left out.
    DECLINED = auto()
    WRONG = auto()


@dataclass
class Count:
    changes: Changes
    #: What memest read.
    contents: Contents
    verdict: Verdict
    expected: int = 0
    #: memest's count, or why it declined.
    answer: int | str = ""
    #: The config as given agrees, but not with every key that transformers saves for it.
    is_saved_form: bool = False


@dataclass
class Counts:
    exact: list[Count] = field(default_factory=list)
    invalid: int = 0
    #: By the path of the key.
    declined: dict[str, Count] = field(default_factory=dict)
    wrong: list[Count] = field(default_factory=list)


class Counter:
    def __init__(self, base: Base, hooks_dirs: Sequence[Path]) -> None:
        self._base = base
        self._hooks_dirs = hooks_dirs
        # What the given config leaves out already excuses no other shape.
        self._usual_notes: list[str] = self._estimate(base.contents)["unmodelled"]
        self.counts = Counts()
        self._shape: Changes = {}

    def _estimate(self, contents: Contents) -> Contents:
        return estimate(contents, hooks_dirs=self._hooks_dirs, log_level=0, seq=64)

    def _compare(self, changes: Changes, contents: Contents, expected: int) -> Count:
        try:
            result = self._estimate(contents)
        except engine.InputError as error:
            return Count(changes, contents, Verdict.DECLINED, expected, str(error))
        notes = [note for note in result["unmodelled"] if note not in self._usual_notes]
        if notes:
            return Count(changes, contents, Verdict.DECLINED, expected, notes[0])
        verdict = Verdict.EXACT if result["parameters"] == expected else Verdict.WRONG
        return Count(changes, contents, verdict, expected, result["parameters"])

    def count(self, changes: Changes) -> Count:
        contents = self._base.changed(changes)
        try:
            config = build_config(contents)
            expected = parameters_of(build_without_weights(config))
        except Exception:  # a class may refuse a shape in any way
            return Count(changes, contents, Verdict.INVALID)
        given = self._compare(changes, contents, expected)
        if given.verdict is not Verdict.EXACT:
            return given
        saved = self._compare(changes, saved_form(config), expected)
        saved.is_saved_form = True
        return saved if saved.verdict is Verdict.WRONG else given

    def _smallest(self, wrong: Count) -> Count:
        """Drops ever smaller groups of changes, while the count stays wrong."""
        size = len(wrong.changes)
        while size > 0:
            paths = list(wrong.changes)
            for start in range(0, len(paths), size):
                dropped = paths[start : start + size]
                fewer = self.count({k: v for k, v in wrong.changes.items() if k not in dropped})
                if fewer.verdict is Verdict.WRONG:
                    wrong = fewer
            if size > 1 or len(wrong.changes) == len(paths):
                size //= 2
        return wrong

    def _walk(self, more: Changes) -> None:
        """Keeps the changes that agree. The others are tried one by one, so that none hides."""
        count = self.count(self._shape | more)
        if count.verdict is Verdict.EXACT:
            self.counts.exact.append(count)
            self._shape = count.changes
        elif len(more) > 1:
            for path, value in more.items():
                self._walk({path: value})
        elif count.verdict is Verdict.INVALID:
            self.counts.invalid += 1
        elif count.verdict is Verdict.DECLINED:
            self.counts.declined.setdefault(next(iter(more)), count)
        elif not any(more.keys() <= known.changes.keys() for known in self.counts.wrong):
            self.counts.wrong.append(self._smallest(count))

    def run(self, small: Changes, rounds: int, seed: int) -> Counts:
        """Checks the given config, then the small one, and walks on from there."""
        for changes in ({}, small):
            count = self.count(changes)
            if count.verdict is Verdict.WRONG:
                self.counts.wrong.append(self._smallest(count))
                return self.counts
            if count.verdict is Verdict.EXACT:
                self.counts.exact.append(count)
                self._shape = changes
        values = other_values(build_config(self._base.changed(self._shape)))
        for more in draws(values, rounds, seed):
            self._walk(more)
        return self.counts

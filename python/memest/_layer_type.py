"""The kinds of block, and partitions made of them."""

import enum
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, TypeAlias

from memest import _arguments as check
from memest._native import engine


class LayerType(enum.Enum):
    """The embedding, a body layer by its recompute mode, or the output layer."""

    EMBEDDING_LAYER = 0
    NOT_REC_LAYER = 1
    SEL_REC_LAYER = 2
    FULL_REC_LAYER = 3
    OUTPUT_LAYER = 4


#: The blocks of a pipeline, as [stage][chunk] lists.
Partition: TypeAlias = Sequence[Sequence[Sequence[LayerType | str]]]


def layer_type_of(given: LayerType | str) -> LayerType:
    if isinstance(given, LayerType):
        return given
    if isinstance(given, str) and given.upper() in LayerType.__members__:
        return LayerType[given.upper()]
    raise engine.InputError(
        f"{given!r} is no LayerType; give one of {', '.join(LayerType.__members__)}"
    )


def is_body(node: LayerType | None) -> bool:
    return node not in (None, LayerType.EMBEDDING_LAYER, LayerType.OUTPUT_LAYER)


def is_partition(given: object) -> bool:
    """Whether an argument stands where a partition may, and so is none of those that follow."""
    return given is None or isinstance(given, list | tuple)


def checked_partition(stages: Partition | None) -> list[list[list[LayerType]]]:
    def items(given: Any) -> Any:
        if not isinstance(given, list | tuple):
            check.refuse("stages", "[stage][chunk] lists of LayerType", stages)
        return given

    return [
        [[layer_type_of(node) for node in items(chunk)] for chunk in items(stage)]
        for stage in items(() if stages is None else stages)
    ]


def partition_of(result: Mapping[str, Any]) -> list[list[list[LayerType]]]:
    """From an estimate that lists every layer."""
    types = {"embedding": 0, "none": 1, "selective": 2, "full": 3, "output": 4}
    return [
        [
            [
                LayerType(types[block["kind" if block["layer"] is None else "recompute"]])
                for block in stage["layer_log"]
                if block["chunk"] == chunk
            ]
            for chunk in range(len(stage["chunks"]))
        ]
        for stage in result["stages"]
    ]


def stage_line(stage: int, chunks: Sequence[Sequence[LayerType]]) -> str:
    """As MemEst prints it: `stage _0 : [['1E', '2F', '1N'], ['3N']]`."""
    runs = [[f"{len(list(run))}{node.name[0]}" for node, run in groupby(one)] for one in chunks]
    return f"stage _{stage} : {runs}"

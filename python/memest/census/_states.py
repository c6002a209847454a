"""Finds the bytes that a block has for each sequence, whatever its length: a scan's states.

A shorter sequence shows what does not shrink with it. That includes temporaries of the weights'
size, so two such sequences show how much of it comes again with each.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from memest.census._meter import Alive, Block, Step

#: The delta rule's chunk, which no config states.
_USUAL_CHUNK = 64

#: Bytes by block, and by `saved`, `forward`, or the gradients that exist in backward.
_Sizes = dict[tuple[int, Hashable], int]


def _shorter_length(config: Any, tokens: int) -> int:
    """About half, by whole chunks so that a scan pads both lengths alike."""
    stated = (getattr(config, name, None) for name in ("chunk_size", "mamba_chunk_size"))
    chunk = max([_USUAL_CHUNK, *(size for size in stated if isinstance(size, int))])
    chunk += chunk % 2 * chunk  # the length stays odd
    return tokens - (tokens + 1) // 2 // chunk * chunk


def _sizes(step: Step) -> _Sizes:
    sizes: _Sizes = {}
    for index, block in enumerate(step.blocks):
        for name, alive in [("saved", block.saved), ("forward", block.forward), *block.backward]:
            sizes[index, name] = max(sizes.get((index, name), 0), alive.linear)
    return sizes


def _constants(long: _Sizes, short: _Sizes, share: float, sequences: int) -> _Sizes:
    """Solves long = constant + rest, and short = sequences x (constant + share x rest)."""
    return {
        key: min(size, round((short[key] / sequences - share * size) / (1 - share)))
        for key, size in long.items()
        if key in short
    }


def _separated(index: int, block: Block, constants: _Sizes) -> Block:
    def separate(name: Hashable, alive: Alive) -> Alive:
        constant = min(max(constants.get((index, name), 0), 0), alive.linear)
        return Alive(alive.linear - constant, alive.square, constant)

    return replace(
        block,
        saved=separate("saved", block.saved),
        forward=separate("forward", block.forward),
        backward=[(made, separate(made, alive)) for made, alive in block.backward],
    )


def with_states(step: Step, config: Any, tokens: int, measure: Callable[[int, int], Step]) -> Step:
    """Moves them out of the layers' linear bytes. `measure` takes sequences and their length."""
    length = _shorter_length(config, tokens)
    if length == tokens:
        return step
    long = _sizes(step)
    constants = {key: size for key, size in long.items() if 0 < key[0] < len(step.blocks) - 1}
    for sequences in (1, 2):
        found = _constants(long, _sizes(measure(sequences, length)), length / tokens, sequences)
        # Less than a token's worth is a counter or an offset.
        constants = {
            key: min(size, found[key])
            for key, size in constants.items()
            if found.get(key, 0) > long[key] / tokens
        }
        if not constants:
            return step
    blocks = [_separated(index, block, constants) for index, block in enumerate(step.blocks)]
    return replace(step, blocks=blocks)

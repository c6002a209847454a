"""Follows each storage through one training step, block by block."""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from memest._native import engine
from memest.census._build import loss_of

_NEVER = float("inf")
#: In one layer's forward. Past it, a census would take hours.
_MOST_OPERATORS = 10_000


@dataclass(eq=False)
class _Storage:
    """Times count operators. Blocks are the embedding, each layer and the output, in that order."""

    size: int
    made_at: int
    made_in: int
    freed_at: float = _NEVER
    saved_by: int | None = None
    #: It follows from weights alone, as autocast's copies do, and so does not grow with tokens.
    is_of_weights: bool = False
    #: It has an element for each query and key.
    is_square: bool = False


class Alive(NamedTuple):
    """Bytes, by whether they grow with the sequence, with its square, or not at all."""

    linear: int
    square: int
    constant: int = 0


def _total(storages: Sequence[_Storage]) -> Alive:
    square = sum(one.size for one in storages if one.is_square)
    return Alive(sum(one.size for one in storages) - square, square)


@dataclass
class Block:
    """Bytes that one block keeps, and that are alive in its backward."""

    saved: Alive
    saved_input: int
    weight_copies: int
    #: The most that it has made and holds at once in forward.
    forward: Alive
    #: After each operator: the bytes of the block's gradients that exist, and all else.
    backward: list[tuple[int, Alive]]

    @property
    def working(self) -> Alive:
        return Alive(*map(max, zip(*(alive for _, alive in self.backward), strict=True)))


@dataclass
class Step:
    blocks: list[Block]
    #: Made once before the layers and kept by them: rotary tables, masks and biases.
    shared: Alive


def _tensors(values: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _is_square(shape: Sequence[int], tokens: int, has_sinks: bool) -> bool:
    """Attention sinks add a column to the scores. Without them, that width is a head's."""
    keys = (tokens, tokens + 1) if has_sinks and len(shape) == 4 else (tokens,)
    return len(shape) >= 2 and shape[-2] == tokens and shape[-1] in keys


class _Meter(TorchDispatchMode):
    def __init__(self, model: torch.nn.Module, ids: torch.Tensor) -> None:
        super().__init__()
        self.now = 0
        self.block = 0
        self.storages: list[_Storage] = []
        self.inputs: dict[int, _Storage | None] = {}
        self._tokens = ids.shape[1]
        self._has_sinks = any("sink" in name for name, _ in model.named_parameters())
        self.forward_starts = [0]
        self.backward_starts: dict[int, int] = {}
        self._weights = {id(one.untyped_storage()) for one in model.parameters()}
        standing = [*model.parameters(), *model.buffers(), ids]
        self._alive: dict[int, _Storage | None] = {
            id(tensor.untyped_storage()): None for tensor in standing
        }

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.now += 1
        inputs = _tensors((args, kwargs))
        is_of_weights = bool(inputs) and all(map(self._is_of_weights, inputs))
        for tensor in _tensors(result):
            storage = self.storage_of(tensor)
            if storage and storage.made_at == self.now:
                storage.is_of_weights = is_of_weights
                storage.is_square = _is_square(tensor.shape, self._tokens, self._has_sinks)
        return result

    def _is_of_weights(self, tensor: torch.Tensor) -> bool:
        key = id(tensor.untyped_storage())
        storage = self._alive.get(key)
        return storage.is_of_weights if storage else key in self._weights

    def storage_of(self, tensor: torch.Tensor) -> _Storage | None:
        """None for the weights, the buffers and the token ids."""
        storage = tensor.untyped_storage()
        if id(storage) not in self._alive:
            self.storages.append(_Storage(storage.nbytes(), self.now, self.block))
            self._alive[id(storage)] = self.storages[-1]
            weakref.finalize(storage, self._free, id(storage))
        return self._alive[id(storage)]

    def _free(self, key: int) -> None:
        if storage := self._alive.pop(key):
            storage.freed_at = self.now

    def save(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = self.storage_of(tensor)
        if storage and storage.saved_by is None:
            storage.saved_by = self.block
        return tensor.detach()

    def enter(self, block: int, *values: Any) -> None:
        """Starts a block's forward. The gradient of its input starts the backward before it."""
        if self.now - self.forward_starts[-1] > _MOST_OPERATORS:
            raise engine.InputError(
                f"layer {block - 2} runs more than the limit of {_MOST_OPERATORS} operators, as a "
                "loop over tokens does; pass a shorter --seq"
            )
        self.block = block
        self.forward_starts.append(self.now)
        stream = next(tensor for tensor in _tensors(values) if tensor.requires_grad)
        self.inputs[block] = self.storage_of(stream)
        stream.register_hook(lambda _: self.start_backward(block - 1))

    def start_backward(self, block: int) -> None:
        self.backward_starts[block] = self.now


def _moments(
    storages: list[_Storage], gradients: set[_Storage | None], start: int, end: int
) -> list[tuple[int, Alive]]:
    changes = [[0, 0, 0] for _ in range(end - start + 1)]  # gradients, linear, square
    for one in storages:
        is_gradient = one in gradients
        if one.made_at > end or one.freed_at <= start or (is_gradient and one.made_at <= start):
            continue
        part = 0 if is_gradient else 1 + one.is_square
        changes[max(one.made_at - start - 1, 0)][part] += one.size
        changes[int(min(one.freed_at, end)) - start][part] -= one.size
    totals = zip(*(accumulate(part) for part in zip(*changes[:-1], strict=True)), strict=True)
    return [(made, Alive(linear, square)) for made, linear, square in totals]


def measure_step(
    model: torch.nn.Module, layers: Sequence[torch.nn.Module], ids: torch.Tensor, precision: str
) -> Step:
    """Runs one forward and backward of a language model, on text."""
    meter = _Meter(model, ids)
    output = len(layers) + 1

    def before_layer(block: int, _: Any, args: Any, kwargs: Any) -> None:
        meter.enter(block, args, kwargs)

    with ExitStack() as hooks, meter:
        for block, layer in enumerate(layers, 1):
            enter = partial(before_layer, block)
            hooks.enter_context(layer.register_forward_pre_hook(enter, with_kwargs=True))
        hooks.enter_context(
            layers[-1].register_forward_hook(lambda _, args, result: meter.enter(output, result))
        )
        with torch.autograd.graph.saved_tensors_hooks(meter.save, lambda tensor: tensor):
            loss = loss_of(model, ids, precision)
        meter.start_backward(output)
        loss.backward()
    gradients = {meter.storage_of(one.grad) for one in model.parameters() if one.grad is not None}

    turn = meter.backward_starts[output]
    kept = [one for one in meter.storages if one.saved_by is not None and one.freed_at > turn]
    shared = [
        one for one in kept if one.made_in == 0 and one.saved_by != 0 and one is not meter.inputs[1]
    ]
    made_in_backward = [one for one in meter.storages if one.made_at > turn]
    blocks = []
    for block in range(output + 1):
        own = [one for one in kept if one.saved_by == block and one not in shared]
        copies = sum(one.size for one in own if one.is_of_weights)
        own = [one for one in own if not one.is_of_weights]
        start = meter.backward_starts[block]
        end = meter.backward_starts.get(block - 1, start)
        backward = _moments(own + made_in_backward, gradients, start, end)
        kept_input = sum(one.size for one in own if one is meter.inputs.get(block))
        made = [one for one in meter.storages if one.made_in == block and not one.is_of_weights]
        moments = _moments(made, set(), *[*meter.forward_starts, turn][block : block + 2])
        forward = max((alive for _, alive in moments), key=sum)
        blocks.append(Block(_total(own), kept_input, copies, forward, backward))
    model.zero_grad()
    return Step(blocks, _total(shared))

"""One real training step on the CPU, beside memest's figures for it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch

from memest._api import estimate
from memest._native import engine
from memest.census._build import (
    build_config,
    build_model,
    build_without_weights,
    cause_of,
    loss_of,
    parameters_of,
    tower_parameters,
)
from memest.census._kernels import gpu_attention_and_dropout
from memest.family._images import add_images
from memest.family._keys import Contents

#: The error that each figure may have, in percent.
TOLERANCES = {"resident_bytes": 1, "saved_bytes": 2, "peak_bytes": 3}

_MOST_PARAMETERS = 200_000_000
_BACKWARD = "memest: backward"
#: Text, since the ids of images and of padding are lower or higher.
_TOKEN_IDS = (10, 200)


@dataclass
class Step:
    contents: Contents
    #: The job that memest priced.
    fields: dict[str, Any]
    parameters: int
    measured: dict[str, int]
    estimated: dict[str, int]
    unmodelled: list[str]
    #: The module that keeps it, its shape and type, and its bytes.
    saved: list[tuple[str, str, int]]

    def error(self, figure: str) -> float:
        return 100 * (self.estimated[figure] / self.measured[figure] - 1)

    @property
    def agrees(self) -> bool:
        return all(abs(self.error(figure)) <= most for figure, most in TOLERANCES.items())


def _storages(tensors: Sequence[Any]) -> dict[int, int]:
    return {one.untyped_storage().data_ptr(): one.untyped_storage().nbytes() for one in tensors}


def _saved_tensors(model: Any, forward: Callable[[], Any]) -> list[tuple[str, str, int]]:
    """Runs forward and backward once."""
    seen = _storages([*model.parameters(), *model.buffers()])
    path = [""]
    saved = []
    alive = []  # so that no address is used twice

    def save(tensor: Any) -> Any:
        ((address, size),) = _storages([tensor]).items()
        if address not in seen:
            seen[address] = size
            alive.append(tensor.detach())
            kind = f"{list(tensor.shape)} {str(tensor.dtype).removeprefix('torch.')}"
            saved.append((path[-1] or "the loss", kind, size))
        return tensor.detach()

    def leave(*_: Any) -> None:
        path.pop()

    with ExitStack() as hooks, torch.autograd.graph.saved_tensors_hooks(save, lambda one: one):
        for name, module in model.named_modules():
            enter = partial(lambda name, *_: path.append(name), name)
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hooks.enter_context(module.register_forward_hook(leave))
        loss = forward()
    loss.backward()
    return saved


def _allocated(optimizer: Any, forward: Callable[[], Any]) -> tuple[int, int]:
    """What a step has allocated when backward starts, and at most.

    The allocator's events show it. Under a dispatch mode, as in the census, autograd would add
    gradients out of place.
    """
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        loss = forward()
        with torch.profiler.record_function(_BACKWARD):
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        del loss
    events = sorted(profile.profiler.kineto_results.events(), key=lambda one: one.start_ns())
    sizes = [one.nbytes() if one.name() == "[memory]" else 0 for one in events]
    turn = [one.name() for one in events].index(_BACKWARD)
    return sum(sizes[:turn]), max(accumulate(sizes))


def _batch(model: Any, fields: dict[str, Any]) -> Callable[[], Any]:
    """A forward pass on a fresh copy of one batch. Without images, the towers are frozen."""
    vocab = model.config.get_text_config().vocab_size
    ids = torch.randint(*_TOKEN_IDS, (fields["micro_batch"], fields["seq"])) % vocab
    inputs = {}
    if fields.get("images"):
        images = add_images(model, ids)
        inputs, fields["image_tokens"] = images.inputs, images.tokens
    else:
        for parameter in tower_parameters(model).values():
            parameter.requires_grad_(False)

    def forward() -> Any:
        copies = {name: one.clone() for name, one in inputs.items()}
        return loss_of(model, ids.clone(), fields["precision"], **copies)

    return forward


def _train(model: Any, fields: dict[str, Any]) -> tuple[dict[str, int], list[Any]]:
    """The first step makes the optimizer's state, and the second is measured."""
    forward = _batch(model, fields)
    if fields["recompute"] == "full":
        # A GPU's checkpoints keep the generator's state on the host.
        model.gradient_checkpointing_enable({"use_reentrant": False, "preserve_rng_state": False})
    trained = [one for one in model.parameters() if one.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-6, fused=True)
    tensors = _saved_tensors(model, forward)
    optimizer.step()
    optimizer.zero_grad()
    states = [one for state in optimizer.state.values() for one in state.values()]
    resident = sum(_storages([*model.parameters(), *model.buffers(), *states]).values())
    saved, peak = _allocated(optimizer, forward)
    return dict(zip(TOLERANCES, (resident, saved, resident + peak), strict=True)), tensors


def take_step(contents: Contents, settings: Mapping[str, Any], hooks_dirs: Sequence[Path]) -> Step:
    config = build_config(contents)
    if (parameters := parameters_of(build_without_weights(config))) > _MOST_PARAMETERS:
        raise engine.InputError(
            f"shrunk, it still has {parameters} parameters, over the limit of {_MOST_PARAMETERS} "
            "for a step; give a small config"
        )
    fields = {**settings, "device": "cpu", "optimizer": "adamw", "scan_kernel": "reference"}
    torch.manual_seed(0)
    torch.set_num_threads(1)  # each thread has scratch space of its own
    try:
        model = build_model(config, fields["precision"], fields.get("attention"))
        with gpu_attention_and_dropout(cpu_groups_heads=True):
            measured, saved = _train(model, fields)
    except engine.Error:
        raise
    except Exception as error:  # a model's own code can fail in any way
        raise engine.InputError(
            f"its step failed in transformers ({cause_of(error)}); give a small config that runs"
        ) from error
    fields["attention"] = model.config.get_text_config()._attn_implementation
    priced = partial(estimate, contents, hooks_dirs=hooks_dirs, log_level=0)
    if not fields.get("images") and (modules := priced(**fields)["job"]["modules"]):
        fields |= {"images": 0} | {f"{module}.freeze": True for module in modules}
    result = priced(**fields)
    estimated = {figure: result["stages"][0][figure] for figure in TOLERANCES}
    return Step(contents, fields, parameters, measured, estimated, result["unmodelled"], saved)

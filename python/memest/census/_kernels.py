"""Stand-ins that make a CPU, and fake tensors, keep what a GPU's kernels keep."""

import contextlib
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch.nn import functional
from transformers import masking_utils

_rand = torch.rand
_ignore_causal_mask = masking_utils._ignore_causal_mask_sdpa
_attention = functional.scaled_dot_product_attention


class _FusedAttention(torch.autograd.Function):
    """Only the shapes of a fused kernel. The CPU's does not take every shape that a GPU's does."""

    @staticmethod
    def forward(ctx: Any, query: Any, key: Any, value: Any, mask: Any) -> Any:
        if query.shape[-1] == value.shape[-1]:
            output = torch.zeros_like(query)  # in the queries' order, which may spare a copy
        else:
            output = query.new_zeros(*query.shape[:-1], value.shape[-1])
        log_sum_exp = query.new_zeros(query.shape[:-1], dtype=torch.float32)
        ctx.save_for_backward(query, key, value, output, log_sum_exp, mask)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return *(torch.zeros_like(one) for one in ctx.saved_tensors[:3]), None


def _fused_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    *args: Any,
    cpu_groups_heads: bool,
    **kwargs: Any,
) -> Any:
    if query.shape[-1] != value.shape[-1] or (kwargs.get("enable_gqa") and not cpu_groups_heads):
        if torch.is_autocast_enabled("cpu"):
            query, key, value = (one.bfloat16() for one in (query, key, value))
        mask = None if attn_mask is None else attn_mask.to(query.dtype)
        return _FusedAttention.apply(query, key, value, mask)
    # A GPU's kernel draws its dropout again in backward; the CPU's has none.
    return _attention(query, key, value, attn_mask, 0.0, *args, **kwargs)


class _GroupedMatmul(torch.autograd.Function):
    """Only the shapes of a grouped matmul, which fake tensors have in bf16 alone."""

    @staticmethod
    def forward(ctx: Any, rows: Any, weights: Any, offsets: Any) -> Any:
        ctx.save_for_backward(rows, weights, offsets)
        return rows.new_zeros(rows.shape[0], weights.shape[-1])

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return *(torch.zeros_like(one) for one in ctx.saved_tensors[:2]), None


def _grouped_matmul(rows: Any, weights: Any, offs: Any) -> Any:
    return _GroupedMatmul.apply(rows, weights, offs)


def _skips_mask(padding_mask: Any, *args: Any, **kwargs: Any) -> Any:
    """The sequence has no padding, which a fake mask cannot show."""
    return _ignore_causal_mask(None, *args, **kwargs)


def _random(*size: Any, **kwargs: Any) -> Any:
    """A single draw decides whether to skip a layer, which must not happen."""
    return 1.0 if size == ([],) else _rand(*size, **kwargs)


def _dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    """Keeps a mask of one byte for each element."""
    return torch.native_dropout(input, p, True)[0] if training and p > 0 else input


@contextlib.contextmanager
def gpu_attention_and_dropout(*, cpu_groups_heads: bool) -> Iterator[None]:
    """With `cpu_groups_heads`, the CPU's own kernel runs attention over grouped heads."""
    attention = partial(_fused_attention, cpu_groups_heads=cpu_groups_heads)
    with (
        mock.patch.object(functional, "scaled_dot_product_attention", attention),
        mock.patch.object(functional, "dropout", _dropout),
    ):
        yield


@contextlib.contextmanager
def gpu_like_kernels() -> Iterator[None]:
    with (
        # Fake tensors log each error that they raise.
        mock.patch.object(logging.getLogger("torch._subclasses.fake_tensor"), "disabled", True),
        gpu_attention_and_dropout(cpu_groups_heads=False),
        mock.patch.object(masking_utils, "_ignore_causal_mask_sdpa", _skips_mask),
        mock.patch.object(torch, "rand", _random),
        mock.patch.object(functional, "grouped_mm", _grouped_matmul, create=True),
        # Unable to look at fake positions, transformers would build a mask for packed sequences.
        mock.patch.object(masking_utils, "find_packed_sequence_indices", lambda _: None),
    ):
        yield

"""Sequences stored end to end, so that no arithmetic is spent on padding."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

GPU_CELLS = 1 << 20
"""The most cells of attention or of matching matrices that a GPU is given at once, which bounds its memory."""


@dataclass
class Layout:
    """Where B sequences lie in a tensor of their N tokens."""

    mask: Tensor  # [B, T], true on tokens

    @cached_property
    def lengths(self) -> Tensor:
        return self.mask.sum(1)

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def owners(self) -> Tensor:
        """[N]: the sequence of each token."""
        return torch.repeat_interleave(self.lengths)

    @cached_property
    def places(self) -> Tensor:
        """[N]: the position of each token in its sequence."""
        return torch.arange(len(self.owners), device=self.mask.device) - self.starts[self.owners]

    def sum(self, tokens: Tensor) -> Tensor:
        """[N, D] -> [B, D]"""
        return tokens.new_zeros(len(self.mask), tokens.shape[1]).index_add(0, self.owners, tokens)

    def mean(self, tokens: Tensor) -> Tensor:
        """Eqs. 2 and 10. [N, D] -> [B, D]"""
        return self.sum(tokens) / self.lengths[:, None]

    def max(self, tokens: Tensor) -> Tensor:
        """[N, D] -> [B, D]"""
        return functional.embedding_bag(
            torch.arange(len(tokens), device=tokens.device), tokens, self.starts, mode="max"
        )

    def pool(self, scores: Tensor, states: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """K softmaxes [N, K] over each sequence's `tokens` [N] of `states` -> sums [B, K, D], and weights [B, K, T]"""
        weights = self.pad(scores, -torch.inf).softmax(1)
        sums = [
            functional.embedding_bag(tokens, states, self.starts, mode="sum", per_sample_weights=head)
            for head in weights[self.mask].T.contiguous()
        ]
        return torch.stack(sums, 1), weights.transpose(1, 2)

    def pad(self, tokens: Tensor, value: float) -> Tensor:
        """[N, ...] -> [B, T, ...]"""
        return tokens.new_full((*self.mask.shape, *tokens.shape[1:]), value).index_put((self.mask,), tokens)


def in_small_steps(tensor: Tensor) -> bool:
    """Whether to work in pieces that stay in the cache, as suits a CPU. A GPU wants few, large operations."""
    return tensor.is_cpu


def project(tokens: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer over [N, D] that may run in mixed precision and returns the precision it was given."""
    count = len(tokens)
    if tokens.is_cpu and torch.is_autocast_enabled("cpu"):
        # oneDNN keeps a kernel for each shape that it meets, so the rows are rounded up to a few sizes.
        step = max(16, 1 << max(0, count.bit_length() - 4))
        rounded = functional.pad(tokens, (0, 0, 0, -count % step))
        return functional.linear(rounded, weight, bias)[:count].to(tokens.dtype)
    if count > 256:  # The product is a sixth faster with the weight stored by columns.
        weight = weight.T.contiguous().T
    return functional.linear(tokens, weight, bias).to(tokens.dtype)

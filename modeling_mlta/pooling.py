"""The ways to pool a question's states into one vector."""

from typing import Any

import torch
from torch import Tensor, nn

from .sequences import Layout, project


class Feedforward(nn.Module):
    """The layer after pooling: one LSTM step from a zero state. [B, I] -> [B, d]"""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs, 3 * width)

    def forward(self, pooled: Tensor) -> Tensor:
        enter, candidate, show = project(pooled, self.gates.weight, self.gates.bias).chunk(3, 1)
        return show.sigmoid() * (enter.sigmoid() * candidate.tanh()).tanh()


class SelfPooling(nn.Module):
    """Mean pooling (Eq. 2), inner-sentence attention (Eqs. 3, 4) or structure attention (Eqs. 5, 6)."""

    def __init__(self, kind: str, width: int, attention_size: int, heads: int) -> None:
        super().__init__()
        heads = heads if kind == "structure" else 1
        self.kind = kind
        if kind != "mean":
            self.key = nn.Linear(width, attention_size, bias=False)
            self.score = nn.Linear(attention_size, heads, bias=False)
        if kind == "inner":
            self.query = nn.Linear(width, attention_size, bias=False)
        self.feedforward = Feedforward(heads * width, width)

    def forward(self, states: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """states [N, d] -> one vector for each sequence [V, d], and the weights [V, K, T]"""
        if self.kind == "mean":
            scores = states.new_zeros(len(states), 1)
        else:
            keys = project(states, 2 * self.key.weight)
            if self.kind == "inner":
                keys = keys + project(layout.mean(states), 2 * self.query.weight)[layout.owners]
            # tanh(x) = 2 sigmoid(2x) - 1, and the softmax ignores the constant.
            scores = project(keys.sigmoid_(), 2 * self.score.weight)
        weights = layout.pad(scores, -torch.inf).softmax(1)
        pooled = layout.sum((weights[layout.mask][:, :, None] * states[:, None]).flatten(1))
        return self.feedforward(pooled), weights.transpose(1, 2)


class _Attend(torch.autograd.Function):
    """Eqs. 12 and 13, one question at a time so that its [L, relations, tokens, m] block stays in the cache.

    tanh(a + b) = 1 - 2 / (1 + exp(2a) exp(2b)), so the block takes a product and a reciprocal, and no `tanh`.
    The block is rebuilt in the backward pass, which is cheaper than storing it.
    """

    @staticmethod
    def block(keys: Tensor, queries: Tensor, one: Tensor) -> Tensor:
        return torch.addcmul(one, keys[:, None], queries[:, :, None]).reciprocal_()

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(
        ctx: Any, keys: Tensor, queries: Tensor, score: Tensor, states: Tensor, lengths: list[int], counts: list[int]
    ) -> tuple[Tensor, ...]:
        """keys [N, L, m], queries [P, L, m], score [L, m], states [N, d] -> pooled [L, P, d], then the weights"""
        keys, queries = ((2 * part).clamp_(-80, 80).exp_().transpose(0, 1) for part in (keys, queries))
        levels, size = score.shape
        one, scaled = score.new_ones(size), -2 * score[:, None]
        pooled, weights = [], []
        for key, query, state in zip(keys.split(lengths, 1), queries.split(counts, 1), states.split(lengths), strict=True):
            block = _Attend.block(key.contiguous(), query.contiguous(), one).view(levels, -1, size)
            weights.append(torch.bmm(scaled, block.mT).view(levels, -1, len(state)).softmax(2))
            pooled.append(weights[-1] @ state)
        ctx.save_for_backward(keys, queries, score, states, *weights)
        ctx.lengths, ctx.counts = lengths, counts
        ctx.mark_non_differentiable(*weights)
        ctx.set_materialize_grads(False)
        return torch.cat(pooled, 1), *weights

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    def backward(ctx: Any, grad: Tensor, *_: None) -> tuple[Tensor, Tensor, Tensor, Tensor, None, None]:
        keys, queries, score, states, *weights = ctx.saved_tensors
        levels, size = score.shape
        one, grad_score = score.new_ones(size), score.new_zeros(levels, 1, size)
        grad_keys, grad_queries, grad_states = [], [], []
        parts = keys.split(ctx.lengths, 1), queries.split(ctx.counts, 1), states.split(ctx.lengths)
        for key, query, state, weight, piece in zip(*parts, weights, grad.split(ctx.counts, 1), strict=True):
            piece = piece.flatten(0, 1)
            grad_states.append(weight.flatten(0, 1).T @ piece)
            weighted = (piece @ state.T).view_as(weight) * weight
            grad_scores = weighted - weight * weighted.sum(2, keepdim=True)
            block = _Attend.block(key.contiguous(), query.contiguous(), one)
            grad_score.baddbmm_(grad_scores.view(levels, 1, -1), block.view(levels, -1, size))
            block.addcmul_(block, block, value=-1).mul_(grad_scores[..., None])
            grad_keys.append(block.sum(1).transpose(0, 1))
            grad_queries.append(block.sum(2).transpose(0, 1))
        grad_key, grad_query = (torch.cat(part).mul_(4 * score) for part in (grad_keys, grad_queries))
        return grad_key, grad_query, -2 * grad_score[:, 0], torch.cat(grad_states), None, None


class TargetAttention(nn.Module):
    """Multilevel target attention: each level of each relation pools the question in its own way."""

    def __init__(self, levels: int, width: int, attention_size: int) -> None:
        super().__init__()
        self.key = nn.Parameter(torch.empty(levels, attention_size, width))
        self.query = nn.Parameter(torch.empty(levels, attention_size, width))
        self.score = nn.Parameter(torch.empty(levels, attention_size))

    def forward(
        self, states: Tensor, layout: Layout, relations: Tensor, pairs: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """states [N, d], relations [R, L, d], (variant, relation) pairs sorted by variant [P, 2]

        Returns the pooled question of each pair [P, L, d], and each variant's weights [L, its pairs, its tokens].
        """
        keys = project(states, self.key.flatten(0, 1)).view(len(states), *self.score.shape)
        queries = torch.stack([project(relations[:, level], weight) for level, weight in enumerate(self.query)], 1)
        counts = torch.bincount(pairs[:, 0], minlength=len(layout.mask)).tolist()
        pooled, *weights = _Attend.apply(
            keys, queries.index_select(0, pairs[:, 1]), self.score, states, layout.lengths.tolist(), counts
        )
        return pooled.transpose(0, 1), weights

"""The ways to pool a question's states into one vector."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .sequences import GPU_CELLS, Layout, in_small_steps, project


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
        pooled, weights = layout.pool(scores, states, torch.arange(len(states), device=states.device))
        return self.feedforward(pooled.flatten(1)), weights


class _Attend(torch.autograd.Function):
    """Eqs. 12 and 13, one question at a time so that its [relations, tokens, L * m] block stays in the cache.

    tanh(a + b) = 1 - 2 / (1 + exp(2a) exp(2b)), so the block takes a product and a reciprocal, and no `tanh`.
    Keys and queries arrive multiplied by `SCALE`, for `exp2`. The backward pass rebuilds the block, which is
    cheaper than storing it.
    """

    SCALE = 2 / math.log(2)

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)  # type: ignore[untyped-decorator]
    def forward(
        ctx: Any, keys: Tensor, queries: Tensor, score: Tensor, states: Tensor, lengths: list[int], counts: list[int]
    ) -> tuple[Tensor, ...]:
        """keys [N, L * m], queries [P, L * m], score [L, m], states [N, d] -> pooled [L, P, d], then the weights"""
        keys, queries = keys.clamp(-120, 120).exp2_(), queries.clamp(-120, 120).exp2_()[:, None]
        one, scorer = keys.new_ones(keys.shape[1]), -2 * score.flatten()
        pooled, weights = [], []
        for key, query, state in zip(keys.split(lengths), queries.split(counts), states.split(lengths), strict=True):
            block = torch.addcmul(one, key, query)
            scores = torch.div(scorer, block, out=block).view(-1, len(state), *score.shape).sum(3)
            weights.append(scores.permute(2, 0, 1).softmax(2))
            pooled.append(weights[-1] @ state)
        ctx.save_for_backward(keys, queries, score, states, *weights)
        ctx.lengths, ctx.counts = lengths, counts
        ctx.mark_non_differentiable(*weights)
        ctx.set_materialize_grads(False)
        return torch.cat(pooled, 1), *weights

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")  # type: ignore[untyped-decorator]
    def backward(ctx: Any, grad: Tensor, *_: None) -> tuple[Tensor, Tensor, Tensor, Tensor, None, None]:
        keys, queries, score, states, *weights = ctx.saved_tensors
        levels, size = score.shape
        one, grad_scorer = keys.new_ones(keys.shape[1]), score.new_zeros(levels, levels * size)
        grad_keys, grad_queries, grad_states = (torch.empty_like(part) for part in (keys, queries[:, 0], states))
        by_token = (part.split(ctx.lengths) for part in (keys, states, grad_keys, grad_states))
        by_pair = queries.split(ctx.counts), grad_queries.split(ctx.counts), grad.split(ctx.counts, 1), weights
        for key, state, grad_key, grad_state, query, grad_query, piece, weight in zip(*by_token, *by_pair, strict=True):
            piece = piece.flatten(0, 1)
            torch.mm(weight.flatten(0, 1).T, piece, out=grad_state)
            weighted = (piece @ state.T).view_as(weight) * weight
            grad_scores = weighted.addcmul_(weight, weighted.sum(2, keepdim=True), value=-1).flatten(1)
            block = torch.addcmul(one, key, query).reciprocal_()
            grad_scorer.addmm_(grad_scores, block.flatten(0, 1))
            block.addcmul_(block, block, value=-1).view(-1, levels, size).mul_(grad_scores.T[..., None])
            torch.sum(block, 0, out=grad_key)
            torch.sum(block, 1, out=grad_query)
        slope = score.flatten() * (4 / _Attend.SCALE)
        grad_score = -2 * grad_scorer.view(levels, levels, size).diagonal().T
        return grad_keys.mul_(slope), grad_queries.mul_(slope), grad_score, grad_states, None, None


_attend: Callable[..., tuple[Tensor, ...]] = _Attend.apply


class TargetAttention(nn.Module):
    """Multilevel target attention: each level of each relation pools the question in its own way."""

    def __init__(self, levels: int, width: int, attention_size: int) -> None:
        super().__init__()
        self.key = nn.Parameter(torch.empty(levels, attention_size, width))
        self.query = nn.Parameter(torch.empty(levels, attention_size, width))
        self.score = nn.Parameter(torch.empty(levels, attention_size))

    def forward(self, states: Tensor, layout: Layout, relations: Tensor, pairs: Tensor) -> tuple[Tensor, list[Tensor]]:
        """states [N, d], relations [R, L, d], (variant, relation) pairs sorted by variant [P, 2]

        Returns the pooled question of each pair [P, L, d], and the weights in parts [L, some pairs, their tokens].
        """
        keys = project(states, _Attend.SCALE * self.key.flatten(0, 1))
        queries = torch.cat([project(relations[:, i], w) for i, w in enumerate(_Attend.SCALE * self.query)], 1)
        if not in_small_steps(states):
            parts = pairs.split(max(1, GPU_CELLS // layout.mask.shape[1]))
            done = [self._at_once(keys, queries, states, layout, part) for part in parts]
            return torch.cat([pooled for pooled, _ in done]), [weights.transpose(0, 1) for _, weights in done]
        counts = torch.bincount(pairs[:, 0], minlength=len(layout.mask)).tolist()
        pooled, *weights = _attend(
            keys, queries.index_select(0, pairs[:, 1]), self.score, states, layout.lengths.tolist(), counts
        )
        return pooled.transpose(0, 1), weights

    def _at_once(
        self, keys: Tensor, queries: Tensor, states: Tensor, layout: Layout, pairs: Tensor
    ) -> tuple[Tensor, Tensor]:
        cells = Layout(layout.mask[pairs[:, 0]])
        tokens = layout.starts[pairs[cells.owners, 0]] + cells.places
        block = keys.index_select(0, tokens) + queries.index_select(0, pairs[cells.owners, 1])
        scores = (block.div_(_Attend.SCALE).tanh_().unflatten(1, self.score.shape) * self.score).sum(2)
        return cells.pool(scores, states, tokens)

"""The instance-based decision: the majority among the k best matches, ties broken by score."""

from typing import NamedTuple

import torch
from torch import Tensor

from .checked import IMPOSSIBLE


class Vote(NamedTuple):
    shares: Tensor
    """[B, K]: log shares that rank candidates by votes and then by best score. Those without a match are last."""
    votes: Tensor
    """[B, K]"""
    cast: Tensor
    """[N]: the votes that each match cast."""


def vote(scores: Tensor, slots: Tensor, votes: Tensor, shape: tuple[int, int], k: int) -> Vote:
    """Each of N matches has a score, a number of votes and a slot: its question * K + its candidate.

    A match with v votes counts as v equal matches. Among equal scores, the one with most votes comes first.
    """
    order = votes.argsort(descending=True, stable=True)
    order = order[scores[order].argsort(descending=True, stable=True)]
    questions, by_question = (slots[order] // shape[1]).sort(stable=True)
    order = order[by_question]
    before = votes[order].cumsum(0) - votes[order]
    before = before - before[torch.searchsorted(questions, questions)]
    cast = torch.empty_like(votes).index_put((order,), (k - before).clamp_min(0)).minimum(votes)
    counted = votes.new_zeros(shape[0] * shape[1]).index_add(0, slots, cast).view(shape)
    best = scores.new_full((counted.numel(),), IMPOSSIBLE).scatter_reduce(0, slots, scores, "amax").view(shape)
    # The scores share out less than one vote, so they only break ties.
    shares = torch.logaddexp(counted.log(), best.log_softmax(1) - 0.1).log_softmax(1)
    return Vote(shares.masked_fill(best <= IMPOSSIBLE, IMPOSSIBLE), counted, cast)

"""Labelled examples that steer a pipeline at once, through the instance-based vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.errors import InputError
from mlta.knowledge.readings import Proposal, Reading, Standing
from mlta.knowledge.text import folded
from mlta.modeling_mlta.checked import IMPOSSIBLE
from mlta.modeling_mlta.voting import vote
from mlta.scoring import Scores
from mlta.user_tables import Row, find_edges, readings_about

Pattern = tuple[list[str], list[str]]
"""The words before and after a mention."""
NEIGHBOURS = 3
_SAME = 0.995
"""Above this cosine a question is the example itself, about another thing at most."""
_LEAD = 5.0
"""Such an example puts its reading this far ahead of all others."""
_WEIGHT, _DEFERENCE = 15.0, 0.6
"""Any other adds up to `_WEIGHT`, by how far its cosine is from the threshold towards 1. The first `_DEFERENCE` of
that way counts for nothing where the model is certain of another reading, so other columns keep their questions.
The deference fades just below 1, so that a change of one small word does not undo an example."""


@dataclass(frozen=True)
class Example:
    """A question that asks for an edge of the KB, and the vector of its wording."""

    question: str
    edge: int
    wording: NDArray[np.float32]
    pattern: Pattern

    @classmethod
    def read(cls, row: Row, proposal: Proposal, scores: Scores | None) -> "Example":
        """Of the readings with the row's relation, a stored one is preferred, and then the model's favourite."""
        edges = find_edges(proposal.kb, row)
        fitting = [index for index, reading in readings_about(proposal, row).items() if reading.edge in edges]
        if scores is None or scores.wordings is None or not fitting:
            raise InputError(f"{proposal.question!r} names nothing in the KB that could have {row['relation']!r}")
        best = proposal.readings[min(fitting, key=lambda i: (proposal.readings[i].standing, -scores.readings[1 + i]))]
        return cls(proposal.question, best.edge, scores.wordings[best.mention], _pattern(proposal, best))


def _pattern(proposal: Proposal, reading: Reading) -> Pattern:
    mention, question = proposal.mentions[reading.mention], proposal.question
    return folded(question[: mention.start]), folded(question[mention.end :])


@dataclass(frozen=True)
class Lessons:
    """A pipeline's examples. Those whose cosine with a question is above `threshold` vote on its readings."""

    examples: Sequence[Example]
    threshold: float

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        return np.stack([own.wording for own in self.examples]), np.array([own.edge for own in self.examples])

    def cover(self, proposal: Proposal, reading: Reading) -> bool:
        """Whether an example has this reading in these very words, about whatever thing."""
        return any(own.edge == reading.edge and own.pattern == _pattern(proposal, reading) for own in self.examples)

    def apply(self, proposal: Proposal, scores: Scores) -> NDArray[np.float32]:
        """The question's logits, with the reading that wins the vote raised."""
        logits, (wordings, edges) = scores.readings, self._arrays
        if scores.wordings is None:
            return logits
        readings = proposal.readings
        mentions, asked, standings = np.array([readings.mentions, readings.edges, readings.standings])
        cosines = (scores.wordings @ wordings.T)[mentions]
        usable = (standings != Standing.FOREIGN) & (logits[1:] > IMPOSSIBLE)
        voting = (cosines > self.threshold) & (asked[:, None] == edges) & usable[:, None]
        if (same := voting & (cosines > _SAME)).any():
            voting = same
        if not voting.any():
            return logits
        slots, similar = torch.from_numpy(voting.nonzero()[0]), torch.from_numpy(cosines[voting])
        winner = int(vote(similar, slots, torch.ones_like(slots), (1, len(asked)), NEIGHBOURS).shares.argmax())
        rivals, raised = np.delete(logits, 1 + winner), logits.copy()
        if same.any():
            raised[1 + winner] = max(logits[1 + winner], np.logaddexp.reduce(rivals) + _LEAD)
        else:
            closeness = (cosines[winner, voting[winner]].max() - self.threshold) / (1 - self.threshold)
            certainty = np.exp(rivals[1:].max(initial=IMPOSSIBLE) - np.logaddexp.reduce(logits))
            raised[1 + winner] += _WEIGHT * max(0, closeness - _DEFERENCE * certainty * (1 - closeness**4))
        return raised

"""Ranks the relations of a question whose mention is known."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from mlta.errors import InputError
from mlta.hub import Shareable
from mlta.knowledge.text import locate
from mlta.limits import check_question
from mlta.scoring import scorer_for
from mlta.shipped import load
from mlta.tokenization import MatchPyramidProcessor


class Ranked(TypedDict):
    relation: str
    confidence: float


class RelationClassifier(Shareable):
    """A checkpoint of either family (a shipped name, a folder or a Hub id) as a relation classifier."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.model, self.processor = load(model)
        self._scorer = scorer_for(self.model, self.processor)

    def __call__(self, question: str, mention: str, candidates: Sequence[str] | None = None) -> list[Ranked]:
        """The candidates, best first. The instance-based model takes all that it knows if none are given."""
        span = _span(question, mention)
        if isinstance(candidates, str) or (candidates is not None and not len(candidates)):
            raise InputError(f"The candidates must be a list of one or more relations, not {candidates!r}.")
        names = self._instances("Without candidates").candidates({}) if candidates is None else sorted(set(candidates))
        row = {"question": question, "subject_candidates": [mention], "subject_spans": [span]}
        (scores,) = self._scorer([row | {"relation_candidates": names}])
        logits = scores.readings[1:] / self.model.config.temperature
        shares = np.exp(logits - np.logaddexp.reduce(logits)).tolist()
        return [Ranked(relation=names[i], confidence=round(shares[i], 4)) for i in np.argsort(-logits, kind="stable")]

    def add_examples(self, examples: Iterable[Mapping[str, Any]]) -> None:
        """Add rows of `question`, `mention` and `relation` to the pool. They count at once."""
        rows = []
        for row in examples:
            if not (isinstance(row, Mapping) and isinstance(row.get("relation"), str) and row["relation"]):
                raise InputError(f"An example needs 'question', 'mention' and 'relation', unlike {row!r}.")
            rows.append({**row, "mention": _span(row.get("question"), row.get("mention", "<e>"))})
        self._instances("To add examples").add_examples(rows)

    def _instances(self, purpose: str) -> MatchPyramidProcessor:
        if not isinstance(self.processor, MatchPyramidProcessor):
            raise InputError(f"{purpose}, the model must be instance-based. This one is MLTA.")
        return self.processor


def _span(question: Any, mention: Any) -> tuple[int, int]:
    check_question(question)
    if not isinstance(mention, str) or not mention.strip() or (span := locate(question, mention.strip()))[0] < 0:
        raise InputError(f"The mention {mention!r} is not in the question {question!r}.")
    return span

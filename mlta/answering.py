"""From raw questions to results: candidates, scores, status."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposal, Reading, Standing
from mlta.limits import check_question
from mlta.modeling_mlta.checked import IMPOSSIBLE
from mlta.results import Result, beyond_the_fact, decide
from mlta.scoring import Scorer, Scores, proposer_for
from mlta.teaching import Example, Lessons
from mlta.tokenization.word_overlap import Wording
from mlta.user_tables import by_field, find_edges

_MOST_READ = 4
"""The mentions that are read where the first is in doubt."""


class Answerer:
    """A model and a KB together. `rule` overrules the model's candidate generation."""

    def __init__(self, scorer: Scorer, kb: KnowledgeBase, rule: str | None = None) -> None:
        self.scorer, self.kb, self.rule = scorer, kb, rule
        self.proposer = proposer_for(scorer.processor, kb, rule)
        self.lessons = Lessons((), scorer.model.config.example_similarity)
        self._teaching = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        taught = [(own, self.kb.relations[own.edge >> 1]) for own in self.lessons.examples]
        return type(self), (self.scorer, self.kb, self.rule), taught

    def __setstate__(self, taught: list[tuple[Example, str]]) -> None:
        """The KB travels as a path, and its relations have other numbers if it has been indexed again since."""
        examples = [
            replace(own, edge=find_edges(self.kb, {"relation": name, "inverse": own.edge & 1})[0])
            for own, name in taught
        ]
        self.lessons = Lessons(examples, self.lessons.threshold)

    def propose(self, questions: Sequence[str]) -> list[Proposal]:
        return [self.proposer(check_question(question)) for question in questions]

    def score(self, proposals: Sequence[Proposal], beam_size: int | None = None) -> list[Scores | None]:
        """The scores of each proposal that has readings, with the examples' votes."""
        lessons, config = self.lessons, self.scorer.model.config
        sure_score = None if beam_size or lessons.examples else getattr(config, "sure_score", None)
        beam_size = beam_size or getattr(config, "beam_size", None)
        if sure_score is not None:
            return self._score_surest_first(proposals, beam_size, sure_score)
        scores = self._score(proposals, beam_size, wordings=bool(lessons.examples))
        return [
            own._replace(readings=lessons.apply(proposal, own)) if own and lessons.examples else own
            for proposal, own in zip(proposals, scores, strict=True)
        ]

    def _score_surest_first(
        self, proposals: Sequence[Proposal], beam_size: int | None, sure_score: float
    ) -> list[Scores | None]:
        """Each masked mention costs an encoder pass, and on a large graph most are everyday words."""
        firsts = [proposal.surest(1) for proposal in proposals]
        scores, doubtful = self._score(firsts, beam_size), {}
        for index, (proposal, first, own) in enumerate(zip(proposals, firsts, scores, strict=True)):
            if first is not proposal and (own is None or _best_stored(first, own) < sure_score):
                doubtful[index] = proposal.surest(_MOST_READ)
        for index, own in zip(doubtful, self._score(list(doubtful.values()), beam_size), strict=True):
            scores[index] = own
        return [
            own and Scores(_filled(own.readings, 1 + len(whole.readings)), _filled(own.subjects, len(whole.mentions)))
            for whole, own in zip(proposals, scores, strict=True)
        ]

    def _score(
        self, proposals: Sequence[Proposal], beam_size: int | None, wordings: bool = False
    ) -> list[Scores | None]:
        wanted = {"wants_wordings": wordings}
        rows = [proposal.row(self.scorer.processor.evidence) | wanted for proposal in proposals if proposal.readings]
        scores = iter(self.scorer(rows, beam_size) if rows else ())
        return [next(scores) if proposal.readings else None for proposal in proposals]

    def decide(
        self, proposals: Sequence[Proposal], scores: Sequence[Scores | None], min_confidence: float | None = None
    ) -> list[Result]:
        config = self.scorer.model.config
        threshold = config.min_confidence if min_confidence is None else min_confidence
        return [
            decide(proposal, None if own is None else own.readings / config.temperature, threshold, self._objection)
            for proposal, own in zip(proposals, scores, strict=True)
        ]

    def _objection(self, proposal: Proposal, reading: Reading, node: int) -> str | None:
        if self.lessons.cover(proposal, reading):
            return None
        backwards = None if self.scorer.processor.reads_directions else _asks_backwards(proposal, reading)
        return backwards or beyond_the_fact(proposal, reading, node)

    def __call__(
        self, questions: Sequence[str], min_confidence: float | None = None, beam_size: int | None = None
    ) -> list[Result]:
        proposals = self.propose(questions)
        return self.decide(proposals, self.score(proposals, beam_size), min_confidence)

    def teach(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add examples, all or none. A later example replaces an earlier one of the same question."""
        named = [{"where": f"Example {number}", **_checked(row)} for number, row in enumerate(rows, 1)]
        proposals = self.propose([check_question(row.get("question", ""), row["where"]) for row in named])
        examples = {}
        for row, proposal, scores in zip(named, proposals, self._score(proposals, None, wordings=True), strict=True):
            try:
                if row.get("problem") or not row.get("relation"):
                    raise InputError(row.get("problem") or "an example needs a 'relation'")
                examples[proposal.question.casefold()] = Example.read(row, proposal, scores)
            except InputError as error:
                raise InputError(f"{row['where']}: {error}.") from None
        with self._teaching:
            examples = {own.question.casefold(): own for own in self.lessons.examples} | examples
            self.lessons = Lessons(list(examples.values()), self.lessons.threshold)


def _asks_backwards(proposal: Proposal, reading: Reading) -> str | None:
    """A model that follows relations forwards only would answer "who reports to Bo" with Bo's manager."""
    mention, label = proposal.mentions[reading.mention], proposal.kb.relation_labels[reading.edge >> 1]
    if Wording(proposal.question[: mention.start], proposal.question[mention.end :]).overlap(label, False) < 0:
        return f"it follows {label!r} backwards, which this model cannot"
    return None


def _best_stored(proposal: Proposal, scores: Scores) -> float:
    """The highest score of a stored reading, with the linker's part as it was before the softmax over mentions."""
    columns = 1 + np.equal(proposal.readings.standings, Standing.STORED.value).nonzero()[0]
    return float(scores.readings[columns].max(initial=IMPOSSIBLE) + np.logaddexp.reduce(scores.subjects))


def _filled(scores: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    return np.concatenate([scores, np.full(size - len(scores), IMPOSSIBLE, np.float32)])


def _checked(row: object) -> Mapping[str, Any]:
    if not isinstance(row, Mapping):
        raise InputError(f"An example is a mapping with 'question' and 'relation', not {row!r:.60}.")
    return by_field(row)

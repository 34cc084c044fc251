"""From raw questions to results: candidates, scores, status."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposal
from mlta.limits import check_question
from mlta.results import Result, decide
from mlta.scoring import Scorer, Scores, proposer_for
from mlta.teaching import Example, Lessons


class Answerer:
    """A model and a KB together. `rule` overrules the model's candidate generation."""

    def __init__(self, scorer: Scorer, kb: KnowledgeBase, rule: str | None = None) -> None:
        self.scorer, self.kb, self.rule = scorer, kb, rule
        self.proposer = proposer_for(scorer.processor, kb, rule)
        self.lessons = Lessons((), scorer.model.config.example_similarity)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.scorer, self.kb, self.rule), {"lessons": self.lessons}

    def propose(self, questions: Sequence[str]) -> list[Proposal]:
        return [self.proposer(check_question(question)) for question in questions]

    def score(self, proposals: Sequence[Proposal], beam_size: int | None = None) -> list[Scores | None]:
        """The scores of each proposal that has readings, with the examples' votes."""
        lessons = self.lessons
        scores = self._score(proposals, beam_size or getattr(self.scorer.model.config, "beam_size", None), lessons)
        return [
            own._replace(readings=lessons.apply(proposal, own)) if own and lessons.examples else own
            for proposal, own in zip(proposals, scores, strict=True)
        ]

    def _score(
        self, proposals: Sequence[Proposal], beam_size: int | None, lessons: Lessons | None = None
    ) -> list[Scores | None]:
        wanted = {"wants_wordings": lessons is None or bool(lessons.examples)}
        rows = [proposal.row(self.scorer.processor.evidence) | wanted for proposal in proposals if proposal.readings]
        scores = iter(self.scorer(rows, beam_size))
        return [next(scores) if proposal.readings else None for proposal in proposals]

    def decide(
        self, proposals: Sequence[Proposal], scores: Sequence[Scores | None], min_confidence: float | None = None
    ) -> list[Result]:
        config = self.scorer.model.config
        threshold = config.min_confidence if min_confidence is None else min_confidence
        return [
            decide(proposal, None if own is None else own.readings / config.temperature, threshold)
            for proposal, own in zip(proposals, scores, strict=True)
        ]

    def __call__(
        self, questions: Sequence[str], min_confidence: float | None = None, beam_size: int | None = None
    ) -> list[Result]:
        proposals = self.propose(questions)
        return self.decide(proposals, self.score(proposals, beam_size), min_confidence)

    def teach(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add examples, all or none. A later example replaces an earlier one of the same question."""
        named = [{"where": f"Example {number}", **_checked(row)} for number, row in enumerate(rows, 1)]
        proposals = self.propose([check_question(row.get("question", ""), row["where"]) for row in named])
        examples = {own.question.casefold(): own for own in self.lessons.examples}
        for row, proposal, scores in zip(named, proposals, self._score(proposals, None), strict=True):
            try:
                if row.get("problem") or not row.get("relation"):
                    raise InputError(row.get("problem") or "an example needs a 'relation'")
                examples[proposal.question.casefold()] = Example.read(row, proposal, scores)
            except InputError as error:
                raise InputError(f"{row['where']}: {error}.") from None
        self.lessons = Lessons(list(examples.values()), self.lessons.threshold)


def _checked(row: object) -> Mapping[str, Any]:
    if not isinstance(row, Mapping):
        raise InputError(f"An example is a mapping with 'question' and 'relation', not {row!r:.60}.")
    return row

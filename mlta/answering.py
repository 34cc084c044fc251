"""From raw questions to results: candidates, scores, status."""

from collections.abc import Sequence

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposal
from mlta.limits import check_question
from mlta.results import Result, decide
from mlta.scoring import Scorer, Scores, proposer_for


class Answerer:
    """A model and a KB together. `rule` overrules the model's candidate generation."""

    def __init__(self, scorer: Scorer, kb: KnowledgeBase, rule: str | None = None) -> None:
        self.scorer, self.kb, self.rule = scorer, kb, rule
        self._proposer = proposer_for(scorer.processor, kb, rule)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.scorer, self.kb, self.rule)

    def propose(self, questions: Sequence[str]) -> list[Proposal]:
        return [self._proposer(check_question(question)) for question in questions]

    def score(self, proposals: Sequence[Proposal], beam_size: int | None = None) -> list[Scores | None]:
        """The scores of each proposal that has readings."""
        rows = [proposal.row(self.scorer.processor.evidence) for proposal in proposals if proposal.readings]
        scores = iter(self.scorer(rows, beam_size or self.scorer.model.config.beam_size))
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

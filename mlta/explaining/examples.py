"""The labelled questions behind a result: the instance-based model's pool, and what a pipeline was taught."""

from mlta.explaining.panels import Bars, Matrix, Panel, Section
from mlta.instance_scoring import InstanceScorer
from mlta.knowledge.readings import Proposal
from mlta.scoring import Scores
from mlta.teaching import NEIGHBOURS, Lessons


def pool_sections(scorer: InstanceScorer, proposal: Proposal, mention: int) -> list[Section]:
    """The nearest examples with their votes, and the matching matrices of the nearest one."""
    span, whole = proposal.mentions[mention], proposal.row()
    owned = zip(whole["relation_candidates"], whole["reading_subjects"], strict=True)
    names = [name for name, owner in owned if owner == mention]
    row = {"question": proposal.question, "mention": (span.start, span.end), "relation_candidates": names}
    votes = scorer.model.config.neighbours
    if not (nearest := scorer.neighbours(row, max(5, votes))):
        return [Section("Nearest examples", "The pool has none for these relations, so their names decided.", [])]

    items = [
        (
            f"{' '.join(own.words)} → {own.relation} ({own.votes} of {votes} votes; score {own.score:.1f})",
            own.votes / votes,
        )
        for own in nearest
    ]
    if left := votes - sum(own.votes for own in nearest):
        items.append((f"the relations' own names ({left} of {votes} votes)", left / votes))
    words = scorer.processor.words(row)
    matrices: list[Panel] = [Matrix(name, words, nearest[0].words, own) for name, own in nearest[0].matrices.items()]
    return [
        Section("Nearest examples", "The best matches vote. <e> stands for the name.", [Bars("Share of votes", items)]),
        Section(
            "Matching matrices", "The question (rows) against the nearest example. Darker is more alike.", matrices
        ),
    ]


def taught_sections(lessons: Lessons, proposal: Proposal, scores: Scores, mention: int) -> list[Section]:
    """The taught examples whose wording is most like the question's."""
    if not lessons.examples or scores.wordings is None:
        return []
    labels = proposal.kb.relation_labels
    items = [
        (f"{own.question} → {labels[own.edge >> 1]}", max(0.0, float(own.wording @ scores.wordings[mention])))
        for own in lessons.examples
    ]
    note = f"Examples with a likeness over {lessons.threshold:.2f} vote. The scores include their votes."
    return [Section("Taught examples", note, [Bars("Likeness", sorted(items, key=lambda item: -item[1])[:NEIGHBOURS])])]

"""Sorts the errors of an evaluation into the kinds that the two papers name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.knowledge.text import folded, locate
from mlta.training.judging import judge
from mlta.training.labelling import candidate_set, label
from mlta.training.metrics import Accuracy, accuracies
from mlta.user_tables import Row


class Case(NamedTuple):
    """A labelled question, its prediction, and what `judge` made of it."""

    row: Row
    predicted: Row
    outcome: dict[str, bool]

    @property
    def right(self) -> bool:
        """Where a relation is labelled, the answer is not counted: another fact may hold the same values."""
        return all(right for measure, right in self.outcome.items() if measure != "answer" or self.by_answers)

    @property
    def by_answers(self) -> bool:
        """Whether the question was judged by its answers, and not by its subject and relation."""
        return self.outcome.keys().isdisjoint({"subject", "relation"})

    @property
    def linked(self) -> bool:
        """Whether the subject was right, or given."""
        return self.outcome.get("subject", not self.by_answers)

    @property
    def answered(self) -> bool:
        return bool(self.predicted.get("status", "answered") == "answered")


class Kind(NamedTuple):
    """One kind of error. `lacks` says why the data cannot show it, if so."""

    name: str
    fits: Callable[[Case], object]
    lacks: str | None = None


_BY_ANSWERS = (
    Kind("Answered, though it has no answer", lambda case: "refused" in case.outcome),
    Kind("No name found", lambda case: case.by_answers and case.predicted["status"] == "unknown_entity"),
    Kind("Refused, though it has an answer", lambda case: case.by_answers and not case.answered),
    Kind("Wrong answer", lambda case: case.by_answers),
)


class Analysis:
    """The cases of one evaluation, grouped in several ways. The last three arguments each let it tell more apart."""

    def __init__(
        self,
        rows: Sequence[Row],
        predictions: Sequence[Row],
        kb: KnowledgeBase | None = None,
        train_rows: Sequence[Row] | None = None,
        proposer: Proposer | None = None,
    ) -> None:
        self.kb, self.proposer = kb, proposer
        self.cases = [Case(*pair, judge(*pair, kb)) for pair in zip(rows, predictions, strict=True)]
        self.by_answers = all(case.by_answers for case in self.cases)
        self._seen: set[str] = set()
        self._labels: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for row in train_rows or ():
            if row.get("relation"):
                self._seen.update(self.relations(row))
                if pattern := self._pattern(row):
                    self._labels[pattern][self.relations(row)] += 1

    def errors(self) -> list[tuple[Kind, list[Case]]]:
        """Each kind with its errors, the most confident first. An error goes to the first kind that fits."""
        groups: list[tuple[Kind, list[Case]]] = [(kind, []) for kind in self._kinds()]
        for case in sorted(self.cases, key=lambda case: -case.predicted["confidence"]):
            if not case.right:
                next(own for kind, own in groups if kind.lacks is None and kind.fits(case)).append(case)
        return groups

    def confusions(self) -> Counter[tuple[str, str]]:
        """How often each relation was taken for another, where the subject was right."""
        return Counter(
            (self.relations(case.row)[0], self.relations(case.predicted)[0])
            for case in self.cases
            if case.linked and case.predicted["relation"] and not case.outcome.get("relation", True)
        )

    def by_training(self) -> dict[str, dict[str, Accuracy]]:
        """The accuracies for relations that training has and lacks, or nothing if that is not known."""
        if self.by_answers or not self._seen:
            return {}
        cases = [case for case in self.cases if not case.by_answers]
        return {
            name: accuracies(
                case.outcome for case in cases if self._seen.isdisjoint(self.relations(case.row)) == unseen
            )
            for name, unseen in (("seen", False), ("unseen", True))
        }

    def above(self, threshold: float) -> Accuracy | None:
        """The accuracy of the answers that have at least this confidence, if there are any."""
        kept = (case for case in self.cases if case.answered and case.predicted["confidence"] >= threshold)
        return accuracies({"right": case.right} for case in kept).get("right")

    def subject(self, row: Row) -> str | None:
        """The name of a question's labelled subject."""
        return row.get("subject") or (self.kb.name(row.get("subject_id") or "") if self.kb else None)

    def relations(self, row: Row) -> tuple[str, ...]:
        """Every relation of a question or a prediction, as the KB labels it, with its direction."""
        names = []
        for relation in filter(None, row.get("relations") or [row.get("relation")]):
            if self.kb and (edge := self.kb.edge(relation)) is not None:
                relation = self.kb.relation_labels[edge >> 1]
            names.append(f"{relation} (inverse)" if row.get("inverse") else relation)
        return tuple(names)

    def training_labels(self, row: Row) -> Counter[tuple[str, ...]]:
        """The labels that training gives this question's pattern, if no one relation is right for them all."""
        labels = self._labels.get(self._pattern(row))
        return labels if labels and not set.intersection(*map(set, labels)) else Counter()

    def _pattern(self, row: Row) -> str:
        """The question's words with the subject masked, or nothing if it does not hold the subject's name."""
        question, name = row["question"], self.subject(row)
        start, end = locate(question, name) if name else (-1, -1)
        return " ".join([*folded(question[:start]), "<e>", *folded(question[end:])]) if start >= 0 else ""

    def _candidates(self, row: Row) -> Row:
        """The row with its candidates, and the right ones marked."""
        if "subject_candidates" in row or self.proposer is None:
            return label(row)
        return candidate_set(self.proposer(row["question"]), row)

    def _lacks_relation(self, case: Case) -> bool:
        row = self._candidates(case.row)
        return not row["right_relations"] and set(row.get("relations") or ()).isdisjoint(row["relation_candidates"])

    def _is_backwards(self, case: Case) -> bool:
        """The same relation the other way, or its mirror image, as `contains` is of `contained by`."""
        row, predicted = case.row, case.predicted
        if predicted["relation"] == row["relation"]:
            return not case.outcome.get("relation")
        if self.kb is None or case.outcome.get("answer") or not predicted.get("answer_ids"):
            return False
        mirrored = self.kb.follow(predicted["subject_id"], row["relation"], not row.get("inverse"))
        return {value.id for value in mirrored} == set(predicted["answer_ids"])

    def _kinds(self) -> list[Kind]:
        measures = {measure for case in self.cases for measure in case.outcome}
        subjects = None if "subject" in measures else "every question comes with its subject"
        pools = None if "subject_candidates" in self.cases[0].row or self.proposer else "the candidates are not known"
        ids = None if "id" in measures else "it needs a KB, and questions with a subject_id"
        answers = None if "answer" in measures else "it needs a KB, and questions with a subject_id or an answer_id"
        directed = any(case.predicted.keys() & {"inverse", "answer_ids"} for case in self.cases)
        directions = None if directed else "it needs a KB, and questions with their subjects"
        patterns = None if self._labels else "it needs a training split with the subjects' names"
        refusals = None if "status" in self.cases[0].predicted else "a question with candidates is always answered"
        refused = Kind("Refused", lambda case: not case.answered, refusals)
        kinds = [
            Kind(
                "Subject not among the candidates",
                lambda case: not (case.linked or self._candidates(case.row)["right_subjects"]),
                subjects or pools,
            ),
            refused,
            Kind("Wrong subject", lambda case: not case.linked, subjects),
            Kind("Right name but wrong entity", lambda case: case.outcome.get("joint"), subjects or ids),
            Kind("Relation not among the candidates", self._lacks_relation, pools),
            Kind("Wrong direction", self._is_backwards, directions),
            Kind("Wrong relation with the same answer", lambda case: case.outcome.get("answer"), answers),
            Kind("Pattern with several labels in training", lambda case: self.training_labels(case.row), patterns),
            Kind("Wrong relation", lambda case: True),
        ]
        if self.by_answers:
            unlabelled = "the questions are labelled with answers only"
            kinds = [kind._replace(lacks=unlabelled) for kind in kinds if kind is not refused]
        return [*_BY_ANSWERS, *kinds] if any(case.by_answers for case in self.cases) else kinds

"""`mlta evaluate`: predictions for labelled questions, and whether each is right."""

from dataclasses import dataclass

from mlta.answering import Answerer
from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.text import folded, locate
from mlta.results import Result
from mlta.scoring import Scorer
from mlta.training.metrics import Accuracy, accuracies
from mlta.training.question_files import Row


@dataclass(frozen=True)
class Evaluation:
    """Each accuracy with its denominator, and one prediction for each question, in order."""

    accuracies: dict[str, Accuracy]
    predictions: list[Row]


def evaluate(
    scorer: Scorer,
    rows: list[Row],
    kb: KnowledgeBase | None = None,
    min_confidence: float | None = None,
    beam_size: int | None = None,
    rule: str | None = None,
) -> Evaluation:
    """Questions that bring their candidates are scored on those. The others are answered from the KB.

    Questions labelled with `answers` are answered as a user's are. The others always take the best stored reading,
    unless `min_confidence` is given.
    """
    if len({(row.get("answers") is None, "subject_candidates" in row) for row in rows}) > 1:
        raise InputError("Either all questions or none must have 'answers', and likewise 'subject_candidates'.")
    if "subject_candidates" in rows[0] and rows[0].get("answers") is None:
        predictions = _from_candidates(scorer, rows, kb, beam_size)
    elif kb is None:
        raise InputError("These questions come without candidates, so they need a knowledge base. Add --kb.")
    else:
        if min_confidence is None and rows[0].get("answers") is None:
            min_confidence = 0
        results = Answerer(scorer, kb, rule)([row["question"] for row in rows], min_confidence, beam_size)
        predictions = list(map(_from_result, results))
    return Evaluation(accuracies(judge(*pair, kb) for pair in zip(rows, predictions, strict=True)), predictions)


def _from_result(result: Result) -> Row:
    return {name: value for name, value in result.items() if name != "alternatives"}


def _from_candidates(scorer: Scorer, rows: list[Row], kb: KnowledgeBase | None, beam_size: int | None) -> list[Row]:
    """A pool that all subjects share is scored apart from the linker: neither sees the other's choice."""
    per_subject = rows[0].get("reading_subjects") is not None
    inputs = rows if per_subject else [_with_shared_pool(row, scorer.processor.masks_mentions) for row in rows]
    beam_size = (beam_size or scorer.model.config.beam_size) if per_subject else None
    predictions = []
    for row, scores in zip(inputs, scorer(inputs, beam_size), strict=True):
        names, pool = row["subject_candidates"], row["relation_candidates"]
        subject = names[scores.subjects.argmax()] if names else None
        relation = None
        if pool:
            best = int(scores.readings[1:].argmax())
            relation = pool[best % len(pool)]
            subject = names[row["reading_subjects"][best]] if per_subject else subject
        prediction = {"question": row["question"], "subject": subject, "relation": relation}
        predictions.append(prediction if kb is None else prediction | _look_up(kb, subject, relation))
    return predictions


def _with_shared_pool(row: Row, masks_mentions: bool) -> Row:
    # Sorted, so that a tie is not broken by the file's order.
    names, pool = sorted(row["subject_candidates"] or ()), sorted(row.get("relation_candidates") or ())
    return {
        "question": row["question"],
        "subject_candidates": names,
        "subject_spans": [locate(row["question"], name) for name in names],
        "relation_candidates": pool,
        # Unless the mention is masked, a relation scores alike with every subject, so one subject is enough.
        "reading_subjects": None if masks_mentions else [0] * len(pool),
    }


def _look_up(kb: KnowledgeBase, name: str | None, relation: str | None) -> Row:
    """The best connected entity with this name and relation, and its values."""
    edge = kb.edge(relation or "")
    if edge is None or not len(holders := kb.holders(kb.index.named(name or ""), edge)):
        return {"subject_id": None, "answer_ids": []}
    node = int(holders[0])
    return {"subject_id": kb.ids[node], "answer_ids": [value.id for value in kb.values(node, edge)]}


def has_answer(row: Row, answer_ids: list[str]) -> bool:
    """Whether the ids are exactly the labelled set or, where one answer is labelled, hold it."""
    return set(row["answer_ids"]) == set(answer_ids) if row.get("answer_ids") else row["answer_id"] in answer_ids


def judge(row: Row, predicted: Row, kb: KnowledgeBase | None = None) -> dict[str, bool]:
    """Whether a prediction is right, by each measure that applies to its question."""
    if row.get("answers") is not None:
        answered = predicted["status"] == "answered"
        right = answered and set(predicted["answers"]) == set(row["answers"])
        outcome = {"answerable": right} if row["answers"] else {"refused": not answered}
        return outcome | ({"precision": right} if answered else {})

    given = predicted.get("status", "answered") == "answered"
    same_id = row.get("subject_id") is not None and predicted.get("subject_id") == row["subject_id"]
    if "subject_candidates" in row and row.get("right_subjects") is not None:
        subject = predicted["subject"] in [row["subject_candidates"][index] for index in row["right_subjects"]]
    elif "subject_candidates" in row:
        subject = predicted["subject"] is not None and predicted["subject"] == row.get("subject")
    else:
        name = row.get("subject") or (kb.name(row.get("subject_id") or "") if kb else None)
        subject = given and (same_id or (name is not None and folded(name) == folded(predicted["subject"])))
    relation = given and (predicted["relation"], predicted.get("inverse", False)) == (
        row["relation"],
        bool(row.get("inverse")),
    )
    outcome = {"subject": subject, "relation": relation, "joint": subject and relation}
    if "subject_candidates" in row and row.get("relation_candidates") is None:
        del outcome["relation"]  # No pool is known. The question still counts, as wrong, in "joint".
    if kb is not None:
        if row.get("subject_id"):
            outcome["id"] = same_id and relation
        if row.get("answer_ids") or row.get("answer_id"):
            outcome["answer"] = has_answer(row, predicted["answer_ids"])
        elif row.get("subject_id"):
            stored = {value.id for value in kb.follow(row["subject_id"], row["relation"], bool(row.get("inverse")))}
            outcome["answer"] = bool(stored) and stored == set(predicted["answer_ids"])
    return outcome

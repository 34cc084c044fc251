"""Whether a prediction is right."""

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.text import folded, key_of
from mlta.training.relation_detection import is_relation_row
from mlta.user_tables import Row, answer_parts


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
    if is_relation_row(row):
        return {"relation": predicted["relation"] in row["relations"]}
    if not row.get("relation"):
        if row.get("answer") is None:
            return {"answer": has_answer(row, predicted["answer_ids"])}
        found = [key_of(folded(text)) for text in (*predicted["answers"], *predicted["answer_ids"])]
        readings = row["answer"], answer_parts(row["answer"])
        return {"answer": any(all(key_of(folded(own)) in found for own in wanted) for wanted in readings)}

    given = predicted.get("status", "answered") == "answered"
    same_id = row.get("subject_id") is not None and predicted.get("subject_id") == row["subject_id"]
    if "subject_candidates" in row and row.get("right_subjects") is not None:
        subject = predicted["subject"] in [row["subject_candidates"][index] for index in row["right_subjects"]]
    elif "subject_candidates" in row:
        subject = predicted["subject"] is not None and predicted["subject"] == row.get("subject")
    else:
        name = row.get("subject") or (kb.name(row.get("subject_id") or "") if kb else None)
        subject = given and (same_id or (name is not None and folded(name) == folded(predicted["subject"])))
    labelled = [(row["relation"], bool(row.get("inverse")))]
    if row.get("reading_inverse"):
        labelled = [(row["relation_candidates"][i], row["reading_inverse"][i]) for i in row["right_relations"]]
    relation = given and (predicted["relation"], predicted.get("inverse", False)) in labelled
    if not row.keys() & {"subject", "subject_id", "subject_candidates"}:
        return {"relation": relation}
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

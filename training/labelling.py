"""Adds the spans and labels that the processor reads to rows of candidates."""

from mlta.knowledge.text import locate
from mlta.training.question_files import Row


def label(row: Row) -> Row:
    """Mark the right candidates: the subject by its name, unless it is marked already, and the relation."""
    names, relations = row.get("subject_candidates") or [], row.get("relation_candidates") or []
    inverse = row.get("reading_inverse") or [False] * len(relations)
    wanted = (row.get("relation"), bool(row.get("inverse")))
    right_subjects = row.get("right_subjects")
    if right_subjects is None:
        right_subjects = [index for index, name in enumerate(names) if name == row.get("subject")]
    return row | {
        "subject_candidates": names,
        "relation_candidates": relations,
        "subject_spans": row.get("subject_spans") or [locate(row["question"], name) for name in names],
        "right_subjects": right_subjects,
        "right_relations": [index for index, key in enumerate(zip(relations, inverse, strict=True)) if key == wanted],
    }


def for_training(row: Row, needs_span: bool) -> Row:
    """One pool for all subjects, which is the right subject's, and the right subject among the candidates.

    A linker that reads spans would learn to spot an inserted name by its lack of one. For such a linker, a question
    that does not hold its subject's name trains the relation alone.
    """
    row = label(row)
    names, spans, right = row["subject_candidates"], row["subject_spans"], row["right_subjects"]
    pool = row["relation_candidates"]
    if row.get("reading_subjects") is not None:
        pool = [relation for relation, subject in zip(pool, row["reading_subjects"], strict=True) if subject in right]
    if not right and row.get("subject"):
        names, spans, right = [*names, row["subject"]], [*spans, locate(row["question"], row["subject"])], [len(names)]
    if not right or (needs_span and spans[right[0]][0] < 0):
        names, spans, right = [], [], [0]
    return {
        "question": row["question"],
        "relation": row["relation"],
        "subject_candidates": names,
        "subject_spans": spans,
        "right_subjects": right,
        "relation_candidates": list(dict.fromkeys(pool)),
    }

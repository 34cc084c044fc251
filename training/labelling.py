"""Adds the spans and labels that the processor reads to rows of candidates."""

import random
from collections import Counter
from collections.abc import Mapping
from typing import Any

from mlta.knowledge.name_keys import is_opaque
from mlta.knowledge.readings import Proposal
from mlta.knowledge.text import locate
from mlta.user_tables import Row


def label(row: Row) -> Row:
    """Mark the right candidates by their names, unless the row is marked already."""
    if row.get("right_relations") is not None:
        return row
    names, relations = row.get("subject_candidates") or [], row.get("relation_candidates") or []
    right = row.get("relations") or [row["relation"]]
    return row | {
        "subject_candidates": names,
        "relation_candidates": relations,
        "subject_spans": row.get("subject_spans") or [locate(row["question"], name) for name in names],
        "right_subjects": [index for index, name in enumerate(names) if name == row.get("subject")],
        "right_relations": [index for index, name in enumerate(relations) if name in right],
    }


def candidate_set(proposal: Proposal, question: Mapping[str, Any], evidence: str = "none") -> Row:
    """A labelled row from a KB's readings of a question that has `relation`, and `subject_id` or `subject`."""
    kb = proposal.kb
    if question.get("subject_id"):
        subjects = {kb.node(question["subject_id"])}
        name = question.get("subject") or kb.name(question["subject_id"])
    else:
        name = question.get("subject")
        subjects = set(kb.index.named(name or "").tolist())
    edge = kb.edge(question["relation"], bool(question.get("inverse")))
    return {
        **question,
        **proposal.row(evidence),
        "subject": None if name is None or is_opaque(name) else name,
        "right_subjects": [i for i, own in enumerate(proposal.mentions) if not subjects.isdisjoint(own.nodes.tolist())],
        "right_relations": [i for i, own in enumerate(proposal.readings.edges) if own == edge],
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
        "relation": row["relation_candidates"][marked[0]] if (marked := row["right_relations"]) else row["relation"],
        "subject_candidates": names,
        "subject_spans": spans,
        "right_subjects": right,
        "relation_candidates": list(dict.fromkeys(pool)),
        "also_right": [row["relation_candidates"][index] for index in marked[1:]],
    }


def keep_readings(row: Row, kept: list[int]) -> Row:
    """A generated row with only these readings, and only the subjects that they use."""
    subjects = {old: new for new, old in enumerate(dict.fromkeys(row["reading_subjects"][index] for index in kept))}
    per_reading = ("relation_candidates", "reading_inverse", "reading_standings", "reading_evidence")
    per_subject = ("subject_candidates", "subject_spans", "subject_matches")
    return {
        **row,
        **{name: [row[name][index] for index in kept] for name in per_reading},
        **{name: [row[name][index] for index in subjects] for name in per_subject},
        "reading_subjects": [subjects[row["reading_subjects"][index]] for index in kept],
        "right_subjects": [subjects[index] for index in row["right_subjects"] if index in subjects],
        "right_relations": [new for new, old in enumerate(kept) if old in row["right_relations"]],
    }


def thinned(row: Row, rng: random.Random, rivals: int = 4) -> Row:
    """A generated row with a few of its wrong mentions, and for each the first relations that it lacks."""
    count = len(row["subject_candidates"])
    subjects = {row["right_subjects"][0], *rng.sample(range(count), min(count, 2))}
    seen: Counter[int] = Counter()
    kept = []
    for index, (subject, standing) in enumerate(zip(row["reading_subjects"], row["reading_standings"], strict=True)):
        seen[subject] += standing > 0
        if subject in subjects and (seen[subject] <= rivals or index in row["right_relations"]):
            kept.append(index)
    return keep_readings(row, kept)

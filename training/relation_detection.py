"""The relation-detection form of Yin et al. (2016) and Yu et al. (2017): the mention is given, and is `<e>`."""

import re
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readers import read_lines
from mlta.knowledge.text import locate, split
from mlta.limits import check_question
from mlta.user_tables import Row

ENTITY = "<e>"
_RELATION_LISTS = ("relation.2M.list", "relations.txt")


def _row(question: str, relations: list[str], pool: list[str] | None) -> Row:
    return {
        "question": question,
        "subject": ENTITY,
        "subject_candidates": [ENTITY],
        "relation": relations[0],
        "relations": relations,
        "relation_candidates": pool if pool is None else sorted(set(pool)),
    }


class BenchmarkLines:
    """Reads `gold ids <tab> pool ids <tab> question`. Ids count from 1 into the relation list beside the file."""

    def __init__(self, path: Path) -> None:
        lists = [path.with_name(name) for name in _RELATION_LISTS if path.with_name(name).is_file()]
        if not lists:
            raise InputError(f"{path} needs its list of relations beside it: {' or '.join(_RELATION_LISTS)}.")
        self.names = {str(number): line.strip() for number, line in enumerate(read_lines(lists[0]), 1)}

    def __call__(self, line: str, where: str) -> Row:
        cells = line.split("\t")
        if len(cells) != 3 or not cells[0].strip():
            raise InputError(f"{where}: expected gold ids, pool ids and a question, separated by tabs.")
        try:
            gold, pool = ([self.names[id_] for id_ in cell.split() if id_ != "noNegativeAnswer"] for cell in cells[:2])
        except KeyError as error:
            raise InputError(f"{where}: the list of relations has no line {error}.") from None
        question = re.sub(r"\$ARG[12]", "", cells[2]).replace("#head_entity#", ENTITY).strip()
        return _row(check_question(question, where), gold, gold + pool if cells[1].strip() else None)


def is_relation_row(row: Row) -> bool:
    return row.get("relations") is not None


def relation_row(row: Row, kb: KnowledgeBase | None = None) -> Row:
    """A labelled question in this form. Its pool is its own or else the relations of its subject in the KB."""
    if is_relation_row(row):
        return row
    question, name, pool, right = row["question"], row.get("subject"), row.get("relation_candidates"), [row["relation"]]
    span = None
    if row.get("reading_subjects") is not None and row["right_subjects"]:
        subject, owners = row["right_subjects"][0], row["reading_subjects"]
        right = [pool[index] for index in row["right_relations"] if pool and owners[index] == subject] or right
        pool = [relation for relation, owner in zip(pool or (), owners, strict=True) if owner == subject]
        span = row["subject_spans"][subject]
    elif kb is not None:
        node = kb.node(row.get("subject_id") or "")
        edges = kb.edge_set(kb.index.named(name or "") if node is None else np.array([node]))
        pool = [kb.relation_labels[edge >> 1] for edge in edges if edge % 2 == 0] or None
        name = name or (None if node is None else kb.names[node])
        if (edge := kb.edge(row["relation"])) is not None:
            right = [kb.relation_labels[edge >> 1]]
    if row.get("inverse"):  # No pool holds a relation backwards, so the forwards one must not pass for it.
        right = [f"{relation} (inverse)" for relation in right]
    start, end = span or _mention(question, name or "")
    return _row(f"{question[:start]}{ENTITY}{question[end:]}" if start >= 0 else question, right, pool)


def _mention(question: str, name: str) -> tuple[int, int]:
    """The span of the name or else of the longest run of its words."""
    if (span := locate(question, name))[0] >= 0:
        return span
    words = split(question)
    run = SequenceMatcher(None, [word.text for word in words], [word.text for word in split(name)]).find_longest_match()
    return (words[run.a].start, words[run.a + run.size - 1].end) if run.size else span

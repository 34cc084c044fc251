"""Turns users' labelled questions into candidate sets, and says why a row cannot be used."""

import re
from dataclasses import dataclass, field

import numpy as np

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposal, Proposer, Standing
from mlta.limits import check_question
from mlta.user_tables import Row, find_edges


@dataclass
class Labelled:
    """The usable rows, and the others with their `problem`."""

    rows: list[Row] = field(default_factory=list)
    rejected: list[Row] = field(default_factory=list)


def label_questions(rows: list[Row], proposer: Proposer, evidence: str = "none") -> Labelled:
    """Each row has `question`, and `relation` with `subject` or `subject_id`, or else a list as `answer`."""
    labelled = Labelled()
    for row in rows:
        try:
            if row.get("problem"):
                raise InputError(row["problem"])
            proposal = proposer(check_question(row.get("question", "")))
            right = _right_readings(proposal, row, proposer.rule == "forgiving")
        except InputError as error:
            labelled.rejected.append(row | {"problem": str(error)})
            continue
        readings = [proposal.readings[index] for index in right]
        candidates = proposal.row(evidence)
        labelled.rows.append(
            {
                **candidates,
                "subject": candidates["subject_candidates"][readings[0].mention],
                "relation": candidates["relation_candidates"][right[0]],
                "right_subjects": sorted({reading.mention for reading in readings}),
                "right_relations": right,
            }
        )
    return labelled


def _right_readings(proposal: Proposal, row: Row, both_ways: bool) -> list[int]:
    """Every reading that fits all the row's labels."""
    kb, answers = proposal.kb, row.get("answer")
    if not row.get("relation") and answers is None:
        raise InputError("it has neither a relation nor an answer")
    if not proposal.readings:
        raise InputError("it names nothing that has facts in the KB")
    fitting = dict(enumerate(proposal.readings))
    if subject := row.get("subject_id") or row.get("subject"):
        nodes = _nodes(kb, subject)
        named = [not nodes.isdisjoint(mention.nodes.tolist()) for mention in proposal.mentions]
        if not (fitting := {index: own for index, own in fitting.items() if named[own.mention]}):
            raise InputError(f"the question does not name {subject!r}" if nodes else f"the KB has no {subject!r}")
    forwards = "" if both_ways else " (this model follows relations forwards only)"
    if row.get("relation"):
        edges = find_edges(kb, row)
        if not (fitting := {index: own for index, own in fitting.items() if own.edge in edges}):
            raise InputError(f"its subject has no fact with {row['relation']!r}{forwards}")
    stored = {index: own for index, own in fitting.items() if own.standing == Standing.STORED}
    if answers is None:  # A relation alone is followed forwards, unless only the other way is stored.
        fitting = stored or fitting
        return [index for index, own in fitting.items() if own.edge % 2 == 0] or list(fitting)
    wanted = [_nodes(kb, answer) for answer in answers]
    if len(answers) == 1 and not wanted[0]:
        wanted = [_nodes(kb, part) for part in re.split(r"\s*[;|,]\s*", answers[0])]
    sizes = {}
    for index, own in stored.items():
        values = np.concatenate([kb.targets(node, own.edge) for node in proposal.holders(own).tolist()])
        if all(np.isin(list(nodes), values).any() for nodes in wanted):
            sizes[index] = len(values)
    if not sizes:
        raise InputError(f"no fact about what it names has the answer {', '.join(answers)!r}{forwards}")
    return [index for index, size in sizes.items() if size == len(wanted)] or list(sizes)


def _nodes(kb: KnowledgeBase, text: str) -> set[int]:
    """What a name or an id stands for."""
    node = kb.node(text)
    return {*kb.index.named(text).tolist(), *(() if node is None else (node,))}

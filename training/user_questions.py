"""Turns users' labelled questions into candidate sets, and says why a row cannot be used."""

import logging
from dataclasses import dataclass, field

import numpy as np

from mlta.errors import InputError
from mlta.knowledge.readings import Proposal, Proposer, Reading, Standing
from mlta.limits import check_question
from mlta.user_tables import Row, answer_parts, find_edges, find_nodes, readings_about

_FORWARDS_ONLY = (
    "%s can be followed both ways in this KB, but this model follows relations forwards only. It may answer a "
    "backwards question with the forwards fact. To ask both ways, fine-tune `general` or a pretrained encoder."
)
_DIRECTION_OPEN = (
    "%s can be followed both ways in this KB. Rows with neither `inverse` nor `answer` are taken to ask forwards."
)


@dataclass
class Labelled:
    """The usable rows, and the others with their `problem`."""

    rows: list[Row] = field(default_factory=list)
    rejected: list[Row] = field(default_factory=list)


def label_questions(rows: list[Row], proposer: Proposer, evidence: str = "none") -> Labelled:
    """Each row has `question`, and `relation` with `subject` or `subject_id`, or else a list as `answer`."""
    labelled, two_way, both_ways = Labelled(), set(), proposer.rule == "forgiving"
    for row in rows:
        try:
            if row.get("problem"):
                raise InputError(row["problem"])
            proposal = proposer(check_question(row.get("question", "")))
            right = _right_readings(proposal, row, both_ways)
        except InputError as error:
            labelled.rejected.append(row | {"problem": str(error).removesuffix(".")})
            continue
        readings = [proposal.readings[index] for index in right]
        candidates = proposal.row(evidence)
        if not (both_ways and row.keys() & {"inverse", "answer"}) and _leads_both_ways(proposal, readings[0]):
            two_way.add(candidates["relation_candidates"][right[0]])
        labelled.rows.append(
            {
                **candidates,
                "subject": candidates["subject_candidates"][readings[0].mention],
                "relation": candidates["relation_candidates"][right[0]],
                "right_subjects": sorted({reading.mention for reading in readings}),
                "right_relations": right,
            }
        )
    if not labelled.rows:
        first = labelled.rejected[0]
        raise InputError(f"None of the {len(rows):,} questions can be used. {first['where']}: {first['problem']}.")
    if names := ", ".join(map(repr, sorted(two_way)[:5])):
        logging.getLogger("mlta").warning(_DIRECTION_OPEN if both_ways else _FORWARDS_ONLY, names)
    return labelled


def _leads_both_ways(proposal: Proposal, reading: Reading) -> bool:
    """Whether the subject is a value of its own relation too, as a manager is of "reports to"."""
    return any(len(proposal.kb.targets(node, reading.edge ^ 1)) for node in proposal.holders(reading)[:20].tolist())


def _right_readings(proposal: Proposal, row: Row, both_ways: bool) -> list[int]:
    """Every reading that fits all the row's labels."""
    kb = proposal.kb
    answers = row.get("answer") or (None if row.get("relation") else row.get("answer_id"))
    if not row.get("relation") and answers is None:
        raise InputError("it has neither a relation nor an answer")
    if not proposal.readings:
        raise InputError("it names nothing that has facts in the KB")
    fitting = readings_about(proposal, row)
    forwards = "" if both_ways else " (this model follows relations forwards only)"
    if row.get("relation"):
        edges = find_edges(kb, row)
        if not (fitting := {index: own for index, own in fitting.items() if own.edge in edges}):
            raise InputError(f"its subject has no fact with {row['relation']!r}{forwards}")
    stored = {index: own for index, own in fitting.items() if own.standing == Standing.STORED}
    if answers is None:  # A relation alone is followed forwards, unless only the other way is stored.
        fitting = stored or fitting
        return [index for index, own in fitting.items() if own.edge % 2 == 0] or list(fitting)
    wanted = [find_nodes(kb, answer) for answer in answers]
    if len(answers) == 1 and not wanted[0]:
        wanted = [find_nodes(kb, part) for part in answer_parts(answers)]
    sizes = {}
    for index, own in stored.items():
        values = np.concatenate([kb.targets(node, own.edge) for node in proposal.holders(own).tolist()])
        if all(np.isin(list(nodes), values).any() for nodes in wanted):
            sizes[index] = len(values)
    if not sizes:
        raise InputError(f"no fact about what it names has the answer {', '.join(answers)!r}, so spelled{forwards}")
    return [index for index, size in sizes.items() if size == len(wanted)] or list(sizes)

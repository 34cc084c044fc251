"""Turns scored readings into a status and an answer."""

from collections.abc import Callable
from itertools import islice
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.arrays import Ints
from mlta.knowledge.conditions import unmet_condition
from mlta.knowledge.mentions import is_subject
from mlta.knowledge.readings import Proposal, Reading, Standing
from mlta.knowledge.value_kinds import kind_of

Status = Literal["answered", "ambiguous", "unknown_entity", "no_such_fact", "unsure"]
Objection = Callable[[Proposal, Reading, int], str | None]
"""Says why the fact of the best reading, held by this node, must not be given."""
MAX_NAMESAKES = 20
MAX_PREVIEW = 100
"""The most values that an alternative shows. An answer has them all."""
_MAX_ALTERNATIVES = 3
_WORTH_LISTING = 0.01


class Fact(TypedDict):
    """One reading, with what the KB stores for it."""

    answers: list[str]
    answer_ids: list[str]
    subject: str | None
    subject_id: str | None
    mention: str | None
    relation: str | None
    inverse: bool
    confidence: float
    sources: list[str]


class Alternative(Fact):
    details: dict[str, list[str]]
    """Facts that tell this subject from others of the same name."""


class Result(Fact):
    question: str
    status: Status
    reason: str | None
    alternatives: list[Alternative]


def beyond_the_fact(proposal: Proposal, reading: Reading, node: int) -> str | None:
    condition = unmet_condition(proposal, reading, node)
    return condition and f"one fact does not answer this: {condition}"


def decide(
    proposal: Proposal, logits: NDArray[Any] | None, min_confidence: float, objection: Objection = beyond_the_fact
) -> Result:
    """The result for one question. `logits` has "none of these" first, then one score for each reading."""
    readings = proposal.readings
    if logits is None:
        return _result(proposal, "unknown_entity", "the KB has nothing by a name in the question", _NOTHING, [])
    shares = np.exp(logits - logits.max())
    shares /= shares.sum()
    none, shares = shares[0], shares[1:]
    order = (-logits[1:]).argsort(kind="stable").tolist()
    top = readings[order[0]]
    stored = list(
        islice((index for index in order if readings.standings[index] == Standing.STORED), 1 + _MAX_ALTERNATIVES)
    )

    def no_such_fact(reason: str, alternatives: list[Alternative]) -> Result:
        absent = _fact(proposal, top, proposal.mentions[top.mention].nodes[:1], shares[order[0]])
        return _result(proposal, "no_such_fact", reason, absent, alternatives)

    if not stored:
        return no_such_fact("the KB has no facts about it", [])

    listed = [stored[0], *(index for index in stored[1:] if shares[index] >= _WORTH_LISTING)]
    best = readings[stored[0]]
    groups = _namesakes(proposal, best)
    fact = _fact(proposal, best, groups[0], shares[stored[0]])
    others: list[Alternative] = []
    for index in listed[1:]:
        other = _fact(proposal, readings[index], _namesakes(proposal, readings[index])[0], shares[index])
        if _same_answer(other, fact):
            fact["confidence"] = _rounded(min(1.0, fact["confidence"] + other["confidence"]))
        else:
            others.append({**other, "details": {}})
    tied = _tell_apart(proposal, best, groups, fact["confidence"]) if len(groups) > 1 else []

    def answered(confidence: float, alternatives: list[Alternative]) -> Result:
        whole = fact if len(fact["answers"]) < MAX_PREVIEW else _fact(proposal, best, groups[0], 0, None)
        return _result(proposal, "answered", None, {**whole, "confidence": confidence}, alternatives)

    if min_confidence <= 0:
        return answered((tied[0] if tied else fact)["confidence"], tied[1:] + others)
    nearest: list[Alternative] = tied or [{**fact, "details": {}}]
    if top.standing != Standing.STORED and _rounded(shares[order[0]]) > max(none, fact["confidence"]):
        worth = nearest if fact["confidence"] >= _WORTH_LISTING else []
        return no_such_fact("the KB does not have this fact", worth + others)
    if reason := objection(proposal, best, int(groups[0][0])):
        return _result(proposal, "unsure", reason, fact, nearest + others)
    if fact["confidence"] < min_confidence:
        return _result(proposal, "unsure", "no fact fits the question well enough", fact, nearest + others)
    if tied:
        fact["subject_id"] = None
        return _result(proposal, "ambiguous", "several things fit this name", fact, tied)
    return answered(fact["confidence"], others)


def _rounded(confidence: float) -> float:
    return round(float(confidence), 4)


def _same_answer(other: Fact, fact: Fact) -> bool:
    """Two relations that lead from one thing to the same values support each other, unless those are "yes"."""
    return (
        other["subject"] == fact["subject"]
        and len(fact["answers"]) < MAX_PREVIEW
        and set(other["answer_ids"]) == set(fact["answer_ids"])
        and kind_of(fact["answers"][:1]) != "yes"
    )


_NOTHING = Fact(
    answers=[],
    answer_ids=[],
    subject=None,
    subject_id=None,
    mention=None,
    relation=None,
    inverse=False,
    confidence=0.0,
    sources=[],
)


def _result(
    proposal: Proposal, status: Status, reason: str | None, fact: Fact, alternatives: list[Alternative]
) -> Result:
    result: Result = {
        "question": proposal.question,
        "status": status,
        **fact,
        "reason": reason,
        "alternatives": alternatives,
    }
    if status != "answered":
        result["answers"], result["answer_ids"], result["sources"] = [], [], []
    return result


def _fact(proposal: Proposal, reading: Reading, nodes: Ints, confidence: float, most: int | None = MAX_PREVIEW) -> Fact:
    kb, first = proposal.kb, int(nodes[0])
    targets = [target for node in nodes.tolist() for target in kb.targets(node, reading.edge)[:most].tolist()]
    sources = [source for node in nodes.tolist() for source in kb.sources(node, reading.edge, most)]
    places = dict(zip(kb.ids.take(targets), range(len(targets)), strict=True))  # Each id counts once.
    return Fact(
        answers=kb.names.take(map(targets.__getitem__, places.values())),
        answer_ids=list(places),
        subject=kb.names[first],
        subject_id=kb.ids[first],
        mention=proposal.typed(proposal.mentions[reading.mention]),
        relation=kb.relations[reading.edge >> 1],
        inverse=bool(reading.edge & 1),
        confidence=_rounded(confidence),
        sources=list(dict.fromkeys(map(sources.__getitem__, places.values()))),
    )


def _namesakes(proposal: Proposal, reading: Reading) -> list[Ints]:
    """The holders of a reading: one group if it does not matter which is meant, else each on its own."""
    kb, holders = proposal.kb, proposal.holders(reading)
    if len(holders) == 1:
        return [holders]
    # "Sales" and "sales" in one column are one value, also where one of them is a row's name.
    spelled = set(kb.names.take(holders[: MAX_NAMESAKES + 1].tolist()))
    names = {" ".join(name.casefold().split()) for name in spelled}
    one_name = len(names) == 1 and len(spelled) == len(holders)
    if one_name and sum(is_subject(kb, node) for node in holders[:, None]) <= 1:
        return [holders]
    first = set(kb.targets(int(holders[0]), reading.edge).tolist())
    if all(set(kb.targets(node, reading.edge).tolist()) == first for node in holders[1:].tolist()):
        return [holders[:1]]
    return [holders[index : index + 1] for index in range(min(len(holders), MAX_NAMESAKES))]


def _tell_apart(proposal: Proposal, reading: Reading, groups: list[Ints], confidence: float) -> list[Alternative]:
    kb = proposal.kb
    known = [_known(kb, int(nodes[0]), reading.edge) for nodes in groups]
    alternatives: list[Alternative] = []
    for nodes, own in zip(groups, known, strict=True):
        differing = [
            (name, values) for name, values in own.items() if any(other.get(name) != values for other in known)
        ]
        fact = _fact(proposal, reading, nodes, confidence / len(groups))
        alternatives.append({**fact, "details": dict(differing[:3])})
    return alternatives


def _known(kb: KnowledgeBase, node: int, asked: int) -> dict[str, list[str]]:
    edges = [edge for edge in kb.edges_of(node) if edge % 2 == 0 and edge != asked]
    return {kb.relation_labels[edge >> 1]: kb.names.take(kb.targets(node, edge)[:3].tolist()) for edge in edges[:20]}

"""Finds what a question asks for beyond one fact, which an answer with that fact would silently ignore.

The model learns to refuse such questions too. These checks catch the cases that leave no doubt.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mlta.knowledge.arrays import Ints
from mlta.knowledge.everyday import is_everyday, stem
from mlta.knowledge.knowledge_base import KnowledgeBase
from mlta.knowledge.mentions import Match, Mention
from mlta.knowledge.question_forms import beyond_one_fact
from mlta.knowledge.readings import Proposal, Reading
from mlta.knowledge.text import FUNCTION_WORDS, folded, has_digit, is_title_case, label_words, split

_BROAD = 0.1
"""A KB in which this share of the everyday words are names is a graph about everything."""
_PLACING = frozenset({"in", "at", "for", "from", "during", "before", "after", "with", "near", "and"})
_DATING = re.compile(r"\b(in|before|after|since|during|until|on) $", re.IGNORECASE)
_JOINING = re.compile(r"\W*(,|&|\b(and|or)\b)\W*", re.IGNORECASE)
_NAME_START = re.compile("(north|south|east|west)(ern)?|new|upper|lower|little|saint|st")
_NAME_END = re.compile("i{2,3}|iv|vi{1,3}|ix|jr|junior|sr")


def unmet_condition(proposal: Proposal, reading: Reading, node: int) -> str | None:
    """Why the fact of this reading and node does not answer the question, or None if nothing says so."""
    kb, mention = proposal.kb, proposal.mentions[reading.mention]
    answers = kb.targets(node, reading.edge)
    label = label_words(kb.relation_labels[reading.edge >> 1])
    others = [other for other in proposal.mentions if not other.overlaps(mention)]
    for other in others:
        if _JOINING.fullmatch(mention.gap(other, proposal.question)) and reading.edge in kb.edge_set(other.nodes):
            return f"it also asks about {proposal.typed(other)!r}"
    applied = [mention, *_harmless(proposal, others, reading.edge, node, answers)]
    rest = list(proposal.question)
    for own in applied:
        rest[own.start : own.end] = "x".ljust(own.end - own.start)
    text, names = "".join(rest), kb.names.take(answers[:20].tolist())
    if form := beyond_one_fact(" ".join(words := folded(text)), label, names, bool(reading.edge & 1)):
        return form
    if step := _first_step(kb, words, reading.edge, node, label):
        return f"it goes through {step!r} to a second fact"
    stray = _other_value(proposal, applied, node, answers, label) or _stray_name(proposal, text, mention, label)
    return stray and f"{stray!r} is a condition that was not applied"


def _harmless(proposal: Proposal, others: list[Mention], edge: int, node: int, answers: Ints) -> list[Mention]:
    """The other names that are true of the subject or of every answer, or are offered as a choice of answers."""
    kb, question = proposal.kb, proposal.question
    choice = " or " in question.lower() and any(np.isin(other.nodes, answers).any() for other in others)
    return [
        other
        for other in others
        # A year that is true of the subject in some way does not date the fact asked for.
        if not (has_digit(proposal.typed(other)) and _DATING.search(question[: other.start]))
        and (
            (choice and edge ^ 1 in kb.edge_set(other.nodes))
            or len(kb.linked(np.array([node]), other.nodes))
            or len(kb.linked(answers, other.nodes)) == len(answers)
        )
    ]


def _other_value(
    proposal: Proposal, applied: list[Mention], node: int, answers: Ints, label: Sequence[str]
) -> str | None:
    """A second name that is a value of the kind that the subject or the answers have, but is not theirs."""
    kb = proposal.kb
    for other in proposal.mentions:
        if other.match != Match.WHOLE or any(map(other.overlaps, applied)):
            continue
        words = folded(proposal.typed(other))
        if kb.index.schema_words.issuperset(words) or set(words) & set(label):
            continue
        if _is_everyday_word(proposal, other, answers):
            continue
        if {edge ^ 1 for edge in kb.edge_set(other.nodes)} & kb.edge_set(np.append(answers[:100], node)):
            return proposal.typed(other)
    return None


def _is_everyday_word(proposal: Proposal, mention: Mention, answers: Ints) -> bool:
    """Whether this is a word such as "born", and only by chance a name.

    In a graph about everything, "music" and "city" are values too. They count only if they pick among the answers.
    """
    kb, typed, before = proposal.kb, proposal.typed(mention), folded(proposal.question[: mention.start])[-1:]
    if not (typed.islower() and _PLACING.isdisjoint(before)):
        return False
    if kb.index.everyday_share > _BROAD:
        return not len(kb.linked(answers[:100], mention.nodes))
    return kb.names[int(mention.nodes[0])].istitle() and is_everyday(typed)


def _first_step(kb: KnowledgeBase, words: list[str], edge: int, node: int, label: Sequence[str]) -> str | None:
    """Another relation of the subject that the question spells out, and whose value has the fact asked for."""
    said = set(map(stem, words)) - set(map(stem, label))
    for other in kb.edges_of(node):
        name: str = kb.relation_labels[other >> 1]
        spelt_out = other % 2 == 0 and (stems := _stems(name)) and stems <= said
        if spelt_out and edge in kb.edge_set(kb.targets(node, other)[:100]):
            return name
    return None


@lru_cache(maxsize=1 << 16)
def _stems(label: str) -> frozenset[str]:
    return frozenset(stem(word) for word in label_words(label) if word not in FUNCTION_WORDS)


def _stray_name(proposal: Proposal, text: str, mention: Mention, label: Sequence[str]) -> str | None:
    """A number, a code or a capitalised name that is neither part of the subject nor true of it."""
    words, schema = split(text), proposal.kb.index.schema_words
    capitals_count = not is_title_case(proposal.question)
    for before, word in zip([None, *words], words, strict=False):
        typed = text[word.start : word.end]
        if word.text in FUNCTION_WORDS or set(label_words(word.text)).issubset(label):
            continue
        leads, follows = word.end + 1 == mention.start, 0 < word.start - mention.end <= 2
        if has_digit(word.text) and (word.text[0].isdigit() or not schema.issuperset(label_words(word.text))):
            return typed
        if word.text in schema:
            continue
        if (leads and _NAME_START.fullmatch(word.text)) or (follows and _NAME_END.fullmatch(word.text)):
            return typed
        if before and capitals_count and typed.istitle() and not any(own[:4] == word.text[:4] for own in label):
            lengthens = leads or (follows and (" " not in proposal.typed(mention) or text[mention.end] == ","))
            if lengthens or before.text in _PLACING:
                return typed
    return None

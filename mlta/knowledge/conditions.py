"""Finds what a question asks for beyond one fact, which an answer with that fact would silently ignore.

The model learns to refuse such questions too. These checks catch the English forms that leave no doubt.
"""

import re

import numpy as np

from mlta.knowledge.arrays import Ints
from mlta.knowledge.mentions import Match, Mention
from mlta.knowledge.name_index import label_words
from mlta.knowledge.readings import Proposal, Reading
from mlta.knowledge.text import FUNCTION_WORDS, folded, has_digit, split
from mlta.knowledge.value_kinds import kind_of

_NEGATION = re.compile(
    r"\b(not|never|without|except|excluding|besides|other than|apart from|no longer|cannot"
    r"|(is|are|was|were|do|does|did|has|have|had|wo|ca|could|would|should)n ?t)\b"
)
_SOFT_NEGATION = re.compile(
    r"\b(i|we) (do not|don ?t|can ?t|cannot|can not) (know|remember|recall|find)\b|\bnot sure\b"
)
_YES_OR_NO = re.compile(
    r"(is|are|was|were|does|did|do|has|have|had|can|could|will|would|should) "
    r"(?!(you|u|i|there|any\w*|some\w*)\b|we (have|know|stock|got)\b)"
)
_OPEN = re.compile(r"\b(who|whom|whose|what|which|when|where|how|or|any\w*)\b")
_COUNT = re.compile(r"\bhow many\b|^(count|total)\b|^(what (is|s) )?(the )?(total )?number of\b")
_COMPARISON = re.compile(r"\b(than|compared?|versus|vs|difference between)\b")
_SELECTION = re.compile(
    r"\b(most|least|fewest|best|worst|average|total|sum|(?!interest|request|harvest|forest|contest|manifest|suggest)\w{3,}est)\b"
)
_OTHER_TIME = re.compile(
    r"\b((last|next|previous) (year|month|week|season|summer|winter|spring|autumn|quarter)|ago|yesterday|tomorrow"
    r"|used to|previously|formerly|originally|former|previous)\b"
)
_PLACING = frozenset({"in", "at", "for", "from", "during", "before", "after", "with", "near", "and"})


def unmet_condition(proposal: Proposal, reading: Reading, node: int) -> str | None:
    """Why the fact of this reading and node does not answer the question, or None if nothing says so."""
    kb, mention = proposal.kb, proposal.mentions[reading.mention]
    answers = kb.targets(node, reading.edge)
    label = label_words(kb.relation_labels[reading.edge >> 1])
    applied = [
        mention,
        *(other for other in proposal.mentions if _changes_nothing(proposal, other, reading, node, answers)),
    ]
    rest = list(proposal.question)
    for own in applied:
        rest[own.start : own.end] = "x".ljust(own.end - own.start)
    text = "".join(rest)
    return (
        _beyond_one_fact(" ".join(folded(text)), label, [kb.names[value] for value in answers[:20].tolist()], reading)
        or _other_mention(proposal, applied, node, answers, label)
        or _stray_name(proposal, text, mention, label)
    )


def _changes_nothing(proposal: Proposal, other: Mention, reading: Reading, node: int, answers: Ints) -> bool:
    """Whether another name in the question is true of the subject or of every answer, or is offered as a choice."""
    kb = proposal.kb
    if other.overlaps(proposal.mentions[reading.mention]):
        return False
    if " or " in proposal.question.lower() and reading.edge ^ 1 in kb.edges(other.nodes)[0]:
        return True
    return len(kb.linked(np.array([node]), other.nodes)) > 0 or len(kb.linked(answers, other.nodes)) == len(answers)


def _beyond_one_fact(text: str, label: list[str], answers: list[str], reading: Reading) -> str | None:
    def asks(pattern: re.Pattern[str], within: str = text) -> bool:
        return any(not set(found[0].split()) & set(label) for found in pattern.finditer(within))

    inverse = reading.edge & 1
    if asks(_NEGATION, _SOFT_NEGATION.sub("", text)):
        return "it is negated"
    if _YES_OR_NO.match(text) and not _OPEN.search(text) and kind_of(answers) != "yes":
        return "it asks for yes or no"
    if _COUNT.search(text) and (inverse or not all(map(has_digit, answers))):
        return "it asks for a count"
    if asks(_COMPARISON) or ((inverse or len(answers) > 1) and asks(_SELECTION)):
        return "it asks for a comparison"
    if asks(_OTHER_TIME) and not {"prev", "previous", "former", "last", "next", "old", "prior", "original"} & set(
        label
    ):
        return "it asks about another time"
    return None


def _other_mention(
    proposal: Proposal, applied: list[Mention], node: int, answers: Ints, label: list[str]
) -> str | None:
    """A second name that is a value of the kind that the subject or the answers have, but is not theirs."""
    kb = proposal.kb
    edges = kb.edges(np.append(answers[:100], node))[0]
    for other in proposal.mentions:
        words = folded(proposal.typed(other))
        if other.match != Match.WHOLE or any(other.overlaps(own) for own in applied):
            continue
        if kb.index.schema_words.issuperset(words) or set(words) & set(label):
            continue
        if np.isin(kb.edges(other.nodes)[0] ^ 1, edges).any():
            return f"{proposal.typed(other)!r} is a condition that was not applied"
    return None


def _stray_name(proposal: Proposal, text: str, mention: Mention, label: list[str]) -> str | None:
    """A number, a code or a capitalised name that is neither part of the subject nor true of it."""
    words = split(text)
    in_title_case = all(text[word.start].isupper() for word in words if len(word.text) > 3) and any(
        text[word.start].isupper() for word in words[1:] if word.text in FUNCTION_WORDS
    )
    for before, word in zip([None, *words], words, strict=False):
        typed = text[word.start : word.end]
        if word.text in label or word.text in FUNCTION_WORDS:
            continue
        stray = word.text[0].isdigit() or (has_digit(word.text) and word.text not in proposal.kb.index.schema_words)
        if before and typed.istitle() and not in_title_case and word.text not in proposal.kb.index.schema_words:
            beside = 0 < word.start - mention.end <= 2 or word.end + 1 == mention.start
            stray = stray or beside or before.text in _PLACING
        if stray:
            return f"{typed!r} is a condition that was not applied"
    return None

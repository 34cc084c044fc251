"""Finds the things that a question may name."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

import numpy as np

from mlta.knowledge.arrays import Ints
from mlta.knowledge.everyday import is_everyday
from mlta.knowledge.knowledge_base import KnowledgeBase
from mlta.knowledge.name_keys import PART, can_be_misspelt
from mlta.knowledge.neighbours import still_meant
from mlta.knowledge.text import FUNCTION_WORDS, Word, folded, has_digit, is_unspaced, join, split

IsWord = Callable[[str], bool]
"""Tells an ordinary word, such as "Slovenia", from a slip of the hand."""

_MAX_PART_HOLDERS = 200
_MAX_MENDED = 11
_CODE = re.compile(r"\w+(?:(?:[-_./:@]|(?<=\d),(?=\d))\w+)+")
_QUALIFIER_LINKS = frozenset({"in", "from", "of", "at", "by", "on", "the", "one", "with"})
_DESCRIBING_LINKS = frozenset({"s", "in", "from", "of", "at", "by", "the"})


class Match(IntEnum):
    WHOLE = 0
    PART = 1
    """A part of a name, or a whole name inside a longer one."""
    MISSPELT = 2


@dataclass(frozen=True, eq=False)
class Mention:
    """A span of the question, and the nodes that it may mean."""

    start: int
    end: int
    match: Match
    nodes: Ints

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end

    def gap(self, other: "Mention", question: str) -> str:
        """The text between two mentions."""
        return question[min(self.end, other.end) : max(self.start, other.start)]

    def is_inside(self, other: "Mention") -> bool:
        return (
            other.start <= self.start and self.end <= other.end and other.end - other.start > self.end - self.start + 1
        )


def find_mentions(kb: KnowledgeBase, question: str, is_word: IsWord | None = None) -> list[Mention]:
    """Names and aliases on word boundaries, the surest first. Given `is_word`, also their parts and misspellings."""
    words = split(question)
    spans = list(_spans(kb, question, words, is_word))
    keys = [span[-1] for span in spans]
    found: dict[tuple[int, int], list[Mention]] = {}
    weak = []
    for index, nodes, sides in kb.index.look_up(keys + [PART + key for key in keys] if is_word else keys):
        first, last, end, match, _ = spans[index % len(spans)]
        own = words[first : last + 1]
        if index >= len(spans) and is_word:
            if len(nodes) > _MAX_PART_HOLDERS or (first == last and own[0].text in kb.index.schema_words):
                continue
            nodes = still_meant(kb, question, words, range(first, last + 1), nodes, sides)
            match = max(match, Match.PART)
        if end < own[-1].end and is_word and is_word(own[-1].text) and is_subject(kb, nodes):
            continue  # "Dogs" are the kind "dog", but Aliens is not Alien.
        mention = Mention(own[0].start, end, match, nodes)
        if all(word.text in FUNCTION_WORDS for word in own) and question[max(1, mention.start) : end].islower():
            weak += [mention] if match == Match.WHOLE else []
        elif len(nodes) and (mention.start or end > 1 or own[0].text not in FUNCTION_WORDS):
            found.setdefault((first, last), []).append(mention)
    mentions = [_merge(kb, rivals) for rivals in found.values()] or weak
    if is_word:
        mentions = _qualify(kb, question, _unnest(mentions))
    return sorted(mentions, key=lambda mention: (mention.match, mention.start - mention.end, mention.start))


def _spans(
    kb: KnowledgeBase, question: str, words: list[Word], is_word: IsWord | None
) -> Iterator[tuple[int, int, int, Match, str]]:
    """Each run of words that cuts no code, in each spelling: its first and last word, its end, its match, its key."""
    ends = _may_end(question, words)
    fixes = [_fixes(kb, word.text, is_word) if is_word else [] for word in words]
    # A possessive without its apostrophe, or a plural.
    plural = [is_word and len(text) > 3 and text[-1] == "s" and text not in FUNCTION_WORDS for text, _, _ in words]
    whole, misspelt = Match.WHOLE, Match.MISSPELT
    for first in range(len(words)):
        if first and not ends[first - 1]:
            continue
        typed = ""
        mended: list[tuple[str, int]] = []  # Each with its number of slips.
        # "on call" may be stored as "oncall", so a run can be longer than the longest name.
        for last in range(first, min(len(words), first + kb.index.longest_name + 2)):
            text, _, end = words[last]
            if mended or fixes[last]:
                before = [(typed, 0), *mended]
                mended = [(join(key, text), slips) for key, slips in mended]
                mended += [(join(key, fix), slips + 1) for key, slips in before if slips < 2 for fix, _ in fixes[last]]
                del mended[_MAX_MENDED:]
            typed = join(typed, text)
            if not ends[last]:
                continue
            yield first, last, end, whole, typed
            for key, _ in mended:
                if first < last or (key, True) in fixes[last]:
                    yield first, last, end, misspelt, key
            if plural[last]:
                yield first, last, end - 1, Match.PART, typed[:-1]


def _may_end(question: str, words: list[Word]) -> list[bool]:
    """For each word, whether a name may end with it, which it may not inside a code."""
    ends = [True] * len(words)
    for code in _CODE.finditer(question) if has_digit(question) else ():
        for index, (word, after) in enumerate(pairwise(words) if has_digit(code[0]) else ()):
            if code.start() < word.end and after.start < code.end():
                ends[index] &= is_unspaced(word.text) or is_unspaced(after.text)
    return ends


def _fixes(kb: KnowledgeBase, word: str, is_word: IsWord) -> list[tuple[str, bool]]:
    """What a word may be a slip for, and whether that holds with no other word of the name to support it."""
    if word in FUNCTION_WORDS or word in kb.index.schema_words or not can_be_misspelt(word):
        return []
    fixes = kb.index.corrections(word)
    if fixes and is_word(word):  # Elizabeth may be Elisabeth, but Daniela is not Daniel.
        return [(fix, False) for fix in fixes if len(word) >= 6 and fix[-1] == word[-1]]
    return [(fix, len(fix) >= 5) for fix in fixes]


def _merge(kb: KnowledgeBase, rivals: list[Mention]) -> Mention:
    """One mention for one span: its surest matches. A plain value, such as a first name, hides no entity."""
    if len(rivals) == 1:
        return rivals[0]
    best = min(rivals, key=lambda mention: mention.match)
    kept = [mention.nodes for mention in rivals if mention.match == best.match]
    if not is_subject(kb, best.nodes):
        kept += [mention.nodes for mention in rivals if mention.match == Match.PART and is_subject(kb, mention.nodes)]
    return replace(best, nodes=np.array(sorted(set(np.concatenate(kept).tolist())), best.nodes.dtype))


def is_subject(kb: KnowledgeBase, nodes: Ints) -> bool:
    """Whether the KB has a fact about one of the nodes, and does not only point to them."""
    return any(edge % 2 == 0 for node in nodes.data for edge in kb.edges_of(node))


def _unnest(mentions: list[Mention]) -> list[Mention]:
    """Inside a longer mention, only a whole name stays, and counts as a part."""
    kept = []
    for mention in mentions:
        if not any(mention.is_inside(other) for other in mentions):
            kept.append(mention)
        elif mention.match == Match.WHOLE:
            kept.append(replace(mention, match=Match.PART))
    return kept


def _qualify(kb: KnowledgeBase, question: str, mentions: list[Mention]) -> list[Mention]:
    """Grow a name over a neighbour that says which thing is meant: "Springfield, Illinois", "Ann Reed at Acme"."""
    grown = []
    for mention in mentions:
        for other in mentions:
            if mention.overlaps(other) or (other.match != Match.WHOLE and other.start < mention.start):
                continue
            gap = mention.gap(other, question)
            links = [word for word in folded(gap) if word not in kb.index.schema_words]
            if len(links) > 3 or not ({"s"} if other.start < mention.start else _QUALIFIER_LINKS).issuperset(links):
                continue
            describes = _describes(question, other, gap)
            if len(mention.nodes) == 1 and not describes:
                continue
            nodes = kb.linked(mention.nodes, other.nodes)
            if len(nodes) and (describes or len(nodes) < len(mention.nodes)) and is_subject(kb, nodes):
                end = max(mention.end, other.end)
                closed = "(" in gap and question[end : end + 1] == ")"
                mention = Mention(min(mention.start, other.start), end + closed, mention.match, nodes)
        grown.append(mention)
    return grown


def _describes(question: str, other: Mention, gap: str) -> bool:
    """Whether a neighbour that tells nothing apart is plainly no part of what is asked, as "in 2020" would be."""
    words, typed = folded(gap), question[other.start : other.end]
    if other.match != Match.WHOLE or all(map(is_everyday, folded(typed))) or " or " in question.lower():
        return False
    return "(" in gap or (bool(words) and _DESCRIBING_LINKS.issuperset(words) and not has_digit(typed))

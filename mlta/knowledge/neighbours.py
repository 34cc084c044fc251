"""Tells from the words beside part of a name whether the question means another name."""

import re

import numpy as np

from mlta.knowledge.arrays import Ints
from mlta.knowledge.everyday import is_everyday
from mlta.knowledge.knowledge_base import KnowledgeBase
from mlta.knowledge.name_keys import LEFT, OPENERS, PART, RIGHT
from mlta.knowledge.text import FUNCTION_WORDS, Word, folded, is_title_case

_NUMBERING = re.compile(r"\w*\d\w*|[ivx]{2,}|[^\W\dai]")
_WITHIN_A_NAME = (" ", "-", ". ", " #")


def still_meant(kb: KnowledgeBase, question: str, words: list[Word], run: range, nodes: Ints, sides: Ints) -> Ints:
    """Those of the nodes whose names do not go on where the question goes on with more of another name."""
    kept = np.ones(len(nodes), bool)
    for side, left, index in ((LEFT, run[0] - 1, run[0] - 1), (RIGHT, run[-1], run[-1] + 1)):
        if not 0 <= index < len(words) or question[words[left].end : words[left + 1].start] not in _WITHIN_A_NAME:
            continue
        word = words[index]
        if question[word.start - 1 : word.start] in ("'", "’") or word.text in kb.index.schema_words:
            continue
        goes_on = sides & side > 0
        if side == LEFT and len(word.text) == 1 and (word.text not in "ai" or question[word.end] == "."):
            initials = [[own[0] for own in folded(kb.names[node])[:-1]] for node in nodes.tolist()]
            kept &= ~goes_on | [word.text in own for own in initials]
        elif word.text in FUNCTION_WORDS and not _NUMBERING.fullmatch(word.text):  # "Will Smith", "Henry I"
            if index and question[word.start].isupper() and word.text not in OPENERS and not is_title_case(question):
                kept &= ~goes_on | (word.text == "i" and side == LEFT)
        elif (
            (question[word.start : word.end].istitle() and question[words[run[0]].start].isupper())
            or _NUMBERING.fullmatch(word.text)
            or (word.text.isascii() and not is_everyday(word.text) and not word.text.endswith(("ed", "ing", "tion")))
            or (
                not (is_everyday(word.text) and len(run) > 1)
                and _names_a_peer(kb, word.text, LEFT + RIGHT - side, nodes)
            )
        ):
            kept &= ~goes_on
    meant: Ints = nodes[kept]
    return meant


def _names_a_peer(kb: KnowledgeBase, word: str, side: int, nodes: Ints) -> bool:
    """Whether the word begins or ends the name of another thing of the same kind."""
    return any(
        np.isin(kb.edges(others[:50][sides[:50] == side])[0], kb.edges(nodes)[0]).any()
        for _, others, sides in kb.index.look_up([PART + word])
    )

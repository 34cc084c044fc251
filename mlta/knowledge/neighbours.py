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
    lost: set[int] = set()
    for side, left, index in ((LEFT, run[0] - 1, run[0] - 1), (RIGHT, run[-1], run[-1] + 1)):
        if not 0 <= index < len(words) or question[words[left].end : words[left + 1].start] not in _WITHIN_A_NAME:
            continue
        word = words[index]
        if question[word.start - 1 : word.start] in ("'", "’") or word.text in kb.index.schema_words:
            continue
        going_on = [node for node, own in zip(nodes.tolist(), sides.tolist(), strict=True) if own & side]
        if not going_on:
            continue
        if side == LEFT and len(word.text) == 1 and (word.text not in "ai" or question[word.end] == "."):
            lost.update(node for node in going_on if all(own[0] != word.text for own in folded(kb.names[node])[:-1]))
        elif word.text in FUNCTION_WORDS and not _NUMBERING.fullmatch(word.text):  # "Will Smith", "Henry I"
            capital = index and question[word.start].isupper() and not (word.text == "i" and side == LEFT)
            if capital and word.text not in OPENERS and not is_title_case(question):
                lost.update(going_on)
        elif (
            (question[word.start : word.end].istitle() and question[words[run[0]].start].isupper())
            or _NUMBERING.fullmatch(word.text)
            or (word.text.isascii() and not is_everyday(word.text) and not word.text.endswith(("ed", "ing", "tion")))
            or (
                not (is_everyday(word.text) and len(run) > 1)
                and _names_a_peer(kb, word.text, LEFT + RIGHT - side, nodes)
            )
        ):
            lost.update(going_on)
    return np.array([node for node in nodes.tolist() if node not in lost], nodes.dtype) if lost else nodes


def _names_a_peer(kb: KnowledgeBase, word: str, side: int, nodes: Ints) -> bool:
    """Whether the word begins or ends the name of another thing of the same kind."""
    return any(
        kb.edge_set(others[:50][sides[:50] == side]) & kb.edge_set(nodes)
        for _, others, sides in kb.index.look_up([PART + word])
    )

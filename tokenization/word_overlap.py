"""How much of a relation's name a question spells out. Encoders miss this for abbreviations and rare words."""

import re
from functools import lru_cache
from itertools import pairwise

from .relation_text import relation_phrase

_PREPOSITIONS = frozenset(("as", "at", "by", "for", "from", "in", "into", "of", "on", "to", "under", "with"))
_SMALL = (_PREPOSITIONS - {"into", "under"}) | {"a", "an", "has", "is", "the"}
_ENDING = re.compile(r"(?<=\w{3})(ing|ers?|ors?|ed|es|e|s)$")
_WORD = re.compile(r"[^\W_]+")

Link = tuple[str, str]
"""A stem and the preposition after it, as in "depends on"."""


def _links(words: list[str]) -> list[Link]:
    return [(_ENDING.sub("", word), after) for word, after in pairwise(words) if after in _PREPOSITIONS]


@lru_cache(maxsize=1 << 16)
def _read(relation: str) -> tuple[list[str], Link | None]:
    """A relation's stems, and the link that it ends in."""
    words = _WORD.findall(relation_phrase(relation))
    stems = [_ENDING.sub("", word) for word in [word for word in words if word not in _SMALL] or words]
    return stems, next(iter(_links(words[-2:])), None)


class Wording:
    """The words of a question before and after its mention."""

    def __init__(self, head: str, tail: str) -> None:
        before, after = _WORD.findall(head.lower()), _WORD.findall(tail.lower())
        words = before + after
        # What the words could be cut down to: beginnings, consonants, initials, or two run together.
        self.forms = set(words)
        for index, word in enumerate(words):
            consonants = word[0] + re.sub("[aeiou]", "", word[1:])
            initials = "".join(own[0] for own in words[index : index + 4])
            self.forms.update(word[:end] for end in range(3, len(word)))
            self.forms.update(consonants[:end] for end in range(3, len(consonants) + 1))
            self.forms.update((initials[:3], initials, "".join(words[index : index + 2])))
        # "who reports to X" follows "reports to" backwards, and "who does X report to" forwards.
        leading = _links([word for word in before if word not in ("the", "a", "an")][-2:])
        self.inverse = dict.fromkeys(_links(after), False) | dict.fromkeys(leading, True)

    def overlap(self, relation: str, inverse: bool) -> float:
        """The share of the relation's words that are spelled out, or -1 if that is done in the other direction."""
        stems, link = _read(relation)
        if link and self.inverse.get(link, inverse) != inverse:
            return -1.0
        return 0.0 if self.forms.isdisjoint(stems) else sum(stem in self.forms for stem in stems) / len(stems)

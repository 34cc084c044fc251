"""How much of a relation's name a question spells out. Encoders miss this for abbreviations and rare words."""

import re
from functools import lru_cache

from .relation_text import relation_phrase

_SMALL = frozenset(("a", "an", "as", "at", "by", "for", "from", "has", "in", "is", "of", "on", "the", "to", "with"))
_ENDING = re.compile(r"(?<=\w{3})(ing|ers?|ors?|ed|es|e|s)$")
_WORD = re.compile(r"[^\W_]+")


def abbreviations(question: str) -> set[str]:
    """What the question's words could be cut down to: beginnings, consonants, initials, or two run together."""
    words = _WORD.findall(question.lower())
    forms = set(words)
    for index, word in enumerate(words):
        consonants = word[0] + re.sub("[aeiou]", "", word[1:])
        initials = "".join(own[0] for own in words[index : index + 4])
        forms.update(word[:end] for end in range(3, len(word)))
        forms.update(consonants[:end] for end in range(3, len(consonants) + 1))
        forms.update((initials[:3], initials, "".join(words[index : index + 2])))
    return forms


@lru_cache(maxsize=1 << 16)
def _stems(relation: str) -> tuple[str, ...]:
    words = _WORD.findall(relation_phrase(relation))
    return tuple(_ENDING.sub("", word) for word in [word for word in words if word not in _SMALL] or words)


def overlap(relation: str, forms: set[str]) -> float:
    """The share of the relation's words that are among a question's `abbreviations`."""
    stems = _stems(relation)
    return sum(stem in forms for stem in stems) / max(1, len(stems))

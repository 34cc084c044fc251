"""The keys under which a name is found."""

import re

from mlta.knowledge.text import FUNCTION_WORDS, folded, has_digit, is_unspaced, join, key_of

PART = "~"
"""Begins the key of a part of a name."""
LEFT, RIGHT = 1, 2
"""The sides on which a name goes on beyond a part."""
MAX_NAME_WORDS = 40
"""Longer texts are values that can be returned but not asked about."""
MIN_SPELLING = 4

_MAX_CHUNKS = 7
_MAX_NAME_LENGTH = 10_000
_ARTICLES = frozenset({"the", "a", "an"})
OPENERS = _ARTICLES | {"dr", "mr", "mrs", "ms", "prof"}
_OPAQUE_ID = re.compile(r"/[mg]/\w+|_:\S+")
_ROMAN = re.compile("[ivxlc]+")


def is_opaque(identifier: str) -> bool:
    """Whether an id says nothing to a reader, as with Freebase's ids and blank nodes."""
    return _OPAQUE_ID.fullmatch(identifier) is not None


def name_keys(name: str) -> tuple[dict[str, int], list[str]]:
    """Each key of a name with its `LEFT` and `RIGHT` flags, and the name's words."""
    if len(name) > _MAX_NAME_LENGTH:
        return {}, []
    chunks = [words for chunk in name.replace("_", " ").split(None, MAX_NAME_WORDS) if (words := folded(chunk))]
    words = [word for chunk in chunks for word in chunk]
    if not 0 < len(words) <= MAX_NAME_WORDS:
        return {}, []
    keys = {key_of(words): 0}
    if "&" in name:
        keys[key_of(folded(name.replace("&", " and ")))] = 0
    count = len(chunks)
    if count == 1:
        return keys, words
    pieces = words if len(words) == count else list(map(key_of, chunks))
    if pieces[0] in _ARTICLES and not FUNCTION_WORDS.issuperset(pieces):
        keys[key_of(pieces[1:])] = 0
    if count > _MAX_CHUNKS:
        return keys, words
    if name.count(",") == 1 and count <= 4 and not has_digit(name):  # "Sims, Ann" is also "Ann Sims".
        before, after = name.split(",")
        keys[key_of(folded(after) + folded(before))] = 0
    content = [index for index, piece in enumerate(pieces) if piece not in FUNCTION_WORDS]
    for first in content:
        key = ""
        for last in range(first, content[-1] + 1):
            key = join(key, pieces[last])
            if last in content and key not in keys and _tells_enough(key):
                keys[PART + key] = LEFT * (first > (pieces[0] in OPENERS)) + RIGHT * (last < count - 1)
    if count in (3, 4) and (pieces[0] + pieces[-1]).isalpha() and FUNCTION_WORDS.isdisjoint((pieces[0], pieces[-1])):
        keys.setdefault(PART + pieces[0] + pieces[-1], 0)  # Without the middle names.
    return keys, words


def _tells_enough(key: str) -> bool:
    return (len(key) >= 3 or (len(key) == 2 and is_unspaced(key))) and (key.isalpha() or any(map(str.isalpha, key)))


def can_be_misspelt(word: str) -> bool:
    """Short words, numbers, codes and Roman numerals must be exact."""
    return MIN_SPELLING <= len(word) <= 30 and word.isalpha() and not _ROMAN.fullmatch(word)


def spellings(word: str) -> set[str]:
    """The word, and the word less each letter but its first. Two words one edit apart share one of these."""
    return {word, *(word[:index] + word[index + 1 :] for index in range(1, len(word)))}

"""The keys under which a name is found."""

import re
from functools import cache
from itertools import combinations_with_replacement

from mlta.knowledge.text import FUNCTION_WORDS, folded, has_digit, is_unspaced, key_of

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
    letters = name.isascii() and name.replace(" ", "").isalpha()  # Most names, and each piece is then a word as it is.
    if letters:
        words = pieces = name.lower().split()
    else:
        chunks = [own for chunk in name.replace("_", " ").split(None, MAX_NAME_WORDS) if (own := folded(chunk))]
        words = [word for chunk in chunks for word in chunk]
        pieces = words if len(words) == len(chunks) else list(map(key_of, chunks))
    if not 0 < len(words) <= MAX_NAME_WORDS:
        return {}, []
    keys = {key_of(words): 0}
    if "&" in name:
        keys[key_of(folded(name.replace("&", " and ")))] = 0
    count = len(pieces)
    if count == 1:
        return keys, words
    if pieces[0] in _ARTICLES and not FUNCTION_WORDS.issuperset(pieces):
        keys[key_of(pieces[1:])] = 0
    if count > _MAX_CHUNKS:
        return keys, words
    if name.count(",") == 1 and count <= 4 and not has_digit(name):  # "Sims, Ann" is also "Ann Sims".
        before, after = name.split(",")
        keys[key_of(folded(after) + folded(before))] = 0
    small, opens = tuple(map(FUNCTION_WORDS.__contains__, pieces)), pieces[0] in OPENERS
    for run, sides in _parts(small, opens):
        key = "".join(pieces[run]) if letters else key_of(pieces[run])
        if key not in keys and ((letters and len(key) >= 3) or _tells_enough(key)):
            keys[PART + key] = sides
    if count in (3, 4) and not (small[0] or small[-1]) and (ends := pieces[0] + pieces[-1]).isalpha():
        keys.setdefault(PART + ends, 0)  # Without the middle names.
    return keys, words


@cache
def _parts(small: tuple[bool, ...], opens: bool) -> list[tuple[slice, int]]:
    """The runs of a name's pieces that neither begin nor end with a small word, and the sides on which it goes on."""
    content = [index for index, own in enumerate(small) if not own]
    runs = combinations_with_replacement(content, 2)
    return [(slice(first, last + 1), LEFT * (first > opens) + RIGHT * (last < len(small) - 1)) for first, last in runs]


def _tells_enough(key: str) -> bool:
    return (len(key) >= 3 or (len(key) == 2 and is_unspaced(key))) and (key.isalpha() or any(map(str.isalpha, key)))


def can_be_misspelt(word: str) -> bool:
    """Short words, numbers, codes and Roman numerals must be exact."""
    return MIN_SPELLING <= len(word) <= 30 and word.isalpha() and not _ROMAN.fullmatch(word)


def spellings(word: str) -> set[str]:
    """The word, and the word less each letter but its first. Two words one edit apart share one of these."""
    return {word, *[word[:index] + word[index + 1 :] for index in range(1, len(word))]}

"""How names and questions are cut into words and compared."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
import regex
import xxhash
from numpy.typing import NDArray

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Hangul}"
_SIGN = r"(?:(?<![^\s(])-(?=\d))?"
_TAIL = r"(?:[+#]+(?!\w))?"
# A character of a script without spaces is a word of its own. The signs of -5, C++ and C# belong to their words.
_WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|{_SIGN}[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+{_TAIL}", regex.V1)
_ASCII_WORD = re.compile(rf"{_SIGN}[A-Za-z0-9]+{_TAIL}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_BEFORE_NUMBER = re.compile(r"(?<=[A-Za-z])(?=\d)")
_DIGIT = re.compile(r"\d")
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED}]")

FUNCTION_WORDS = frozenset(
    """a about all also am an and any anyone anything are as at be been but by can could d did do does dr for from
    get give had has have he her here hers him his how i if in into is it its know list ll m me mr mrs ms my name
    need no not of on or our out please prof re s she should show so t tell than that the their them there these
    they this those to up us ve want was we were what whats when whens where wheres which who whom whos whose why
    will with would you your""".split()  # noqa: SIM905
)
"""English words that are no evidence of a name on their own."""


class Word(NamedTuple):
    """A word in its folded form, and its place in the text."""

    text: str
    start: int
    end: int


@lru_cache(maxsize=1 << 16)
def _fold(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word)).casefold().translate(_LETTERS)
    return unicodedata.normalize("NFC", bare)


def split(text: str) -> list[Word]:
    """The words of a text, without case or accents."""
    if text.isascii():
        return [Word(found[0], *found.span()) for found in _ASCII_WORD.finditer(text.lower())]
    return [Word(_fold(found[0]), *found.span()) for found in _WORD.finditer(text)]


def folded(text: str) -> list[str]:
    """The same words without their places."""
    if not text.isascii():
        return [_fold(word) for word in _WORD.findall(text)]
    return [text.lower()] if text.isalnum() else _ASCII_WORD.findall(text.lower())


def split_camel_case(text: str) -> str:
    """`birthPlace` as `birth Place`, and `IMDBRating` as `IMDB Rating`."""
    return _HUMP.sub(" ", text)


@lru_cache(maxsize=1 << 16)
def label_words(label: str) -> tuple[str, ...]:
    """The folded words of a relation's label, also where only case or a digit sets them apart."""
    return tuple(folded(_BEFORE_NUMBER.sub(" ", split_camel_case(label))))


def relation_key(relation: str) -> str:
    """The same for spellings that differ only in case, width or spacing. A symbol keeps its case: T is not t."""
    spaced = " ".join(unicodedata.normalize("NFKC", relation).replace("_", " ").split())
    return spaced.casefold() if len(spaced) > 2 else spaced


def join(key: str, word: str) -> str:
    """Add a word to a key. Spacing does not count, except between digits: 3.10 is not 31.0."""
    return f"{key}.{word}" if word[:1].isdigit() and key[-1:].isdigit() else key + word


def key_of(words: Sequence[str]) -> str:
    key = "".join(words)
    return key if key.isalpha() else reduce(join, words, "")


def digests(keys: Sequence[str]) -> NDArray[np.uint64]:
    """The 64-bit numbers under which keys are stored."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, keys)), np.uint64, len(keys))


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _UNSPACED_CHARACTER.match(word) is not None


def is_title_case(question: str) -> bool:
    """Whether every longer word is capitalised, small ones too, so that a capital marks no name."""
    words = question.split()
    small = [word for word in words[1:] if word.lower() in FUNCTION_WORDS]
    return len(small) > 1 and not any(word[0].islower() for word in words if len(word) > 3) and small[0][0].isupper()


def lower_case(text: str) -> str:
    """Of the same length, so that spans hold. İ is the one letter that `str.lower` turns into two."""
    return text.replace("İ", "i").lower()


def locate(question: str, name: str) -> tuple[int, int]:
    """The span of a name in a question: as whole words, else as a substring, else (-1, -1)."""
    lowered = lower_case(question)
    start = lowered.find(lower_case(name))
    end = start + len(name)
    if start >= 0 and not (lowered[start - 1 : start].isalnum() or lowered[end : end + 1].isalnum()):
        return start, end
    wanted, words = key_of(folded(name)), split(question)
    for first, word in enumerate(words):
        key = ""
        for last in words[first:]:
            key = join(key, last.text)
            if key == wanted:
                return word.start, last.end
            if not wanted.startswith(key):
                break
    return (start, min(end, len(question))) if start >= 0 and name else (-1, -1)

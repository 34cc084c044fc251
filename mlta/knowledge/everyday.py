"""The everyday words of English questions, which tell "call Marsh" from "Peter Marsh" in lower case."""

import re
from functools import cache, lru_cache
from pathlib import Path

WORDS = Path(__file__).with_name("everyday_words.txt")
"""Written by `python -m mlta.training.schema_files`, from the questions and headings of the training schemas."""
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return _ENDING.sub("", word)


@cache
def words() -> frozenset[str]:
    return frozenset(WORDS.read_text("utf-8").split())


def is_everyday(word: str) -> bool:
    return word in words() or word.removesuffix("s") in words()

"""Looks keys and misspelt words up in the stored name index."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from mlta.knowledge import everyday
from mlta.knowledge.arrays import Ints, Strings
from mlta.knowledge.name_keys import spellings
from mlta.knowledge.text import digests, folded, key_of, label_words

_MAX_CORRECTIONS = 4


def _search(stored: Ints, keys: Sequence[str]) -> Iterator[tuple[int, slice]]:
    """The position of each key that is stored, and its range."""
    wanted = digests(keys)
    lows = stored.searchsorted(wanted)
    (found,) = (stored.take(lows, mode="clip") == wanted if len(stored) else stored).nonzero()
    highs = stored.searchsorted(wanted[found], "right")
    return zip(found.tolist(), map(slice, lows[found].tolist(), highs.tolist()), strict=True)


class NameIndex:
    """Each look-up is a binary search, so its cost follows the question and not the KB."""

    def __init__(self, arrays: Mapping[str, Ints], longest_name: int, labels: Sequence[str]) -> None:
        self._arrays, self._labels, self.longest_name = arrays, labels, longest_name
        self._words = Strings(arrays["word_starts"], arrays["word_bytes"])
        self.corrections = lru_cache(maxsize=1 << 16)(self._corrections)

    @cached_property
    def schema_words(self) -> frozenset[str]:
        """The words of all relations."""
        return frozenset(word for label in self._labels for word in label_words(label))

    @cached_property
    def everyday_share(self) -> float:
        """The share of the everyday words that are names here."""
        words = list(everyday.words())
        return sum(1 for _ in _search(self._arrays["keys"], words)) / len(words)

    def look_up(self, keys: Sequence[str]) -> Iterator[tuple[int, Ints, Ints]]:
        """For each key that is stored: its position in `keys`, its nodes, and the sides on which their names go on."""
        for index, found in _search(self._arrays["keys"], keys):
            yield index, self._arrays["key_nodes"][found], self._arrays["key_sides"][found]

    def named(self, name: str) -> Ints:
        """The nodes with this whole name."""
        return next((nodes for _, nodes, _ in self.look_up([key_of(folded(name))])), np.empty(0, np.int32))

    def _corrections(self, word: str) -> list[str]:
        """The KB's words that are one edit from this one and begin alike, unless it is one of them itself."""
        from rapidfuzz.distance import OSA

        if word in self._spelt([word]):
            return []
        near = self._spelt(list(spellings(word)))
        return [other for other in near if OSA.distance(word, other, score_cutoff=1) == 1][:_MAX_CORRECTIONS]

    def _spelt(self, keys: list[str]) -> list[str]:
        """The words that have one of these spellings, in order."""
        found, numbers = _search(self._arrays["spelling_keys"], keys), self._arrays["spelling_words"].data
        return self._words.take(sorted({number for _, place in found for number in numbers[place]}))

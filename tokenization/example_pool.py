"""The labelled questions of the instance-based model, encoded once, and the cheap search over them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .rows import pad

Ints = NDArray[np.int64]
_BLOCK = 32
"""Questions searched together, so that their arrays stay in the cache."""
_BEST_BONUS = 0.25
"""Added to the cosine of each relation's nearest example, so that a shortlist covers the relations."""


def _terms(words: Sequence[str]) -> list[object]:
    return [*dict.fromkeys([*words, *pairwise(words)])]


class ExamplePool:
    """An example is a pattern with a relation and its votes. A relation's examples lie together."""

    def __init__(self, pool: Mapping[str, Mapping[str, int]], word_ids: Callable[[Iterable[str]], list[int]]) -> None:
        examples = [(name, *example) for name in sorted(pool) for example in sorted(pool[name].items())]
        self.patterns = list(dict.fromkeys(pattern for _, pattern, _ in examples))
        self.numbers = {pattern: index for index, pattern in enumerate(self.patterns)}
        self.texts = np.array([self.numbers[pattern] for _, pattern, _ in examples], np.int64)
        self.votes = np.array([votes for _, _, votes in examples], np.int64)
        words = [pattern.split(" ") for pattern in self.patterns]
        self.input_ids = pad(list(map(word_ids, words)))

        self._term_ids: dict[object, int] = {}
        terms = [[self._term_ids.setdefault(term, len(self._term_ids)) for term in _terms(own)] for own in words]
        self._weights = np.log1p(len(words) / np.bincount(_flat(terms))) ** 2
        terms = [terms[text] for text in self.texts]
        flat, owners = _flat(terms), np.arange(len(terms)).repeat([len(own) for own in terms])
        self._norms = np.sqrt(np.bincount(owners, self._weights[flat]))
        self._relations = {name: number for number, name in enumerate(sorted(pool))}
        self._sizes = np.array([len(pool[name]) for name in self._relations], np.int64)
        self._firsts = self._sizes.cumsum() - self._sizes
        # An inverted index: for a relation and a term, the examples that hold it, counted from the relation's first.
        relations = np.arange(len(pool)).repeat(self._sizes)[owners]
        keys = relations * len(self._weights) + flat
        order = keys.argsort(kind="stable")
        self._keys, self._holders = keys[order], (owners - self._firsts[relations])[order]

    def search(
        self, questions: Sequence[Sequence[str]], candidates: Sequence[Sequence[str]], most: int | None
    ) -> list[tuple[Ints, Ints]]:
        """For each question's words: examples of its candidates, and the position of each one's candidate.

        With `most`, only so many are kept: the nearest by the tf-idf cosine over words and word pairs.
        """
        starts = range(0, len(questions), _BLOCK)
        return [
            own for i in starts for own in self._search(questions[i : i + _BLOCK], candidates[i : i + _BLOCK], most)
        ]

    def _search(
        self, questions: Sequence[Sequence[str]], candidates: Sequence[Sequence[str]], most: int | None
    ) -> Iterator[tuple[Ints, Ints]]:
        """A slot is a question with one of its candidates. Slots lie in the pool's order, so no other breaks a tie."""
        known = self._relations
        held = [sorted((known[name], i) for i, name in enumerate(names) if name in known) for names in candidates]
        relations, columns = _flat(chain.from_iterable(held)).reshape(-1, 2).T
        slot_counts, sizes = [len(own) for own in held], self._sizes[relations]
        examples, columns, bounds = (
            _ranges(self._firsts[relations], sizes),
            columns.repeat(sizes),
            np.append(0, sizes.cumsum()),
        )
        if most is not None and len(examples):
            cosines = self._products(questions, np.arange(len(held)).repeat(slot_counts), relations, bounds)
            cosines /= self._norms[examples]
            cosines += examples * 1e-12  # No two are equal, so each relation has one best.
            cosines[cosines == np.maximum.reduceat(cosines, bounds[:-1]).repeat(sizes)] += _BEST_BONUS
        for start, end in pairwise(bounds[[0, *accumulate(slot_counts)]].tolist()):
            kept: slice | Ints = slice(start, end)
            if most is not None and end - start > most:
                kept = start + cosines[kept].argpartition(-most)[-most:]
            yield examples[kept], columns[kept]

    def _products(
        self, questions: Sequence[Sequence[str]], askers: Ints, relations: Ints, bounds: Ints
    ) -> NDArray[Any]:
        """Each slot's examples times the unit vector of the question that asks. Slot i fills `bounds[i : i + 2]`."""
        ids = [[self._term_ids[term] for term in _terms(words) if term in self._term_ids] for words in questions]
        terms, lengths = _flat(ids), np.fromiter(map(len, ids), np.int64)
        owners = np.arange(len(ids)).repeat(lengths)
        weights = self._weights[terms] / np.sqrt(np.bincount(owners, self._weights[terms]))[owners]
        counts = lengths[askers]
        asked = _ranges((lengths.cumsum() - lengths)[askers], counts)
        keys = relations.repeat(counts) * len(self._weights) + terms[asked]
        lows = self._keys.searchsorted(keys)
        found = self._keys.searchsorted(keys, "right") - lows
        places = self._holders.take(_ranges(lows, found))
        places += bounds[:-1].repeat(counts).repeat(found)
        return np.bincount(places, weights[asked].repeat(found), bounds[-1]).astype(float, copy=False)


def _flat(parts: Iterable[Iterable[int]]) -> Ints:
    return np.fromiter(chain.from_iterable(parts), np.int64)


def _ranges(starts: Ints, counts: Ints) -> Ints:
    """The ranges that begin at `starts`, end to end."""
    places: Ints = (starts - counts.cumsum() + counts).repeat(counts)
    places += np.arange(len(places))
    return places

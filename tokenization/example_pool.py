"""The labelled questions of the instance-based model, encoded once, and the cheap search over them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from .rows import pad

Ints = NDArray[np.int64]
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
        self._weights = np.log1p(len(words) / np.bincount(np.fromiter(chain.from_iterable(terms), np.int64))) ** 2
        terms = [terms[text] for text in self.texts]
        self._lengths = np.fromiter(map(len, terms), np.int64, len(terms))
        flat, starts = np.fromiter(chain.from_iterable(terms), np.int64), np.append(0, self._lengths.cumsum())
        self._norms = np.sqrt(np.add.reduceat(self._weights[flat], starts[:-1])) if examples else np.zeros(0)
        self._relations: dict[str, tuple[Ints, Ints]] = {}
        first = 0
        for name in sorted(pool):
            last = first + len(pool[name])
            self._relations[name], first = (np.arange(first, last), flat[starts[first] : starts[last]]), last

    def search(
        self, questions: Sequence[Sequence[str]], candidates: Sequence[Sequence[str]], most: int | None
    ) -> list[tuple[Ints, Ints]]:
        """For each question's words: examples of its candidates, and the position of each one's candidate.

        With `most`, only so many are kept: the nearest by the tf-idf cosine over words and word pairs.
        """
        nothing, query = np.zeros(0, np.int64), np.zeros(len(self._weights))
        found = []
        for words, names in zip(questions, candidates, strict=True):
            # In the pool's order, so that the candidates' order breaks no tie.
            held = sorted((name, index) for index, name in enumerate(names) if name in self._relations)
            parts = [self._relations[name] for name, _ in held]
            counts = np.array([len(own) for own, _ in parts], np.int64)
            examples = np.concatenate([nothing, *(own for own, _ in parts)])
            columns = np.array([index for _, index in held], np.int64).repeat(counts)
            if most is not None and len(examples) > most:
                terms = [self._term_ids[term] for term in _terms(words) if term in self._term_ids]
                weights, lengths = self._weights[terms], self._lengths[examples]
                query[terms] = weights / np.sqrt(weights.sum())
                shared = query.take(np.concatenate([flat for _, flat in parts]))
                query[terms] = 0
                cosines = np.add.reduceat(shared, lengths.cumsum() - lengths) / self._norms[examples]
                cosines += examples * 1e-12  # No two are equal, so each relation has one best.
                cosines[cosines == np.maximum.reduceat(cosines, counts.cumsum() - counts).repeat(counts)] += _BEST_BONUS
                kept = cosines.argpartition(-most)[-most:]
                examples, columns = examples[kept], columns[kept]
            found.append((examples, columns))
        return found

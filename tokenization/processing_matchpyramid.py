"""Turns questions and the pool of examples into the tensors of `MatchPyramidForRelationClassification`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import BatchFeature

from .example_pool import ExamplePool
from .processing_base import CheckedProcessor
from .relation_text import relation_words
from .rows import Row, find_names, pad
from .tokenization_glove import ENTITY, GloveTokenizer

SHORTLIST = 24


class MatchPyramidProcessor(CheckedProcessor):
    """Holds the tokenizer and the pool of labelled questions, and builds batches from rows.

    A row has `question` and, unless that holds `<e>` already, its `mention`: a text or a (start, end) span.
    Without `relation_candidates`, every known relation is one. A labelled row has `relation`, or a list of
    `relations` of which any is right; an empty list means "none of these".

    Args:
        tokenizer: A `GloveTokenizer`.
        relations: Those that the model has a vector for. Id 0 is the unknown relation.
        pool: For each relation, its patterns and how often each was seen. `add_examples` fills it.
        shortlist: The examples that each question is matched with. None is the exhaustive search.
    """

    tokenizer: GloveTokenizer
    evidence, reads_directions, masks_mentions = "none", False, True

    def __init__(
        self,
        tokenizer: Any,
        relations: list[str] | None = None,
        pool: dict[str, dict[str, int]] | None = None,
        shortlist: int | None = SHORTLIST,
    ) -> None:
        self.relations, self.pool, self.shortlist = relations or ["<unk>"], pool or {}, shortlist
        super().__init__(tokenizer)  # type: ignore[no-untyped-call]

    def vocabulary_sizes(self) -> dict[str, int]:
        """The size fields of a `MatchPyramidConfig` that fits this processor."""
        return {"vocab_size": len(self.tokenizer), "relation_vocab_size": len(self.relations)}

    def extend(self, texts: Iterable[str], relations: Iterable[str]) -> None:
        """Give ids to the new words and relations. The model's tables must grow to match."""
        relations = list(dict.fromkeys(relations))
        known = self.tokenizer.get_vocab()
        new = chain(*map(self.tokenizer.split, dict.fromkeys(texts)), *map(self.relation_words, relations))
        self.tokenizer = GloveTokenizer.from_words([*sorted(known, key=known.__getitem__), *new])
        self.relations = list(dict.fromkeys([*self.relations, *relations]))
        for cached in ("examples", "_encoded"):
            vars(self).pop(cached, None)

    def add_examples(self, rows: Iterable[Row]) -> None:
        """Add labelled questions to the pool. They count at once, and are saved with the processor."""
        examples = [(relation, " ".join(self.words(row))) for row in rows for relation in _right(row)]
        for relation, pattern in examples:
            own = self.pool.setdefault(relation, {})
            own[pattern] = own.get(pattern, 0) + 1
        vars(self).pop("examples", None)

    def words(self, row: Row) -> list[str]:
        """The question's pattern: its words, with `<e>` for the mention."""
        question, span = row["question"], row.get("mention")
        if isinstance(span, str):
            (span,) = find_names(question, [span])
            if span[0] < 0:
                raise ValueError(f"The mention {row['mention']!r} is not in the question {question!r}.")
        return self.tokenizer.split(f"{question[: span[0]]} {ENTITY} {question[span[1] :]}" if span else question)

    def candidates(self, row: Row) -> list[str]:
        """The relations that the columns of the model's output stand for."""
        return row.get("relation_candidates") or sorted({*self.relations[1:], *self.pool})

    relations_of = candidates

    def __call__(self, rows: Row | Sequence[Row], return_tensors: str = "pt") -> BatchFeature:
        """The model's inputs for one row or a batch of rows."""
        inputs, relations = self.encode_questions([rows] if isinstance(rows, Mapping) else rows)
        inputs["relation_input_ids"] = self.encode_relations(relations)
        return BatchFeature(inputs, tensor_type=return_tensors)

    def encode_questions(self, rows: Sequence[Row]) -> tuple[dict[str, torch.Tensor], list[str]]:
        """Every input but the relations' ids, and the distinct relations that `candidates` points into."""
        pool, words, names = self.examples, list(map(self.words, rows)), list(map(self.candidates, rows))
        relations: dict[str, int] = {}
        arrays = {"candidates": pad([[relations.setdefault(name, len(relations)) for name in own] for own in names])}
        found = pool.search(words, names, self.shortlist)
        questions = np.arange(len(rows)).repeat([len(own) for own, _ in found])
        examples, columns = map(np.concatenate, zip(*found, strict=True))
        texts, choice = np.unique(pool.texts[examples], return_inverse=True)
        parts = pad(list(map(self.tokenizer.word_ids, words))), pool.input_ids[texts]
        width = max(part.shape[1] for part in parts)
        ids = np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=-1) for part in parts])
        arrays["input_ids"] = ids[:, : (ids >= 0).any(0).sum()]
        own = np.zeros(len(examples), bool)
        if rows[0].keys() & {"relation", "relations"}:
            right = [_right(row) for row in rows]
            labels = pad([[not good, *(name in good for name in own)] for good, own in zip(right, names, strict=True)])
            arrays["labels"] = np.where(labels > 0, 3, labels)
            patterns = np.array([pool.numbers.get(" ".join(own), -1) for own in words])
            own = (labels[questions, 1 + columns] > 0) & (patterns[questions] == pool.texts[examples])
        arrays["matches"] = np.stack([questions, columns, len(rows) + choice, pool.votes[examples], own], 1)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}, list(relations)

    def encode_relations(self, relations: Sequence[str]) -> torch.Tensor:
        """[R, 1 + T]: each relation's own id, then its words."""
        return torch.from_numpy(pad([self._encoded.get(name) or self._encode(name) for name in relations]))

    def relation_words(self, name: str) -> list[str]:
        return self.tokenizer.split(" ".join(relation_words(name)))

    @cached_property
    def examples(self) -> ExamplePool:
        return ExamplePool(self.pool, self.tokenizer.word_ids)

    @cached_property
    def _encoded(self) -> dict[str, list[int]]:
        return {name: self._encode(name, index) for index, name in enumerate(self.relations)}

    def _encode(self, name: str, index: int = 0) -> list[int]:
        return [index, *self.tokenizer.word_ids(self.relation_words(name))]


def _right(row: Row) -> list[str]:
    return [row["relation"]] if row.get("relations") is None else row["relations"]

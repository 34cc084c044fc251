"""Turns questions and their readings into the tensors of `MltaForKnowledgeBaseQA`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import BatchFeature

from .processing_base import CheckedProcessor
from .relation_text import level_tokens, relation_phrase
from .rows import Row, find_names, pad
from .tokenization_character import CharacterTokenizer
from .word_overlap import Wording

Relation = tuple[str, bool, str]
"""A relation's name, whether it is followed backwards, and evidence about its values."""

DICTIONARY_SIZES = {"relation": 8000, "word": 5000, "character": 150}


class MltaProcessor(CheckedProcessor):
    """Holds the tokenizer and the relation vocabularies, and builds batches from rows.

    A row has `question`, `subject_candidates` (names) and `relation_candidates`. Alone, these mean that any subject
    may go with any relation, and the readings are ordered by subject, then relation. The optional fields are:

    - for each subject: `subject_spans` (start and end in the question, or -1) and `subject_matches`;
    - for each relation: `reading_subjects` (the one subject that it goes with), `reading_inverse`,
      `reading_standings` and `reading_evidence`;
    - labels: `right_subjects` and `right_relations` (positions in the two lists) and `unanswerable`.

    Args:
        tokenizer: A `CharacterTokenizer`, or the tokenizer of a pretrained encoder, which has each mention masked.
        vocabularies: For the character model, the tokens of each relation level. Id 0 is the unknown token.
        evidence: What a pretrained encoder is told about a relation's values: "none", "kind" or "example".
        encode_names: Whether the model has a subject encoder.
    """

    def __init__(
        self,
        tokenizer: Any,
        vocabularies: list[tuple[str, list[str]]] | None = None,
        evidence: str = "none",
        encode_names: bool = True,
    ) -> None:
        self.vocabularies, self.evidence, self.encode_names = vocabularies, evidence, encode_names
        super().__init__(tokenizer)  # type: ignore[no-untyped-call]
        if vocabularies is None and tokenizer.mask_token is None:
            raise ValueError("A processor needs relation vocabularies, or a pretrained tokenizer with a mask token.")

    tokenizer: Any

    @classmethod
    def from_data(
        cls, texts: Iterable[str], relations: Iterable[str], levels: Sequence[str] = tuple(DICTIONARY_SIZES)
    ) -> Self:
        """Learn the character model's vocabularies: the most frequent tokens, up to the paper's dictionary sizes."""
        processor = cls(CharacterTokenizer.from_texts(texts), [(level, ["<unk>"]) for level in levels])
        processor._extend_levels(relations)
        return processor

    def extend(self, texts: Iterable[str], relations: Iterable[str]) -> None:
        """Give ids to the new characters, and to the new tokens of relations. The model's tables must grow to match."""
        texts, relations = list(texts), list(relations)
        if self.masks_mentions:
            characters = sorted(set("".join([*texts, *relations]).lower()))
            pieces = zip(characters, self._pieces(characters), strict=True)
            self.tokenizer.add_tokens([own for own, ids in pieces if ids == [self.tokenizer.unk_token_id]])
            vars(self).pop("_backend", None)
        else:
            self.tokenizer = CharacterTokenizer.from_texts(texts, known=self.tokenizer.get_vocab())
            self._extend_levels(relations)

    def _extend_levels(self, relations: Iterable[str]) -> None:
        uses, vocabularies = Counter(relations), []
        for level, known in self.vocabularies or ():
            counts: Counter[str] = Counter()
            for relation, count in uses.items():
                for token in level_tokens(relation, level):
                    counts[token] += count
            frequent = (token for token, _ in counts.most_common(DICTIONARY_SIZES[level]))
            vocabularies.append((level, list(dict.fromkeys([*known, *frequent]))))
        self.vocabularies = vocabularies
        vars(self).pop("_indexes", None)

    @property
    def masks_mentions(self) -> bool:
        return self.vocabularies is None

    reads_directions = masks_mentions

    def vocabulary_sizes(self) -> dict[str, int]:
        """The size fields of an `MltaConfig` that fits this processor."""
        fields = {"relation": "relation", "word": "relation_word", "character": "relation_character"}
        sizes = {f"{fields[level]}_vocab_size": len(tokens) for level, tokens in self.vocabularies or ()}
        return {"vocab_size": len(self.tokenizer), **sizes}

    def __call__(self, rows: Row | Sequence[Row], return_tensors: str = "pt") -> BatchFeature:
        """The model's inputs for one row or a batch of rows."""
        inputs, relations = self.encode_questions([rows] if isinstance(rows, Mapping) else rows)
        inputs["relation_input_ids"] = self.encode_relations(relations)
        return BatchFeature(inputs, tensor_type=return_tensors)

    def encode_questions(self, rows: Sequence[Row]) -> tuple[dict[str, torch.Tensor], list[Relation]]:
        """Every input but the relations' ids, and the distinct relations that `reading_relations` points into."""
        names = [row["subject_candidates"] or [""] for row in rows]
        spans = [
            row.get("subject_spans") or find_names(row["question"], own) for row, own in zip(rows, names, strict=True)
        ]
        questions = [row["question"] for row in rows]
        arrays = (
            self._masked_variants(questions, spans) if self.masks_mentions else self._typed_variants(questions, spans)
        )
        arrays["mention_matches"] = pad(
            [row.get("subject_matches") or [0] * len(own) for row, own in zip(rows, names, strict=True)]
        )
        if self.encode_names:
            distinct: dict[str, int] = {}
            arrays["mention_names"] = pad([[distinct.setdefault(name, len(distinct)) for name in own] for own in names])
            arrays["name_input_ids"] = (
                pad(self._wrap(self._pieces(list(distinct))))
                if self.masks_mentions
                else self.tokenizer.to_array(list(map(_tidy, distinct)))
            )
        relations: dict[Relation, int] = {}
        readings = [_readings(row, len(own), relations) for row, own in zip(rows, names, strict=True)]
        for name, column in zip(("mentions", "relations", "standings"), zip(*readings, strict=True), strict=True):
            arrays[f"reading_{name}"] = pad(column)
        if self.masks_mentions:
            arrays["reading_overlaps"] = _overlaps(questions, spans, list(relations), arrays)
        if "right_subjects" in rows[0]:
            labels = pad([_labels(row, own[0]) for row, own in zip(rows, readings, strict=True)])
            arrays["labels"] = np.pad(labels, ((0, 0), (0, int(labels.shape[1] == 1))), constant_values=-1)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}, list(relations)

    @staticmethod
    def relations_of(row: Row) -> Iterable[Relation]:
        inverse, evidence = row.get("reading_inverse") or repeat(False), row.get("reading_evidence") or repeat("")
        return zip(row.get("relation_candidates") or (), inverse, evidence, strict=False)

    def encode_relations(self, relations: Sequence[Relation]) -> torch.Tensor:
        """[R, L, T]"""
        if self.masks_mentions:
            mask = [self.tokenizer.mask_token_id]
            words = self._pieces([relation_phrase(name) for name, _, _ in relations])
            values = self._pieces([evidence or "what" for _, _, evidence in relations])
            # The relation is read as a clause: "[MASK] reports to : Ann" or "Ann : reports to [MASK]".
            (colon,) = self._pieces([":"])
            ids = self._wrap(
                value[:6] + colon + own[:48] + mask if inverse else mask + own[:48] + colon + value[:6]
                for (_, inverse, _), own, value in zip(relations, words, values, strict=True)
            )
        else:
            ids = [level for name, _, _ in relations for level in self._level_ids(name)]
        padded = pad(ids)
        return torch.from_numpy(padded.reshape(len(relations), len(self.vocabularies or "w"), padded.shape[1]))

    def is_word(self, word: str) -> bool:
        """Whether a pretrained tokenizer knows this word whole, so that it is unlikely to be a misspelling."""
        return self.masks_mentions and len(self._pieces([word])[0]) == 1

    @cached_property
    def _indexes(self) -> list[tuple[str, dict[str, int]]]:
        return [(level, {token: i for i, token in enumerate(tokens)}) for level, tokens in self.vocabularies or ()]

    def _level_ids(self, name: str) -> list[list[int]]:
        return [[index.get(token, 0) for token in level_tokens(name, level)] for level, index in self._indexes]

    def _typed_variants(self, questions: list[str], spans: list[Any]) -> dict[str, NDArray[Any]]:
        places = pad(spans, 2)
        for row, question in enumerate(questions):
            if _tidy(question) != question:
                places[row] = [[len(_tidy(question[:at])) if at >= 0 else at for at in span] for span in places[row]]
        places[..., 1] -= places[..., 0] >= 0
        variants = pad([[index] * len(own) for index, own in enumerate(spans)])
        return {
            "input_ids": self.tokenizer.to_array(list(map(_tidy, questions))),
            "mention_variants": variants,
            "mention_spans": places,
        }

    def _masked_variants(self, questions: list[str], spans: list[Any]) -> dict[str, NDArray[Any]]:
        cuts: dict[tuple[int, int, int], int] = {}
        variants = pad(
            [[cuts.setdefault((row, start, end), len(cuts)) for start, end in own] for row, own in enumerate(spans)]
        )
        heads = self._pieces([questions[row][: max(0, start)].rstrip() for row, start, _ in cuts])
        tails = self._pieces([questions[row][max(0, end) :].rstrip(" ?？.!") for row, _, end in cuts])
        masks = [[self.tokenizer.mask_token_id] if start >= 0 else [] for _, start, _ in cuts]
        ids = self._wrap(head + mask + tail for head, mask, tail in zip(heads, masks, tails, strict=True))
        places = np.array(
            [len(self._frame[0]) + len(head) if mask else -1 for head, mask in zip(heads, masks, strict=True)]
        )
        return {
            "input_ids": pad(ids),
            "mention_variants": variants,
            "mention_spans": np.stack([places[variants]] * 2, 2),
        }

    @cached_property
    def _backend(self) -> Any:
        """The bare tokenizer. It pads nothing, cuts nothing, and reads a typed "[MASK]" as ordinary text."""
        source = self.tokenizer.backend_tokenizer
        backend = type(source).from_str(source.to_str())
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        return backend

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that go before and after a text."""
        framed = self._backend.encode("a")
        inside = [index for index, special in enumerate(framed.special_tokens_mask) if not special]
        return framed.ids[: inside[0]], framed.ids[inside[-1] + 1 :]

    def _pieces(self, texts: list[str]) -> list[list[int]]:
        return [self._backend.encode(text, add_special_tokens=False).ids for text in texts]

    def _wrap(self, texts: Iterable[list[int]]) -> list[list[int]]:
        before, after = self._frame
        return [before + text + after for text in texts]


def _tidy(text: str) -> str:
    """Accents joined to their letters and every kind of space as a plain one, however they were typed."""
    return text if text.isascii() and text.isprintable() else re.sub(r"\s", " ", unicodedata.normalize("NFC", text))


def _readings(row: Row, subjects: int, relations: dict[Relation, int]) -> tuple[list[int], list[int], list[int]]:
    """Each reading's mention, relation and standing. New relations are added to `relations`."""
    names = row.get("relation_candidates") or []
    chosen = [relations.setdefault(key, len(relations)) for key in MltaProcessor.relations_of(row)]
    standings = list(row.get("reading_standings") or [0] * len(names))
    if row.get("reading_subjects") is not None:
        return row["reading_subjects"], chosen, standings
    return [subject for subject in range(subjects) for _ in names], chosen * subjects, standings * subjects


def _overlaps(
    questions: list[str], spans: list[Any], relations: list[Relation], arrays: dict[str, NDArray[Any]]
) -> NDArray[np.float32]:
    overlaps = np.zeros(arrays["reading_mentions"].shape, np.float32)
    for row, question in enumerate(questions):
        wordings = [Wording(question[: max(0, start)], question[max(0, end) :]) for start, end in spans[row]]
        readings = zip(arrays["reading_mentions"][row].tolist(), arrays["reading_relations"][row].tolist(), strict=True)
        own = [wordings[mention].overlap(*relations[relation][:2]) for mention, relation in readings if mention >= 0]
        overlaps[row, : len(own)] = own
    return overlaps


def _labels(row: Row, mentions: list[int]) -> list[int]:
    subjects, relations = row["right_subjects"], set(row["right_relations"])
    count = len(row.get("relation_candidates") or [])
    readings = [(mention in subjects) + 2 * (index % count in relations) for index, mention in enumerate(mentions)]
    return [3 * bool(row.get("unanswerable")), *readings]

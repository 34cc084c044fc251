"""A tokenizer with one token for each character."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, normalizers

from .processing_base import OwnTokenizer

PAD, UNKNOWN = "<pad>", "<unk>"


class CharacterTokenizer(OwnTokenizer):
    """Lower-cases text and splits it into characters. `from_texts` learns the vocabulary, in any script."""

    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012

    # With an `__init__` of its own, a tokenizer class is rebuilt on loading and loses its normalizer.

    @classmethod
    def from_texts(cls, texts: Iterable[str], min_count: int = 2, known: Mapping[str, int] | None = None) -> Self:
        """Keep the characters seen `min_count` times, after the `known` ones. Rarer ones train the unknown token."""
        counts = Counter("".join(texts).lower())
        frequent = (character for character, count in counts.most_common() if count >= min_count)
        tokens = dict.fromkeys([*(sorted(known, key=known.__getitem__) if known else (PAD, UNKNOWN)), *frequent])
        backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, [], unk_token=UNKNOWN))
        backend.normalizer = normalizers.Lowercase()
        backend.decoder = decoders.Fuse()
        return cls(tokenizer_object=backend, pad_token=PAD, unk_token=UNKNOWN, split_special_tokens=True)

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        """The id of each code point, or -1 before its first look-up."""
        return np.full(sys.maxunicode + 1, -1, np.int32)

    def to_array(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """One id for each character, padded with -1, by table look-up. An empty text is one unknown token."""
        texts = [text or "\0" for text in texts]
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        for point in np.unique(points[self._table[points] < 0]):
            self._table[point] = self._id(chr(point))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        ids = np.full((len(texts), lengths.max(initial=0)), -1)
        ids[np.arange(ids.shape[1]) < lengths[:, None]] = self._table[points]
        return ids

    def _id(self, character: str) -> Any:
        surrogate = "\ud800" <= character <= "\udfff"
        return self.convert_tokens_to_ids(UNKNOWN if surrogate else character.lower()[0])

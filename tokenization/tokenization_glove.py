"""A tokenizer with one token for each word, split as GloVe's words are."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from .processing_base import OwnTokenizer

PAD, UNKNOWN, ENTITY = "<pad>", "<unk>", "<e>"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w&&[^{_UNSPACED}]]"
# In scripts without spaces each character is a word. The marks that end a sentence are dropped.
_WORD = rf"{ENTITY}|n't\b|'(?:s|re|ve|d|ll|m)\b|{_LETTER}+(?=n't\b)|{_LETTER}+|[^\s?.!。]"


class GloveTokenizer(OwnTokenizer):
    """Lower-cases text and splits it into words. `from_words` sets the vocabulary."""

    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012

    @classmethod
    def from_words(cls, words: Iterable[str] = ()) -> Self:
        """The words follow `<pad>`, `<unk>` and `<e>`, in the order given."""
        vocabulary = {word: index for index, word in enumerate(dict.fromkeys([PAD, UNKNOWN, ENTITY, *words]))}
        backend = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
        backend.normalizer = normalizers.Sequence(
            [normalizers.NFKC(), normalizers.Lowercase(), normalizers.Replace("’", "'")]
        )
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
        return cls(tokenizer_object=backend, pad_token=PAD, unk_token=UNKNOWN, split_special_tokens=True)

    def split(self, text: str) -> list[str]:
        """The words of a text, known or not. A text without any is one unknown word."""
        backend = self.backend_tokenizer
        pieces = backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(text))
        return [word for word, _ in pieces] or [UNKNOWN]

    def word_ids(self, words: Iterable[str]) -> list[int]:
        """Each unknown word gets an id of its own, far past the vocabulary, so that it matches only itself."""
        return [self._ids.get(word) or _hashed(word) for word in words]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(self.get_vocab())


def _hashed(word: str) -> int:
    return 1 << 56 | int.from_bytes(hashlib.blake2b(word.encode(), digest_size=7).digest())

"""Prepares the instance-based model and its data for the `matchpyramid` recipes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

from mlta.modeling_mlta import MatchPyramidConfig, MatchPyramidForRelationClassification
from mlta.tokenization import GloveTokenizer, MatchPyramidProcessor
from mlta.training.glove import DEFAULT_GLOVE, read_glove
from mlta.training.relation_detection import relation_row


def new_matchpyramid(
    rows: Iterable[Mapping[str, Any]], glove: str | None = DEFAULT_GLOVE, frequent_words: int = 20_000, **settings: Any
) -> tuple[MatchPyramidForRelationClassification, MatchPyramidProcessor]:
    """An untrained model, and a processor whose pool is the labelled rows.

    Args:
        glove: A file or a name on the Hub. None starts from random vectors.
        frequent_words: How many of GloVe's first words are kept beside those of the rows.
        settings: Fields of `MatchPyramidConfig`.
    """
    examples = [relation_row(dict(row)) for row in rows]
    processor = MatchPyramidProcessor(GloveTokenizer.from_words())
    relations = [name for row in examples for name in (*row["relations"], *(row["relation_candidates"] or ()))]
    processor.extend([row["question"] for row in examples], relations)
    vectors = {}
    if glove is not None:
        vectors = read_glove(glove, processor.tokenizer.get_vocab(), frequent_words, settings.get("embedding_size"))
        settings["embedding_size"] = len(next(iter(vectors.values())))
        processor.extend([word for word in vectors if processor.tokenizer.split(word) == [word]], [])
    processor.add_examples(examples)
    settings |= processor.vocabulary_sizes()
    model = MatchPyramidForRelationClassification(MatchPyramidConfig(**settings))
    known = {index: vectors[word] for word, index in processor.tokenizer.get_vocab().items() if word in vectors}
    if known:
        model.words.weight.data[list(known)] = torch.from_numpy(np.stack(list(known.values())))
    return model, processor

"""Grows a checkpoint's vocabularies for new data. The old ids and weights stay as they are."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn

from mlta.modeling_mlta import MatchPyramidForRelationClassification, MltaForKnowledgeBaseQA


def extend_vocabularies(model: Any, processor: Any, rows: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Add the characters, words and relations of labelled rows to a model and its processor.

    Returns how much each size field of the config grew. A new vector starts close to that of the unknown token.
    """
    rows = list(rows)
    texts = [text for row in rows for text in (row["question"], *(row.get("subject_candidates") or ()))]
    relations = [
        name for row in rows for name in (row.get("relation"), *(row.get("relation_candidates") or ())) if name
    ]
    before = processor.vocabulary_sizes()
    processor.extend(texts, relations)
    sizes = processor.vocabulary_sizes()
    for field, (embedding, unknown) in _embeddings(model, processor).items():
        _grow(embedding, before[field], sizes[field], unknown)
    for field, size in sizes.items():
        setattr(model.config, field, size)
    if isinstance(model, MltaForKnowledgeBaseQA) and model.config.encoder_config is not None:
        model.config.encoder_config.vocab_size = _embeddings(model, processor)["vocab_size"][0].num_embeddings
    return {field: size - before[field] for field, size in sizes.items()}


def _embeddings(model: Any, processor: Any) -> dict[str, tuple[nn.Embedding, int]]:
    """The table behind each size field, and its unknown token."""
    unknown = processor.tokenizer.unk_token_id or 0
    if isinstance(model, MatchPyramidForRelationClassification):
        wholes = {"relation_vocab_size": (model.relation_network.wholes, 0)} if model.config.relation_network else {}
        return {"vocab_size": (model.words, unknown), **wholes}
    if processor.masks_mentions:
        return {"vocab_size": (model.encoder.model.get_input_embeddings(), unknown)}
    tables = [(model.encoder.characters, unknown), *((table, 0) for table in model.encoder.level_embeddings)]
    return dict(zip(processor.vocabulary_sizes(), tables, strict=True))


@torch.no_grad()
def _grow(embedding: nn.Embedding, used: int, size: int, unknown: int) -> None:
    if size > used:
        old = embedding.weight
        new = old[unknown] + torch.randn(size - used, old.shape[1]).to(old) * old.std() / 2
        embedding.weight = nn.Parameter(torch.cat([old[:used], new, old[size:]]), old.requires_grad)
        embedding.num_embeddings = len(embedding.weight)

"""The text encoders: the paper's BiLSTMs, or one pretrained model in place of them all."""

import torch
from torch import Tensor, nn
from transformers import AutoModel

from .configuration_mlta import MltaConfig
from .recurrence import BiLstm
from .sequences import Layout


def _read(embedding: nn.Embedding, layer: BiLstm, ids: Tensor, layout: Layout) -> Tensor:
    """Embed ids [B, T] and run one layer over them -> [N, d]"""
    distinct, choice = ids[layout.mask].unique(return_inverse=True)
    states: Tensor = layer(embedding(distinct), layout, choice)
    return states


def _summarise(embedding: nn.Embedding, layer: BiLstm, ids: Tensor) -> Tensor:
    """Eqs. 8 to 11. ids [B, T], padded with -1 -> [B, d]"""
    layout = Layout(ids >= 0)
    return layout.mean(_read(embedding, layer, ids, layout))


class CharacterEncoder(nn.Module):
    """The two-layer question BiLSTM, the subject encoder and the multilevel relation encoder."""

    def __init__(self, config: MltaConfig) -> None:
        super().__init__()
        width = config.hidden_size
        sizes = {
            "relation": config.relation_vocab_size,
            "word": config.relation_word_vocab_size,
            "character": config.relation_character_vocab_size,
        }
        self.dropout = nn.Dropout(config.dropout)
        self.characters = nn.Embedding(config.vocab_size, width)
        self.lower, self.upper = BiLstm(width), BiLstm(width)
        if config.linking_pooling:
            self.subject = BiLstm(width)
        self.level_embeddings = nn.ModuleList(nn.Embedding(sizes[level], width) for level in config.relation_levels)
        self.level_layers = nn.ModuleList(BiLstm(width) for _ in config.relation_levels)

    def questions(self, ids: Tensor, layout: Layout) -> Tensor:
        """Eq. 1. [V, T] -> [N, d]"""
        states = self._drop(_read(self.characters, self.lower, ids, layout), layout)
        return self._drop(self.upper(states, layout), layout)

    def subjects(self, ids: Tensor) -> Tensor:
        """[S, T] -> [S, d]"""
        return _summarise(self.characters, self.subject, ids)

    def relations(self, ids: Tensor) -> Tensor:
        """[R, L, T] -> [R, L, d]"""
        levels = zip(self.level_embeddings, self.level_layers, ids.unbind(1), strict=True)
        return torch.stack([_summarise(*level) for level in levels], 1)  # type: ignore[arg-type]

    def _drop(self, states: Tensor, layout: Layout) -> Tensor:
        """Drop the same features along a whole question."""
        if not (self.training and self.dropout.p):
            return states
        kept: Tensor = self.dropout(states.new_ones(len(layout.mask), states.shape[1]))
        return states * kept.index_select(0, layout.owners)


class PretrainedEncoder(nn.Module):
    """One Hub encoder that reads questions, names and the words of relations."""

    # Texts run in groups of about this many tokens, sorted by length, so that little of a group is padding.
    GROUP_TOKENS, GPU_GROUP_TOKENS = 512, 1 << 15

    def __init__(self, config: MltaConfig) -> None:
        super().__init__()
        self.model = AutoModel.from_config(config.encoder_config)

    def questions(self, ids: Tensor, layout: Layout) -> Tensor:
        """[V, T] -> [N, d]. Equal texts, such as one wording about different things, are read once."""
        keyed, choice = torch.cat([-layout.lengths[:, None], ids], 1).unique(dim=0, return_inverse=True)
        distinct = Layout(keyed[:, 1:] >= 0)
        tokens = distinct.starts[choice[layout.owners]] + layout.places
        return self._read(keyed[:, 1:], distinct).index_select(0, tokens)

    def _read(self, ids: Tensor, layout: Layout) -> Tensor:
        """The same, for texts sorted by falling length."""
        budget, lengths = self.GROUP_TOKENS if ids.is_cpu else self.GPU_GROUP_TOKENS, layout.lengths.tolist()
        parts, start = [], 0
        while start < len(lengths):
            group = slice(start, start + max(1, budget // lengths[start])), slice(lengths[start])
            mask = layout.mask[group]
            padded = ids[group].masked_fill(~mask, self.model.config.pad_token_id or 0)
            parts.append(self.model(input_ids=padded, attention_mask=mask).last_hidden_state[mask])
            start += len(mask)
        return torch.cat(parts).to(self.model.dtype)

    def subjects(self, ids: Tensor) -> Tensor:
        """[S, T] -> [S, d]"""
        layout = Layout(ids >= 0)
        return layout.mean(self.questions(ids, layout))

    def relations(self, ids: Tensor) -> Tensor:
        """[R, 1, T] -> [R, 1, d]"""
        return self.subjects(ids[:, 0])[:, None]

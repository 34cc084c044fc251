"""The joint entity linker and relation detector of Wang, Ling and Hu (2019), over readings.

Shapes: B questions, each with up to M mentions and K readings; V variants of the questions, with N tokens in all;
S distinct names; R distinct relations at L levels; P distinct pairs of a variant and a relation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization
from transformers.utils.generic import ModelOutput

from .checked import IMPOSSIBLE, CheckedModel, likelihood_loss
from .configuration_mlta import MltaConfig
from .encoders import CharacterEncoder, PretrainedEncoder
from .pooling import SelfPooling, TargetAttention
from .sequences import Layout, project


@dataclass
class MltaOutput(ModelOutput):
    """The scores of a batch.

    Args:
        loss: Eq. 16, where labels were given.
        logits: [B, 1 + K]. Column 0 is "none of these", and the others are the readings in the order given.
        subject_logits: [B, M], the linker's own scores.
        linking_attention: [B, M, heads, T] over the tokens of each mention's variant, on request.
        relation_attention: [B, K, levels or heads, T] over the tokens of each reading's variant, on request.
        wordings: [B, M, d], a unit vector of the question around each mention, on request.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    subject_logits: Tensor | None = None
    linking_attention: Tensor | None = None
    relation_attention: Tensor | None = None
    wordings: Tensor | None = None


class Scorer(nn.Module):
    """A small perceptron. [n, I] -> [n]"""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(inputs, 128), nn.Linear(128, 1)

    def forward(self, features: Tensor) -> Tensor:
        hidden = functional.gelu(project(features, self.hidden.weight, self.hidden.bias))
        return (hidden * self.out.weight).sum(1) + self.out.bias


def _cosine(left: Tensor, right: Tensor) -> Tensor:
    """The cosine along the last dimension, where `right` has unit length."""
    norms: Tensor = torch.linalg.vector_norm(left, dim=-1)
    return (left * right).sum(-1) / norms.clamp_min(1e-8)


class MltaForKnowledgeBaseQA(CheckedModel):
    """Scores the readings of questions. `MltaProcessor` makes its inputs."""

    config: MltaConfig
    config_class = MltaConfig
    base_model_prefix = "mlta"

    def __init__(self, config: MltaConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = CharacterEncoder(config) if config.encoder_config is None else PretrainedEncoder(config)
        if config.linking_pooling:
            self.linking_pooling = SelfPooling(
                config.linking_pooling, width, config.linking_attention_size, config.linking_heads
            )
        if config.span_linking:
            self.span_scorer = Scorer(2 * width)
        size = config.relation_attention_size
        self.relation_pooling = (
            TargetAttention(len(config.relation_levels), width, size)
            if config.relation_pooling == "target"
            else SelfPooling(config.relation_pooling, width, size, config.relation_heads)
        )
        if config.level_fusion == "scores":
            self.none_scorer = Scorer(width)
            self.match_bias = nn.Parameter(torch.empty(3))
            self.standing_bias = nn.Parameter(torch.empty(3))
        if config.word_overlap:
            self.overlap_weight = nn.Parameter(torch.empty(1))
        self.post_init()  # type: ignore[no-untyped-call]

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, TargetAttention):
            for weight in module.parameters():
                initialization.normal_(weight, std=weight.shape[-1] ** -0.5)
        elif module is self and self.config.level_fusion == "scores":
            initialization.copy_(self.match_bias, torch.tensor([0.0, -2, -2]))
            initialization.copy_(self.standing_bias, torch.tensor([0.0, -1.5, -4]))
            if self.config.word_overlap:
                initialization.constant_(self.overlap_weight, 2.0)

    def encode_relations(self, relation_input_ids: Tensor) -> Tensor:
        """Eqs. 8 to 11. [R, L, T] -> [R, L, d], to be kept and passed as `relation_vectors`."""
        return self.encoder.relations(relation_input_ids)

    def forward(
        self,
        input_ids: Tensor,
        mention_variants: Tensor,
        mention_spans: Tensor,
        mention_matches: Tensor,
        reading_mentions: Tensor,
        reading_relations: Tensor,
        reading_standings: Tensor,
        reading_overlaps: Tensor | None = None,
        mention_names: Tensor | None = None,
        name_input_ids: Tensor | None = None,
        relation_input_ids: Tensor | None = None,
        relation_vectors: Tensor | None = None,
        labels: Tensor | None = None,
        beam_size: int | None = None,
        output_attentions: bool = False,
        output_wordings: bool = False,
    ) -> MltaOutput:
        """Score every reading. All inputs are padded with -1.

        Args:
            input_ids: [V, T], the variants: each question as typed, or once for each mention that is masked.
            mention_variants: [B, M], the variant of each mention.
            mention_spans: [B, M, 2], its first and last token there, or -1 where it has no place.
            mention_matches: [B, M], 0 for a whole name, 1 for a part of one and 2 for a misspelling.
            reading_mentions, reading_relations: [B, K], the mention (of M) and relation (of R) of each reading.
            reading_standings: [B, K], 0 for a stored fact, 1 for one that similar things have, 2 for any other.
            reading_overlaps: [B, K], the share of the relation's words that the question spells out (-1: backwards).
            mention_names, name_input_ids: [B, M] and [S, T], for the subject encoder.
            relation_input_ids: [R, L, T]. Or `relation_vectors` [R, L, d], from `encode_relations`.
            labels: [B, 1 + K], 3 where a column of `logits` is right. Rows with no 3 add no loss.
            beam_size: Score only the readings of this many best subjects (Eq. 17). None keeps them all.
            output_attentions, output_wordings: Also return the attention weights, or the wordings.
        """
        layout = Layout(input_ids >= 0)
        states = self.encoder.questions(input_ids, layout)
        subject_logits, linking_weights = self._link(
            states, layout, mention_variants, mention_spans, mention_names, name_input_ids
        )
        if self.config.level_fusion == "scores":
            match_bias = self.match_bias[mention_matches]
            subject_logits = subject_logits + match_bias
        subjects = subject_logits.log_softmax(1)  # Eq. 7

        kept, mentions = reading_mentions >= 0, reading_mentions.clamp_min(0)
        if beam_size is not None and beam_size < subjects.shape[1]:
            kept = kept & (subjects >= subjects.topk(beam_size, 1).values[:, -1:]).gather(1, mentions)
        logits = states.new_full(kept.shape, IMPOSSIBLE)
        relation_attention = None
        if kept.any():
            if relation_vectors is None:
                if relation_input_ids is None:
                    raise ValueError("Pass relation_input_ids or relation_vectors.")
                relation_vectors = self.encode_relations(relation_input_ids)
            count = len(relation_vectors)
            codes = (mention_variants.gather(1, mentions) * count + reading_relations)[kept]
            codes, choice = codes.unique(return_inverse=True)
            pairs = torch.stack([codes // count, codes % count], 1)
            levels, weights = self._match(states, layout, relation_vectors, pairs, output_attentions)
            scores = subjects.gather(1, mentions)[kept]
            if self.config.level_fusion == "scores":
                priors = match_bias.gather(1, mentions) + self.standing_bias[reading_standings]
                if self.config.word_overlap and reading_overlaps is not None:
                    priors = priors + self.overlap_weight * reading_overlaps.to(priors.dtype)
                scores = scores + levels.mean(1)[choice] + priors[kept]
            else:
                questions = torch.empty_like(codes).scatter_(0, choice, kept.nonzero()[:, 0])
                scores = scores + _average_probabilities(levels, questions, len(kept))[choice]
            logits = logits.index_put((kept,), scores)
            if weights is not None:
                relation_attention = Layout(kept).pad(weights[choice], 0)

        none = states.new_full((len(kept), 1), IMPOSSIBLE)
        if self.config.level_fusion == "scores":
            none = (self.none_scorer(layout.mean(states))[mention_variants] + subjects).logsumexp(1, keepdim=True)
            none = none + self.config.cosine_scale / 4
        logits = torch.cat([none, logits], 1)
        return MltaOutput(
            loss=None if labels is None else likelihood_loss(logits, labels),  # Eq. 16
            logits=logits,
            subject_logits=subject_logits,
            linking_attention=linking_weights[mention_variants]
            if output_attentions and linking_weights is not None
            else None,
            relation_attention=relation_attention,
            wordings=_around(states, layout, mention_variants, mention_spans) if output_wordings else None,
        )

    def _link(
        self, states: Tensor, layout: Layout, variants: Tensor, spans: Tensor, names: Tensor | None, ids: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """The scores inside Eq. 7 [B, M], and the pooling's weights [V, heads, T]."""
        present = Layout(variants >= 0)
        variants, spans = variants[present.mask], spans[present.mask]
        scores, weights = states.new_zeros(len(variants)), None
        if self.config.linking_pooling:
            if names is None or ids is None:
                raise ValueError("This model's linker needs mention_names and name_input_ids.")
            questions, weights = self.linking_pooling(states, layout)
            subjects = functional.normalize(self.encoder.subjects(ids), dim=1)
            scores = self.config.cosine_scale * _cosine(questions[variants], subjects[names[present.mask]])
        if self.config.span_linking:
            ends = states.index_select(0, (layout.starts[variants, None] + spans.clamp_min(0)).flatten())
            scores = scores + self.span_scorer(ends.view(len(spans), -1) * (spans[:, :1] >= 0))
        return present.pad(scores, IMPOSSIBLE), weights

    def _match(
        self, states: Tensor, layout: Layout, relations: Tensor, pairs: Tensor, output_attentions: bool
    ) -> tuple[Tensor, Tensor | None]:
        """The scores inside Eq. 14 [P, L], and on request the weights [P, levels or heads, T]."""
        weights = None
        if isinstance(self.relation_pooling, TargetAttention):
            pooled, parts = self.relation_pooling(states, layout, relations, pairs)
            if output_attentions:
                width = layout.mask.shape[1]
                weights = torch.cat([functional.pad(part, (0, width - part.shape[2])) for part in parts], 1)
                weights = weights.transpose(0, 1)
        else:
            questions, parts = self.relation_pooling(states, layout)
            pooled = questions.index_select(0, pairs[:, 0])[:, None]
            weights = parts[pairs[:, 0]] if output_attentions else None
        targets = functional.normalize(relations, dim=2).index_select(0, pairs[:, 1])
        return self.config.cosine_scale * _cosine(pooled, targets), weights


def _around(states: Tensor, layout: Layout, variants: Tensor, spans: Tensor) -> Tensor:
    """The direction of the sum of the states outside each mention. [N, d] -> [B, M, d]"""
    sums = functional.pad(layout.pad(states, 0).cumsum(1), (0, 0, 1, 0))
    inside = sums[variants, spans[..., 1] + 1] - sums[variants, spans[..., 0].clamp_min(0)]
    return functional.normalize(sums[variants, -1] - inside, dim=2)


def _average_probabilities(levels: Tensor, questions: Tensor, count: int) -> Tensor:
    """The log of Eqs. 14 and 15. Scores [P, L] and the question of each pair [P] -> [P]"""
    tops = levels.new_zeros(count, levels.shape[1])
    tops.scatter_reduce_(0, questions[:, None].expand_as(levels), levels.detach(), "amax", include_self=False)
    shares = (levels - tops[questions]).exp()
    totals = torch.zeros_like(tops).index_add(0, questions, shares)
    return (shares / totals[questions]).mean(1).clamp_min(1e-30).log()

"""The instance-based relation classifier of Abolghasemi and Momtazi.

Shapes: B questions, each with up to K candidate relations; R distinct relations; E distinct texts, the questions
first and then the pool's examples; N matches between a question and an example of one of its candidates.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization
from transformers.utils.generic import ModelOutput

from .checked import IMPOSSIBLE, CheckedModel, likelihood_loss
from .configuration_matchpyramid import MatchPyramidConfig
from .matchers import MATCHERS, BiMpm, Pairs, matching_matrices
from .recurrence import BiLstm
from .sequences import Layout, project
from .voting import vote

UNKNOWN = 1
"""The tokenizer's id for a word without a vector."""


@dataclass
class MatchPyramidOutput(ModelOutput):
    """The scores of a batch.

    Args:
        loss: The sum of the two networks' losses, where labels were given.
        logits: [B, 1 + K]. Column 0 is "none of these". The candidates rank by votes, then by their best match.
        votes: [B, K], of the k that each question has.
        match_scores, match_votes: [N], each match's combined score and the votes that it cast.
        wordings: [B, d], a unit vector of each question.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    votes: Tensor | None = None
    match_scores: Tensor | None = None
    match_votes: Tensor | None = None
    wordings: Tensor | None = None


class RelationNetwork(nn.Module):
    """The question-relation network of Section 3.2: the hierarchical residual BiLSTM of Yu et al. (2017)."""

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__()
        width = 2 * config.lstm_size
        self.wholes = nn.Embedding(config.relation_vocab_size, config.embedding_size)
        self.relation = BiLstm(width, config.embedding_size)
        self.lower, self.upper = BiLstm(width, config.embedding_size), BiLstm(width)
        self.dropout = nn.Dropout(config.dropout)

    def questions(self, words: Tensor, layout: Layout) -> Tensor:
        """The sum of both layers' maxima. [tokens, D] -> [B, d], of unit length"""
        lower = self.lower(self.dropout(words), layout)
        upper = self.upper(self.dropout(lower), layout)
        return functional.normalize(self.dropout(layout.max(lower) + layout.max(upper)), dim=1)

    def relations(self, words: Tensor, choice: Tensor, wholes: Tensor) -> Tensor:
        """Distinct words [U, D], each relation's choice of them [R, T] and its own id [R] -> [R, d], of unit length"""
        own = len(words) + torch.arange(len(wholes), device=wholes.device)
        choice = torch.cat([choice, own[:, None]], 1)
        layout = Layout(torch.arange(choice.shape[1], device=choice.device) < (choice >= 0).sum(1, keepdim=True))
        inputs = self.dropout(torch.cat([words, self.wholes(wholes)]))
        return functional.normalize(layout.max(self.relation(inputs, layout, choice[choice >= 0])), dim=1)


class MatchPyramidForRelationClassification(CheckedModel):
    """Gives a question the relation of its best matches. `MatchPyramidProcessor` holds the pool and makes the inputs.

    Beside its examples, every candidate has a stand-in: a match with k votes and a learned question-question score.
    Through it, a relation with few examples or none can win on its question-relation score.
    """

    config: MatchPyramidConfig
    config_class = MatchPyramidConfig
    base_model_prefix = "matchpyramid"

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__(config)
        self.words = nn.Embedding(config.vocab_size, config.embedding_size)
        self.matcher = MATCHERS[config.matcher](config)
        self.hidden, self.out = nn.Linear(self.matcher.features, config.mlp_size), nn.Linear(config.mlp_size, 1)
        if config.relation_network:
            self.relation_network = RelationNetwork(config)
        self.none_scores = nn.Parameter(torch.empty(2))
        self.post_init()  # type: ignore[no-untyped-call]

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, BiMpm):
            initialization.uniform_(module.perspectives)
        elif module is self:
            initialization.copy_(self.none_scores, torch.tensor([2.0, self.config.cosine_scale / 3]))

    def get_input_embeddings(self) -> nn.Module:
        return self.words

    def encode_relations(self, relation_input_ids: Tensor) -> Tensor:
        """[R, 1 + T], each relation's own id and then its words -> [R, d], to be kept as `relation_vectors`."""
        if not self.config.relation_network:
            return self.words.weight.new_zeros(len(relation_input_ids), 0)
        wholes, ids = self._drop(relation_input_ids[:, 0], 0), relation_input_ids[:, 1:]
        distinct, choice = ids[ids >= 0].unique(return_inverse=True)
        return self.relation_network.relations(self._embed(distinct), Layout(ids >= 0).pad(choice, -1), wholes)

    def matching_matrices(self, input_ids: Tensor) -> dict[str, Tensor]:
        """The cosine and indicator matrices of two texts. [2, T] -> [first length, second length] each"""
        pairs = Pairs(input_ids.new_tensor([[0, 1]]), Layout(input_ids >= 0))
        (matrices,) = matching_matrices(*self._tokens(input_ids, pairs.layout), pairs)
        return {name: matrix[0] for name, matrix in matrices.items()}

    def forward(
        self,
        candidates: Tensor,
        input_ids: Tensor,
        matches: Tensor,
        relation_input_ids: Tensor | None = None,
        relation_vectors: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> MatchPyramidOutput:
        """Score every candidate. All inputs are padded with -1.

        Args:
            candidates: [B, K], relations (of R).
            input_ids: [E, T]. An unknown word has an id of its own, from `vocab_size` up.
            matches: [N, 5]: the question, the candidate (of K), the example's text (of E), its votes, and 1 if the
                question itself is one of those votes, which is then left out in training.
            relation_input_ids: [R, 1 + T]. Or `relation_vectors`, from `encode_relations`.
            labels: [B, 1 + K], 3 where a column of `logits` is right.
        """
        config, present = self.config, candidates >= 0
        questions, columns, examples, votes, own = matches.unbind(1)
        votes = votes - own if self.training else votes
        distinct, same = self._distinct(input_ids[: len(candidates)])
        pairs = torch.stack([distinct[same[questions]], examples], 1)
        similarity = self._compare(input_ids, pairs).masked_fill(votes < 1, IMPOSSIBLE)
        fit, layout = similarity.new_zeros(candidates.shape), Layout(input_ids[distinct] >= 0)
        words = self._embed(self._drop(input_ids[distinct][layout.mask], UNKNOWN))
        if config.relation_network:
            if relation_vectors is None:
                if relation_input_ids is None:
                    raise ValueError("Pass relation_input_ids or relation_vectors.")
                relation_vectors = self.encode_relations(relation_input_ids)
            wordings = self.relation_network.questions(words, layout)[same]
            fit = config.cosine_scale * project(wordings, relation_vectors).gather(1, candidates.clamp_min(0))
        else:
            wordings = functional.normalize(layout.mean(words), dim=1)[same]
        fit = fit.masked_fill(~present, IMPOSSIBLE)

        stand_ins = present.flatten().nonzero()[:, 0]
        slots = torch.cat([questions * present.shape[1] + columns, stand_ins])
        similarity = functional.pad(similarity, (0, len(stand_ins)))
        votes = functional.pad(votes, (0, len(stand_ins)), value=config.neighbours)
        weight = config.matcher_weight if config.relation_network else 1.0
        scores = (weight * similarity + fit.flatten()[slots]).detach()
        result = vote(scores, slots, votes, (len(present), present.shape[1]), config.neighbours)

        # The vote ranks the candidates. Their mass against "none of these" is that of their smooth scores.
        smooth = _sum_by_slot(
            similarity + (votes.clamp(1, config.neighbours) / config.neighbours).log(), slots, present
        )
        nones = self.none_scores.expand(len(present), 2)
        parts = [torch.cat([nones[:, :1], smooth], 1), torch.cat([nones[:, 1:], fit], 1)][: 1 + config.relation_network]
        combined = (weight * parts[0] + sum(parts[1:])).detach()
        ranked = (result.shares + combined[:, 1:].logsumexp(1, keepdim=True)).masked_fill(~present, IMPOSSIBLE)
        return MatchPyramidOutput(
            loss=None if labels is None else torch.stack([likelihood_loss(part, labels) for part in parts]).sum(),
            logits=torch.cat([combined[:, :1], ranked], 1),
            votes=result.votes,
            match_scores=scores[: len(matches)],
            match_votes=result.cast[: len(matches)],
            wordings=wordings,
        )

    def _distinct(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """One question for each pattern, and each question's place among those. Training keeps all, for dropout."""
        every = torch.arange(len(ids), device=ids.device)
        if self.training:
            return every, every
        patterns, same = ids.unique(dim=0, return_inverse=True)
        return every.new_empty(len(patterns)).scatter_(0, same, every), same

    def _compare(self, ids: Tensor, pairs: Tensor) -> Tensor:
        """The question-question score of Section 3.1, computed once for each distinct pair. [N, 2] -> [N]"""
        if not len(pairs):
            return self.out.bias[:0]
        layout, count = Layout(ids >= 0), len(ids)
        lengths = layout.lengths[pairs]
        shapes = lengths[:, 0] * (ids.shape[1] + 1) + lengths[:, 1]
        codes, choice = ((shapes * count + pairs[:, 0]) * count + pairs[:, 1]).unique(return_inverse=True)
        distinct = Pairs(torch.stack([codes // count % count, codes % count], 1), layout)
        matching = self.matcher(*self._tokens(ids, layout), distinct)
        hidden = project(matching, self.hidden.weight, self.hidden.bias).relu_()
        return project(hidden, self.out.weight, self.out.bias)[choice, 0].float()

    def _tokens(self, ids: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """Each token's id and vector, which is zero for an unknown word."""
        tokens = ids[layout.mask]
        return tokens, self._embed(tokens) * (tokens < self.config.vocab_size)[:, None]

    def _embed(self, ids: Tensor) -> Tensor:
        vectors: Tensor = self.words(ids.masked_fill(ids >= self.config.vocab_size, UNKNOWN))
        return vectors

    def _drop(self, ids: Tensor, unknown: int) -> Tensor:
        if not self.training:
            return ids
        return ids.masked_fill(torch.rand(ids.shape, device=ids.device) < self.config.word_dropout, unknown)


def _sum_by_slot(scores: Tensor, slots: Tensor, present: Tensor) -> Tensor:
    """A `logsumexp` over each candidate's matches. [N] -> [B, K]"""
    tops = scores.new_full((present.numel(),), IMPOSSIBLE).scatter_reduce(0, slots, scores.detach(), "amax")
    totals = torch.zeros_like(tops).index_add(0, slots, (scores - tops[slots]).exp())
    return (tops + totals.clamp_min(1).log()).view(present.shape)

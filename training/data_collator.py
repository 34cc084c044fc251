"""Batches for Trainer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import TrainerCallback, TrainerState

from mlta.tokenization import MatchPyramidProcessor, MltaProcessor
from mlta.training.labelling import keep_readings, label, thinned
from mlta.training.negatives import HardNegatives
from mlta.training.relation_detection import relation_row
from mlta.user_tables import Row

_UNSEEN = "unseen"
"""As evidence, which the character model does not read, this sets a relation apart from its other uses in a batch."""


@dataclass
class MltaDataCollator(TrainerCallback):
    """Turns rows of candidate sets or of relation detection into a labelled batch, for either model family.

    Args:
        processor: The model's processor.
        negatives: Draws a fresh pool for each row made by `for_training`. Other rows keep their own,
            unless they are marked `varied`.
        max_negatives: The most rivals that such a pool has.
        refusal_share: The share of those rows whose right relation is withheld, to train "none of these".
        unseen_share: The share of their relations that are presented as if unseen in training.
        seed, epoch: With the question, these fix its draws, in whatever batch or process it is. Among Trainer's
            callbacks, the collator follows the epoch by itself.
    """

    processor: MltaProcessor | MatchPyramidProcessor
    negatives: HardNegatives | None = None
    max_negatives: int | None = None
    refusal_share: float = 0.0
    unseen_share: float = 0.0
    seed: int = 0
    epoch: int = 0

    def __call__(self, items: Sequence[Row | list[Row]]) -> dict[str, torch.Tensor]:
        """Each item is a row, or a list of rows that share their relations."""
        rows = [row for item in items for row in (item if isinstance(item, list) else [item])]
        rows = list(map(self._drawn, rows))
        if isinstance(self.processor, MatchPyramidProcessor):
            return dict(self.processor([relation_row(row) for row in rows]))
        batch, relations = self.processor.encode_questions([label(row) for row in rows])
        batch["relation_input_ids"] = ids = self.processor.encode_relations(relations)
        if "relation" in self._levels:
            unseen = torch.tensor([evidence == _UNSEEN for _, _, evidence in relations], dtype=torch.bool)
            ids[unseen, self._levels.index("relation"), 0] = 0
        return batch

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.epoch = int(state.epoch or 0)

    @property
    def _levels(self) -> list[str]:
        return [level for level, _ in getattr(self.processor, "vocabularies", None) or ()]

    def _drawn(self, row: Row) -> Row:
        rng = random.Random(f"{self.seed}/{self.epoch}/{row['question']!a}")
        if self.negatives is None or "also_right" not in row:
            return self._vary(row, rng) if row.get("varied") else row
        row = self.draw(row, self.negatives, rng.random() < self.unseen_share, rng)
        if "relation" in self._levels:
            row["reading_evidence"] = [_UNSEEN * (rng.random() < self.unseen_share) for _ in row["relation_candidates"]]
        return row

    def _vary(self, row: Row, rng: random.Random) -> Row:
        """Thin a KB's readings of a question, and now and then take its relation out of the KB."""
        row = thinned(row, rng, self.max_negatives or len(row["relation_candidates"]))
        right = {row["relation_candidates"][index] for index in row["right_relations"]}
        others = [index for index, name in enumerate(row["relation_candidates"]) if name not in right]
        if others and rng.random() < self.refusal_share:
            return keep_readings(row, others) | {"unanswerable": True}
        return row

    def draw(self, row: Row, negatives: HardNegatives, bare: bool, rng: random.Random) -> Row:
        """Give the row its pool. `bare` cuts each Freebase path to its last part, as a column would be headed."""
        right = [row["relation"], *row["also_right"]]
        relation = rng.choice(right)
        rivals = negatives.draw(relation, row["relation_candidates"], self.max_negatives, rng)
        pool = [relation, *(rival for rival in rivals if rival not in right)]
        if bare:
            pool = list(dict.fromkeys(relation.rpartition("/")[2] or relation for relation in pool))
        if len(pool) > 1 and rng.random() < self.refusal_share:
            return row | {"relation_candidates": pool[1:], "relations": [], "right_relations": [], "unanswerable": True}
        return row | {"relation_candidates": pool, "relations": pool[:1], "right_relations": [0]}

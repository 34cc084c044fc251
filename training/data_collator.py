"""Batches for Trainer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from mlta.tokenization import MltaProcessor
from mlta.training.labelling import label
from mlta.training.negatives import HardNegatives
from mlta.training.question_files import Row


@dataclass
class MltaDataCollator:
    """Turns rows of candidate sets into a labelled batch.

    Args:
        processor: The model's processor.
        negatives: Draws a fresh pool for each row made by `for_training`. Other rows keep their own.
        max_negatives: The most rivals that such a pool has.
        refusal_share: The share of those rows whose right relation is withheld, to train "none of these".
        unseen_share: The share of their relations that are presented as if unseen in training.
        seed: With the batch's questions, this fixes every draw, so a resumed run repeats them.
    """

    processor: MltaProcessor
    negatives: HardNegatives | None = None
    max_negatives: int | None = None
    refusal_share: float = 0.0
    unseen_share: float = 0.0
    seed: int = 0

    def __call__(self, items: Sequence[Row | list[Row]]) -> dict[str, torch.Tensor]:
        """Each item is a row, or a list of rows that share their relations."""
        rows = [row for item in items for row in (item if isinstance(item, list) else [item])]
        if self.negatives is None or "right_relations" in rows[0]:
            return dict(self.processor([label(row) for row in rows]))
        rng = random.Random(f"{self.seed}{[row['question'] for row in rows]}")
        bare = rng.random() < self.unseen_share
        batch = dict(self.processor([self.draw(row, self.negatives, bare, rng) for row in rows]))
        for level, (name, _) in enumerate(self.processor.vocabularies or ()):
            if name == "relation":
                ids = batch["relation_input_ids"]
                ids[torch.tensor([rng.random() < self.unseen_share for _ in ids], dtype=torch.bool), level, 0] = 0
        return batch

    def draw(self, row: Row, negatives: HardNegatives, bare: bool, rng: random.Random) -> Row:
        """Give the row its pool. `bare` cuts each Freebase path to its last part, as a column would be headed."""
        pool = [row["relation"], *negatives.draw(row["relation"], row["relation_candidates"], self.max_negatives, rng)]
        if bare:
            pool = list(dict.fromkeys(relation.rpartition("/")[2] or relation for relation in pool))
        if len(pool) > 1 and rng.random() < self.refusal_share:
            return row | {"relation_candidates": pool[1:], "right_relations": [], "unanswerable": True}
        return row | {"relation_candidates": pool, "right_relations": [0]}

"""Batches for Trainer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from mlta.tokenization import MatchPyramidProcessor, MltaProcessor
from mlta.training.labelling import keep_readings, label, thinned
from mlta.training.negatives import HardNegatives
from mlta.training.relation_detection import relation_row
from mlta.user_tables import Row


@dataclass
class MltaDataCollator:
    """Turns rows of candidate sets or of relation detection into a labelled batch, for either model family.

    Args:
        processor: The model's processor.
        negatives: Draws a fresh pool for each row made by `for_training`. Other rows keep their own,
            unless they are marked `varied`.
        max_negatives: The most rivals that such a pool has.
        refusal_share: The share of those rows whose right relation is withheld, to train "none of these".
        unseen_share: The share of their relations that are presented as if unseen in training.
        seed: With the batch's questions, this fixes every draw, so a resumed run repeats them.
    """

    processor: MltaProcessor | MatchPyramidProcessor
    negatives: HardNegatives | None = None
    max_negatives: int | None = None
    refusal_share: float = 0.0
    unseen_share: float = 0.0
    seed: int = 0

    def __call__(self, items: Sequence[Row | list[Row]]) -> dict[str, torch.Tensor]:
        """Each item is a row, or a list of rows that share their relations."""
        rows = [row for item in items for row in (item if isinstance(item, list) else [item])]
        rng = random.Random(f"{self.seed}{[row['question'] for row in rows]}")
        drawn = self.negatives is not None and "also_right" in rows[0]
        if self.negatives is not None and drawn:
            bare = rng.random() < self.unseen_share
            rows = [self.draw(row, self.negatives, bare, rng) for row in rows]
        elif rows[0].get("varied"):
            rows = [self._vary(row, rng) for row in rows]
        if isinstance(self.processor, MatchPyramidProcessor):
            return dict(self.processor([relation_row(row) for row in rows]))
        batch = dict(self.processor([label(row) for row in rows]))
        for level, (name, _) in enumerate(self.processor.vocabularies or ()):
            if name == "relation" and drawn:
                ids = batch["relation_input_ids"]
                ids[torch.tensor([rng.random() < self.unseen_share for _ in ids], dtype=torch.bool), level, 0] = 0
        return batch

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

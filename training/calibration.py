"""Fits the temperature and the thresholds on questions left out of training."""

import numpy as np

from mlta.knowledge.readings import Standing
from mlta.scoring import Scorer
from mlta.training.labelling import label
from mlta.user_tables import Row

REFUSED = 0.76
"""The share of unanswerable questions that the threshold alone must stop. Linking and the rules stop more."""
_CAPTURED = 0.1
"""The share of such pairs that pass the threshold for taught examples, where a vote is still faint."""
_MOST_QUESTIONS = 1500


def calibrate(scorer: Scorer, rows: list[Row]) -> tuple[float, float]:
    """The temperature that makes the labels most likely, and the lowest sufficient threshold at that temperature."""
    width = 1 + max(len(row["relation_candidates"]) for row in rows)
    logits = np.full((len(rows), width), -np.inf)
    right, stored = np.zeros((2, *logits.shape), bool)
    for index, (row, scores) in enumerate(zip(rows, scorer(rows), strict=True)):
        logits[index, : len(scores.readings)] = scores.readings
        stored[index, 1 : len(scores.readings)] = np.equal(row["reading_standings"], Standing.STORED)
        right[index, 0] = row["unanswerable"]
        for reading in row["right_relations"]:
            right[index, 1 + reading] = row["reading_subjects"][reading] in row["right_subjects"]

    def shares(temperature: float) -> np.ndarray:
        raised = np.exp((logits - logits.max(1, keepdims=True)) / temperature)
        return np.asarray(raised / raised.sum(1, keepdims=True))

    temperature = max(np.arange(0.5, 3.01, 0.05), key=lambda t: np.log((shares(t) * right).sum(1) + 1e-9).sum())
    confidence = (shares(temperature) * stored).max(1)
    threshold = np.clip(np.quantile(confidence[~(right & stored).any(1)], REFUSED), 0.05, 0.95)
    return round(float(temperature), 2), round(float(threshold), 2)


def example_similarity(scorer: Scorer, rows: list[Row]) -> float:
    """The cosine that few pairs of questions reach when they ask for different relations of like things."""
    rows = [label(row) for row in rows[:: 1 + len(rows) // _MOST_QUESTIONS]]
    rows = [row | {"wants_wordings": True} for row in rows if row["right_subjects"] and row["right_relations"]]
    scored = zip(rows, scorer(rows), strict=True)
    wordings = np.array([own.wordings[row["right_subjects"][0]] for row, own in scored if own.wordings is not None])
    asked = [row["relation_candidates"][row["right_relations"][0]] for row in rows]
    pools = [set(row["relation_candidates"]) - {own} for row, own in zip(rows, asked, strict=True)]
    rivals = np.array([[other in pool for other in asked] for pool in pools], bool)
    if rivals.sum() < 1 / _CAPTURED:
        return float(scorer.model.config.example_similarity)
    return round(float(np.clip(np.quantile((wordings @ wordings.T)[rivals], 1 - _CAPTURED), 0.3, 0.98)), 2)

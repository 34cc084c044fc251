"""Fits the temperature and the default threshold on questions left out of training."""

import numpy as np

from mlta.knowledge.readings import Standing
from mlta.scoring import Scorer
from mlta.training.question_files import Row

REFUSED = 0.75
"""The share of unanswerable questions that the threshold alone must stop. Linking and the rules stop more."""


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

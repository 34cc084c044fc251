"""Accuracies, each with its denominator."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np

if TYPE_CHECKING:
    from transformers import EvalPrediction

METRIC_PATH = str(Path(__file__).with_name("qa_metric.py"))
"""For `evaluate.load`."""


class Accuracy(TypedDict):
    accuracy: float
    correct: int
    total: int


def accuracies(outcomes: Iterable[Mapping[str, bool]]) -> dict[str, Accuracy]:
    """Count each measure over the questions that it applies to."""
    counts: dict[str, list[int]] = {}
    for outcome in outcomes:
        for name, right in outcome.items():
            count = counts.setdefault(name, [0, 0])
            count[0] += bool(right)
            count[1] += 1
    return {
        name: Accuracy(accuracy=right / total, correct=right, total=total) for name, (right, total) in counts.items()
    }


def compute_metrics(prediction: "EvalPrediction") -> dict[str, float]:
    """For Trainer: how often the best reading has the right subject, relation and both, over all questions.

    A question marked unanswerable is right when "none of these" wins.
    """
    logits, labels = np.asarray(prediction.predictions), np.asarray(prediction.label_ids)
    scores = np.where(labels >= 0, logits, -np.inf)
    scores[labels[:, 0] == 0, 0] = -np.inf
    chosen = labels[np.arange(len(labels)), scores.argmax(1)].tolist()
    outcomes = ({"subject": code in (1, 3), "relation": code in (2, 3), "joint": code == 3} for code in chosen)
    return {f"{name}_accuracy": result["accuracy"] for name, result in accuracies(outcomes).items()}

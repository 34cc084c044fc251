"""The accuracies of `mlta evaluate` as an `evaluate` module. `evaluate.load` copies this file and imports the copy."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import datasets
import evaluate

from mlta.errors import InputError
from mlta.training.judging import judge
from mlta.training.metrics import Accuracy, accuracies

_INPUTS = """
Args:
    predictions: A pipeline's results, or mappings with `subject` and `relation`, or with `answers`. None is no answer.
    references: Mappings with `subject` or `subject_id` and `relation` (and maybe `inverse`); with `relation` or
        `relations` alone; with `answer`; or with `answers`, where an empty list means that there is none.
Returns:
    For each measure that applies to some question, its `accuracy` and the counts `correct` and `total`.
"""


class KnowledgeBaseQAMetric(evaluate.Metric):  # type: ignore[misc]
    """Subject, relation, joint and answer accuracy of one-fact question answering."""

    def _info(self) -> Any:
        # Rows differ in their fields and have empty ones, which Arrow's fixed types refuse, so they travel as JSON.
        features = datasets.Features(dict.fromkeys(("predictions", "references"), datasets.Value("string")))
        return evaluate.MetricInfo(self.__doc__, citation="", inputs_description=_INPUTS, features=features)

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Add one question."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add several questions."""
        predicted = [json.dumps(_prediction(own), default=_plain) for own in predictions]
        labelled = [json.dumps(_reference(own), default=_plain) for own in references]
        if len(predicted) != len(labelled):
            raise InputError(f"There are {len(predicted):,} predictions for {len(labelled):,} references.")
        super().add_batch(predictions=predicted, references=labelled)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Accuracy]:
        return accuracies(map(judge, map(json.loads, references), map(json.loads, predictions)))


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's. A field of any other type is not judged."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _tidied(row: Any) -> dict[str, Any]:
    """Without empty fields, and with a list of texts wherever several values may stand."""
    if not isinstance(row, Mapping):
        raise InputError(f"A prediction or a reference is a mapping, not {row!r:.60}.")
    given = {name: value for name, value in row.items() if value is not None}
    for name in given.keys() & {"answer", "answers", "relations"}:
        several = isinstance(given[name], Iterable) and not isinstance(given[name], str)
        given[name] = list(map(str, given[name] if several else [given[name]]))
    return given


def _prediction(row: Any) -> dict[str, Any]:
    given = _tidied({} if row is None else row)
    status = "answered" if given.get("answers") or given.get("relation") else "unsure"
    return {"status": status, "subject": "", "relation": None, "answers": [], "answer_ids": []} | given


def _reference(row: Any) -> dict[str, Any]:
    given = _tidied(row)
    if not any(given.get(name) for name in ("relation", "relations", "answer")) and "answers" not in given:
        raise InputError(f"A reference needs 'relation', 'relations', 'answer' or 'answers', unlike {row!r:.80}.")
    if given.get("relation") and not row.keys() & {"subject", "subject_id", "relations"}:
        given["relations"] = [given["relation"]]
    return given

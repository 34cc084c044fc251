"""`mlta evaluate`: predictions for labelled questions, and their accuracies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlta.answering import Answerer
from mlta.errors import InputError
from mlta.hardware import best_device, prefers_bf16
from mlta.instance_scoring import InstanceScorer
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.text import folded, locate
from mlta.results import Result
from mlta.scoring import Scorer, scorer_for
from mlta.shipped import load
from mlta.tokenization.processing_matchpyramid import SHORTLIST, MatchPyramidProcessor
from mlta.training.judging import judge
from mlta.training.metrics import Accuracy, accuracies
from mlta.training.processes import ALONE, Processes
from mlta.training.relation_detection import relation_row
from mlta.user_tables import Row, find_edges, find_nodes


@dataclass(frozen=True)
class Evaluation:
    """Each accuracy with its denominator, and one prediction for each question, in order."""

    accuracies: dict[str, Accuracy]
    predictions: list[Row]
    rows: list[Row]
    """The questions in the form in which they were judged."""


def load_scorer(name: str, precision: str | None = None, search: str | None = None) -> Scorer:
    """A model on the best device, by default in the precision that is faster there."""
    model, processor = load(name)
    model.to(best_device())
    if search and isinstance(processor, MatchPyramidProcessor):
        processor.shortlist = None if search == "exhaustive" else processor.shortlist or SHORTLIST
    # A pretrained encoder on a CPU is measured as the pipeline runs it.
    mixed = prefers_bf16(model.device) and not (processor.reads_directions and model.device.type == "cpu")
    return scorer_for(model, processor, precision or ("bf16" if mixed else None))


def evaluate(
    scorers: Scorer | Sequence[Scorer],
    rows: list[Row],
    kb: KnowledgeBase | None = None,
    min_confidence: float | None = None,
    beam_size: int | None = None,
    rule: str | None = None,
    processes: Processes = ALONE,
) -> Evaluation:
    """Questions that bring their candidates are scored on those. The others are answered from the KB.

    Questions labelled with `answers` are answered as a user's are. The others always take the best stored reading,
    unless `min_confidence` is given. An instance-based model is given the mention wherever the subject is labelled.
    Several models score the same candidates, and their log probabilities are averaged.
    """
    scorers = [scorers] if isinstance(scorers, Scorer) else scorers
    if len({(row.get("answers") is None, "subject_candidates" in row) for row in rows}) > 1:
        raise InputError("Either all questions or none must have 'answers', and likewise 'subject_candidates'.")
    if kb is None and ("subject_candidates" not in rows[0] or rows[0].get("answers") is not None):
        raise InputError("These questions come without candidates, so they need a knowledge base. Add --kb.")
    if kb is not None and "subject_candidates" not in rows[0]:
        rows = [_spelled_as_in(kb, row) if row.get("relation") else row for row in rows]
    if any(isinstance(own, InstanceScorer) for own in scorers) and all(map(_has_subject_and_relation, rows)):
        rows, kb = [relation_row(row, None if "subject_candidates" in row else kb) for row in rows], None
    if kb is None or ("subject_candidates" in rows[0] and rows[0].get("answers") is None):
        predictions = processes.map(lambda share: _from_candidates(scorers, share, kb, beam_size), rows)
    elif len(scorers) > 1:
        raise InputError("Several models can only be combined on questions that bring their candidates.")
    else:
        if min_confidence is None and rows[0].get("answers") is None:
            min_confidence = 0
        answer = partial(Answerer(scorers[0], kb, rule), min_confidence=min_confidence, beam_size=beam_size)
        results = processes.map(answer, [row["question"] for row in rows])
        predictions = list(map(_from_result, results))
    return Evaluation(accuracies(judge(*pair, kb) for pair in zip(rows, predictions, strict=True)), predictions, rows)


def _has_subject_and_relation(row: Row) -> bool:
    return bool(row.get("relation") and row.keys() & {"subject", "subject_id"})


def _spelled_as_in(kb: KnowledgeBase, row: Row) -> Row:
    """A row's labels as training reads them, under the KB's own names. A benchmark's row may fit nothing there."""
    if "where" not in row and kb.edge(row["relation"]) is not None:
        return row
    try:
        edges = find_edges(kb, row)
    except InputError as error:
        if "where" not in row:
            return row
        raise InputError(f"{row['where']}: {error}.") from None
    nodes = sorted(find_nodes(kb, row.get("subject_id") or row.get("subject") or ""))
    held = kb.edge_set(np.array(nodes)) if nodes else set()
    edge = next((own for own in edges if own in held), edges[0])
    names = kb.names.take(nodes)
    if names and row.get("subject") and folded(row["subject"]) not in map(folded, names):  # An alias or an id.
        row = row | {"subject": names[0]}
    return row | {"relation": kb.relations[edge >> 1], "inverse": bool(edge & 1)}


def _from_result(result: Result) -> Row:
    return {name: value for name, value in result.items() if name != "alternatives"}


def _from_candidates(
    scorers: Sequence[Scorer], rows: list[Row], kb: KnowledgeBase | None, beam_size: int | None
) -> list[Row]:
    """A pool that all subjects share is scored apart from the linker: neither sees the other's choice."""
    kinds = [row.get("reading_subjects") is not None for row in rows]
    if len(set(kinds)) > 1:
        groups = ([row for row, kind in zip(rows, kinds, strict=True) if kind == side] for side in (False, True))
        apart = [iter(_from_candidates(scorers, group, kb, beam_size)) for group in groups]
        return [next(apart[kind]) for kind in kinds]
    per_subject = kinds[0]
    masks = any(own.processor.masks_mentions for own in scorers)
    inputs = rows if per_subject else [_with_shared_pool(row, masks) for row in rows]
    scored = [
        own(inputs, (beam_size or getattr(own.model.config, "beam_size", None)) if per_subject else None)
        for own in scorers
    ]
    predictions = []
    for row, *scores in zip(inputs, *scored, strict=True):
        names, pool = row["subject_candidates"], row["relation_candidates"]
        subject = names[np.sum([own.subjects for own in scores], 0).argmax()] if names else None
        prediction = {"question": row["question"], "subject": subject, "relation": None, "confidence": 0.0}
        if pool:
            logits = np.mean([own.readings[1:] for own in scores], 0)
            best = int(logits.argmax())
            confidence = round(1 / float(np.exp(logits - logits[best]).sum()), 4)
            prediction |= {"relation": pool[best % len(pool)], "confidence": confidence}
            if per_subject:
                prediction["subject"] = names[row["reading_subjects"][best]]
                prediction["inverse"] = bool(row.get("reading_inverse") and row["reading_inverse"][best])
        if kb is not None:
            prediction |= _look_up(kb, prediction["subject"], prediction["relation"])
        predictions.append(prediction)
    return predictions


def _with_shared_pool(row: Row, masks_mentions: bool) -> Row:
    # Sorted, so that a tie is not broken by the file's order.
    names, pool = sorted(row["subject_candidates"] or ()), sorted(row.get("relation_candidates") or ())
    return {
        "question": row["question"],
        "subject_candidates": names,
        "subject_spans": [locate(row["question"], name) for name in names],
        "relation_candidates": pool,
        # Unless the mention is masked, a relation scores alike with every subject, so one subject is enough.
        "reading_subjects": None if masks_mentions else [0] * len(pool),
    }


def _look_up(kb: KnowledgeBase, name: str | None, relation: str | None) -> Row:
    """The best connected entity with this name and relation, and its values."""
    edge = kb.edge(relation or "")
    if edge is None or not len(holders := kb.holders(kb.index.named(name or ""), edge)):
        return {"subject_id": None, "answer_ids": []}
    node = int(holders[0])
    return {"subject_id": kb.ids[node], "answer_ids": [value.id for value in kb.values(node, edge)]}

"""Runs a model over rows for inference: the one tuned path behind the pipeline and `mlta evaluate`."""

import copy
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.errors import InputError
from mlta.hardware import has_int8
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.tokenization import MatchPyramidProcessor
from mlta.unpadded_bert import UnpaddedBert

Row = Mapping[str, Any]
_BATCH_CHARACTERS = 12_000
_BATCH_RELATIONS = 400
_WORTH_SHARING = 0.1
"""The share of a batch from which each core gets a part."""
_KEPT_RELATIONS = 50_000
# The thread count is the whole process's, so one job at a time may change it.
_LOCK = threading.Lock()
Item = TypeVar("Item")
Done = TypeVar("Done")


class Scores(NamedTuple):
    """One row's scores, without padding."""

    readings: NDArray[np.float32]
    """That of "none of these", then one for each reading."""
    subjects: NDArray[np.float32]
    wordings: NDArray[np.float32] | None = None
    """For each subject, a unit vector of the question around it."""


def proposer_for(processor: Any, kb: KnowledgeBase, rule: str | None = None) -> Proposer:
    """The candidate generation that suits a model. Only a pretrained encoder knows directions and rivals."""
    if not processor.reads_directions:
        return Proposer(kb, rule or "words")
    return Proposer(kb, rule or "forgiving", processor.is_word)


def scorer_for(model: Any, processor: Any, precision: str | None = None) -> "Scorer":
    from mlta.instance_scoring import InstanceScorer

    return (InstanceScorer if isinstance(processor, MatchPyramidProcessor) else Scorer)(model, processor, precision)


class Scorer:
    """Batches rows by length, encodes each relation once, and gives each core a batch of its own.

    `precision` is "fp32", "bf16" or "int8". The default is the fastest in which no score depends on its batch.
    """

    def __init__(self, model: Any, processor: Any, precision: str | None = None) -> None:
        if precision not in (None, "fp32", "bf16", "int8"):
            raise InputError(f"precision must be 'fp32', 'bf16' or 'int8', not {precision!r}.")
        if precision == "int8" and not (has_int8() and UnpaddedBert.fits(getattr(model, "encoder", None))):
            raise InputError("int8 needs a model with a BERT encoder, on an x86 CPU.")
        self.model, self.processor, self.precision = model, processor, precision
        self._network = model
        self._vectors: dict[Any, torch.Tensor] = {}
        self._layers = [layer._parameters for layer in model.modules() if layer._parameters]
        self._state: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.processor, self.precision)

    def __call__(self, rows: Sequence[Row], beam_size: int | None = None) -> list[Scores]:
        groups = self._batches(rows)
        with _LOCK:
            self._refresh()
            wanted = dict.fromkeys(chain.from_iterable(map(self.processor.relations_of, rows)))
            new = [relation for relation in wanted if relation not in self._vectors]
            parts = [new[start : start + _BATCH_RELATIONS] for start in range(0, len(new), _BATCH_RELATIONS)]
            self._vectors.update(zip(new, chain.from_iterable(self._map(self._encode, parts)), strict=True))
            scored = self._map(lambda group: self._score([rows[index] for index in group], beam_size), groups)
        scores = dict(zip(chain.from_iterable(groups), chain.from_iterable(scored), strict=True))
        return [scores[index] for index in range(len(rows))]

    def _map(self, work: Callable[[Item], Done], items: list[Item]) -> list[Done]:
        """Small operations do not split well between cores, so each core takes whole items if there are enough."""
        device, threads = self.model.device.type, torch.get_num_threads()

        def run(item: Item) -> Done:
            mixed = torch.autocast(device, torch.bfloat16) if self.precision == "bf16" else nullcontext()
            with torch.inference_mode(), mixed:
                return work(item)

        if threads == 1 or len(items) < threads or device != "cpu":
            return list(map(run, items))
        try:
            with ThreadPoolExecutor(threads, initializer=_use_one_thread) as pool:
                return list(pool.map(run, items))
        finally:
            torch.set_num_threads(threads)

    def _refresh(self) -> None:
        """Forget what was computed from the weights if the model has been trained or moved since."""
        if self.model.training:
            self.model.train(False)
        weights = [
            (own._version, own.data_ptr()) for layer in self._layers for own in layer.values() if own is not None
        ]
        state = self.model.training_passes, weights
        if state != self._state or len(self._vectors) > _KEPT_RELATIONS:
            self._vectors, self._state, self._network = {}, state, self.model
            if self.precision != "bf16" and UnpaddedBert.fits(getattr(self.model, "encoder", None)):
                int8 = self.precision == "int8" if self.precision else has_int8()
                self._network = copy.copy(self.model)
                self._network._modules = self.model._modules | {"encoder": UnpaddedBert(self.model.encoder, int8)}

    def _batches(self, rows: Sequence[Row]) -> list[list[int]]:
        """Batches of equal work, as many for each core. A few rows stay in one."""
        order = sorted(range(len(rows)), key=lambda index: self._order(rows[index]))
        work = np.cumsum([0, *(self._weight(rows[index]) for index in order)])
        threads = torch.get_num_threads() if self.model.device.type == "cpu" and work[-1] > _WORTH_SHARING else 1
        count = threads * math.ceil(work[-1] / threads)
        cuts = sorted({0, len(rows), *work.searchsorted(np.linspace(0, work[-1], count + 1)).tolist()})
        return [order[start:end] for start, end in pairwise(cuts)]

    def _order(self, row: Row) -> tuple[int, str]:
        """Long questions come first, and those that are equal once masked lie together."""
        text = row["question"]
        if self.processor.masks_mentions and (spans := row.get("subject_spans")):
            text = text[: spans[0][0]] + text[spans[0][1] :]
        return -len(text), text

    def _weight(self, row: Row) -> float:
        """The share of a batch that a row fills."""
        return (len(row["question"]) + len(row["relation_candidates"] or ()) / 4) / _BATCH_CHARACTERS

    def _encode(self, relations: list[Any]) -> Any:
        ids = self.processor.encode_relations(relations).to(self.model.device)
        return self._network.encode_relations(ids).unbind()

    def _forward(self, rows: list[Row], **options: Any) -> tuple[dict[str, torch.Tensor], Any]:
        inputs, relations = self.processor.encode_questions(rows)
        device = self.model.device
        return inputs, self._network(
            **{name: tensor.to(device) for name, tensor in inputs.items() if name != "labels"},
            relation_vectors=torch.stack([self._vectors[relation] for relation in relations]) if relations else None,
            **options,
        )

    def _score(self, rows: list[Row], beam_size: int | None) -> list[Scores]:
        wordings = any(row.get("wants_wordings") for row in rows)
        inputs, output = self._forward(rows, beam_size=beam_size, output_wordings=wordings)
        counts = ((inputs[name] >= 0).sum(1).tolist() for name in ("reading_mentions", "mention_variants"))
        logits = (scores.float().cpu().numpy() for scores in (output.logits, output.subject_logits))
        vectors = output.wordings.float().cpu().numpy() if wordings else None
        return [
            Scores(own[: 1 + k], linked[:m], None if vectors is None else vectors[index, :m])
            for index, (own, linked, k, m) in enumerate(zip(*logits, *counts, strict=True))
        ]


def _use_one_thread() -> None:
    torch.get_num_threads()  # A new thread takes the process's count on first use, which would undo the next line.
    torch.set_num_threads(1)

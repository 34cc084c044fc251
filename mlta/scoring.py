"""Runs a model over rows for inference: the one tuned path behind the pipeline and `mlta evaluate`."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.modeling_mlta import MltaForKnowledgeBaseQA
from mlta.tokenization import MltaProcessor
from mlta.tokenization.processing_mlta import Relation

_BATCH_CHARACTERS = 12_000
_BATCH_RELATIONS = 400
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


def proposer_for(processor: MltaProcessor, kb: KnowledgeBase, rule: str | None = None) -> Proposer:
    """The candidate generation that suits a model. The character model knows no direction and no rivals."""
    return Proposer(kb, rule or ("forgiving" if processor.masks_mentions else "words"), processor.is_word)


class Scorer:
    """Batches rows by length, encodes each relation once, and gives each core a batch of its own."""

    def __init__(self, model: MltaForKnowledgeBaseQA, processor: MltaProcessor, bf16: bool = False) -> None:
        self.model, self.processor, self.bf16 = model, processor, bf16
        self._vectors: dict[Relation, torch.Tensor] = {}
        self._weights = list(model.parameters())
        self._state: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.processor, self.bf16)

    def __call__(self, rows: Sequence[Mapping[str, Any]], beam_size: int | None = None) -> list[Scores]:
        groups = self._batches(rows)
        batches = [self.processor.encode_questions([rows[index] for index in group]) for group in groups]
        with _LOCK:
            self._refresh()
            wanted = dict.fromkeys(relation for _, relations in batches for relation in relations)
            new = [relation for relation in wanted if relation not in self._vectors]
            parts = [new[start : start + _BATCH_RELATIONS] for start in range(0, len(new), _BATCH_RELATIONS)]
            self._vectors.update(zip(new, chain.from_iterable(self._map(self._encode, parts)), strict=True))
            scored = self._map(lambda batch: self._score(*batch, beam_size), batches)
        scores = dict(zip(chain.from_iterable(groups), chain.from_iterable(scored), strict=True))
        return [scores[index] for index in range(len(rows))]

    def _map(self, work: Callable[[Item], Done], items: list[Item]) -> list[Done]:
        """Small operations do not split well between cores, so each core takes whole items if there are enough."""
        device, threads = self.model.device.type, torch.get_num_threads()

        def run(item: Item) -> Done:
            with torch.inference_mode(), torch.autocast(device, torch.bfloat16) if self.bf16 else nullcontext():
                return work(item)

        if len(items) < 2 * threads or device != "cpu":
            return list(map(run, items))
        try:
            with ThreadPoolExecutor(threads, initializer=_use_one_thread) as pool:
                return list(pool.map(run, items))
        finally:
            torch.set_num_threads(threads)

    def _refresh(self) -> None:
        """Forget the relations' vectors if the model has been trained or moved since."""
        if self.model.training:
            self.model.train(False)
            self._state = None
        state = [(weight._version, weight.data_ptr()) for weight in self._weights]
        if state != self._state or len(self._vectors) > _KEPT_RELATIONS:
            self._vectors, self._state = {}, state

    def _batches(self, rows: Sequence[Mapping[str, Any]]) -> list[list[int]]:
        batches: list[list[int]] = []
        filled = _BATCH_CHARACTERS
        for index in sorted(range(len(rows)), key=lambda index: -len(rows[index]["question"])):
            if filled >= _BATCH_CHARACTERS:
                batches.append([])
                filled = 0
            batches[-1].append(index)
            filled += len(rows[index]["question"]) + len(rows[index]["relation_candidates"] or ()) // 4
        return batches

    def _encode(self, relations: list[Relation]) -> Sequence[torch.Tensor]:
        return self.model.encode_relations(self.processor.encode_relations(relations).to(self.model.device)).unbind()

    def _score(self, inputs: dict[str, torch.Tensor], relations: list[Relation], beam_size: int | None) -> list[Scores]:
        device = self.model.device
        output = self.model(
            **{name: tensor.to(device) for name, tensor in inputs.items() if name != "labels"},
            relation_vectors=torch.stack([self._vectors[relation] for relation in relations]) if relations else None,
            beam_size=beam_size,
        )
        counts = ((inputs[name] >= 0).sum(1).tolist() for name in ("reading_mentions", "mention_variants"))
        logits = (scores.float().cpu().numpy() for scores in (output.logits, output.subject_logits))
        return [Scores(own[: 1 + k], linked[:m]) for own, linked, k, m in zip(*logits, *counts, strict=True)]


def _use_one_thread() -> None:
    torch.get_num_threads()  # A new thread takes the process's count on first use, which would undo the next line.
    torch.set_num_threads(1)

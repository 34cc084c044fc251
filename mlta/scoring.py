"""Runs a model over rows for inference: the one tuned path behind the pipeline and `mlta evaluate`."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.modeling_mlta import MltaForKnowledgeBaseQA
from mlta.tokenization import MltaProcessor
from mlta.tokenization.processing_mlta import Relation

_BATCH_CHARACTERS = 9000
_KEPT_RELATIONS = 50_000
# The thread count is the whole process's, so one job at a time may change it.
_LOCK = threading.Lock()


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
        batches = self._batches(rows)

        def run(batch: list[int]) -> list[Scores]:
            return self._score([rows[index] for index in batch], beam_size)

        with _LOCK:
            self._refresh()
            threads = torch.get_num_threads()
            if len(batches) < 2 * threads or self.model.device.type != "cpu":
                parts = list(map(run, batches))
            else:
                try:
                    with ThreadPoolExecutor(threads, initializer=_use_one_thread) as pool:
                        parts = list(pool.map(run, batches))
                finally:
                    torch.set_num_threads(threads)
        scores = {
            index: own
            for batch, part in zip(batches, parts, strict=True)
            for index, own in zip(batch, part, strict=True)
        }
        return [scores[index] for index in range(len(rows))]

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

    @torch.inference_mode()
    def _score(self, rows: list[Mapping[str, Any]], beam_size: int | None) -> list[Scores]:
        device = self.model.device
        inputs, relations = self.processor.encode_questions(rows)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.bf16):
            if new := [relation for relation in relations if relation not in self._vectors]:
                vectors = self.model.encode_relations(self.processor.encode_relations(new).to(device))
                self._vectors.update(zip(new, vectors, strict=True))
            output = self.model(
                **{name: tensor.to(device) for name, tensor in inputs.items() if name != "labels"},
                relation_vectors=torch.stack([self._vectors[relation] for relation in relations])
                if relations
                else None,
                beam_size=beam_size,
            )
        counts = (inputs["reading_mentions"] >= 0).sum(1).tolist()
        logits, subjects = output.logits.float().cpu().numpy(), output.subject_logits.float().cpu().numpy()
        return [
            Scores(logits[index, : 1 + count], subjects[index, : len(row["subject_candidates"] or ())])
            for index, (row, count) in enumerate(zip(rows, counts, strict=True))
        ]


def _use_one_thread() -> None:
    torch.get_num_threads()  # A new thread takes the process's count on first use, which would undo the next line.
    torch.set_num_threads(1)

"""The "knowledge-base-qa" pipeline."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import torch
from torch.utils.data import Dataset
from transformers import Pipeline

from mlta.answering import Answerer
from mlta.errors import InputError
from mlta.hub import Shareable
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.knowledge.folder import MANIFEST
from mlta.limits import CHUNK, check_question
from mlta.results import Result
from mlta.scoring import scorer_for
from mlta.shipped import DEFAULT_MODEL, load
from mlta.user_tables import by_field, read_table

if TYPE_CHECKING:
    from mlta.explaining import Explanation

TASK = "knowledge-base-qa"
Examples = str | os.PathLike[str] | Iterable[Any]
_IMPORTING_PROCESS = os.getpid()


class KnowledgeBaseQAPipeline(Shareable, Pipeline):
    """Answers one-fact questions over a knowledge base.

    A question gives a dict, a list or dataset of them gives a list, and a generator gives a generator. A question
    is a text, or a mapping with a "question" field. `min_confidence` and `beam_size` overrule the model's config,
    here or in a call.
    """

    _load_processor: Any = True
    _load_tokenizer: Any = False
    _load_image_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(
        self,
        *args: Any,
        knowledge_base: Any = None,
        read_options: ReadOptions | None = None,
        examples: Examples | None = None,
        precision: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        if self.processor is None:
            raise InputError("This pipeline needs the model's processor. Pass processor=...")
        self.processor.check_fits(self.model.config.to_dict())
        if isinstance(kwargs.get("device"), str | torch.device):  # Under a launcher, the stock pipeline ignores it.
            self.device = self.model.to(kwargs["device"]).device
        self.precision = precision
        self._open(knowledge_base, read_options)
        if examples is not None:
            self.teach(examples)

    def _open(self, knowledge_base: Any, read_options: ReadOptions | None) -> None:
        self.knowledge_base = KnowledgeBase.load(knowledge_base, read_options)
        self.answerer = Answerer(scorer_for(self.model, self.processor, self.precision), self.knowledge_base)
        # `datasets.map` keys its cache by the pickled pipeline, in which the KB is only a path.
        self._manifest = (self.knowledge_base.folder / MANIFEST).read_bytes()

    def teach(self, examples: Examples) -> None:
        """Add examples, which take effect at once: a file, or rows of `question`, `relation` and maybe `inverse`."""
        if isinstance(examples, str | os.PathLike):
            examples = read_table(examples)
        self.answerer.teach([examples] if isinstance(examples, Mapping) else list(_records(examples)))

    @property
    def examples(self) -> list[dict[str, Any]]:
        """What has been taught, as rows that `teach` takes."""
        relations = self.knowledge_base.relations
        return [
            {"question": own.question, "relation": relations[own.edge >> 1], "inverse": bool(own.edge & 1)}
            for own in self.answerer.lessons.examples
        ]

    def with_knowledge_base(self, knowledge_base: Any, read_options: ReadOptions | None = None) -> Self:
        """A pipeline over another KB, without examples, that shares this one's model."""
        other = copy.copy(self)
        other._open(knowledge_base, read_options)
        return other

    def explain(self, question: str) -> "Explanation":
        """Pictures of how the question was read. They show inline in a notebook, and `save` writes them."""
        from mlta.explaining import explain

        return explain(self, question)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := options.keys() - {"min_confidence", "beam_size"}:
            raise TypeError(f"Unknown options {sorted(unknown)}. This pipeline takes min_confidence and beam_size.")
        beam_size, threshold = options.get("beam_size"), options.get("min_confidence")
        if beam_size is not None and not (isinstance(beam_size, int) and beam_size > 0):
            raise InputError(f"beam_size must be a whole number above 0, not {beam_size!r}.")
        if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
            raise InputError(f"min_confidence must be a number from 0 to 1, not {threshold!r}.")
        forward = {"beam_size": options.pop("beam_size")} if "beam_size" in options else {}
        return {}, forward, options

    def __call__(  # type: ignore[override]
        self, inputs: Any, *, batch_size: int | None = None, num_workers: int | None = None, **options: Any
    ) -> Any:
        """`num_workers` has no effect: the cores share each batch."""
        # The stock batching pads one dimension only, so each step here takes a whole chunk of questions.
        if os.getpid() != _IMPORTING_PROCESS:  # A forked worker would wait for its parent's threads for ever.
            torch.set_num_threads(1)
        if isinstance(inputs, Dataset) and not isinstance(inputs, Iterable):
            inputs = list(map(inputs.__getitem__, range(len(inputs))))  # type: ignore[arg-type]
        if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
            return next(self._stream([_text(inputs)], 1, options))
        inputs = _records(inputs)
        texts = (_text(item, f"Question {number}") for number, item in enumerate(inputs, 1))
        size = batch_size or self._batch_size or CHUNK
        if isinstance(inputs, Sized):
            return list(self._stream(list(texts), size, options))
        return self._stream(texts, size, options)

    def _stream(self, inputs: Iterable[Any], size: int, options: dict[str, Any]) -> Iterator[Result]:
        _, forward, after = self._sanitize_parameters(**options)
        remaining = iter(inputs)
        while chunk := list(islice(remaining, size)):
            scored = self._forward(self.preprocess(chunk), **(self._forward_params | forward))
            yield from self.postprocess(scored, **(self._postprocess_params | after))

    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"proposals": self.answerer.propose(input_)}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        return input_tensors | {"scores": self.answerer.score(input_tensors["proposals"], **options)}

    def postprocess(self, model_outputs: Any, **options: Any) -> list[Result]:
        return self.answerer.decide(**model_outputs, **options)


def _text(item: Any, where: str = "") -> str:
    if not isinstance(item, Mapping):
        return check_question(item, where)
    if "question" not in (record := by_field(item)):
        raise InputError("A question given as a mapping needs a 'question' field.")
    return check_question(record["question"], where)


def _records(rows: Any) -> Any:
    """A DataFrame iterates over its headings, so it is turned into rows."""
    return rows.to_dict("records") if hasattr(rows, "to_dict") and hasattr(rows, "columns") else rows


def pipeline(
    knowledge_base: Any = None, model: str | os.PathLike[str] = DEFAULT_MODEL, **options: Any
) -> KnowledgeBaseQAPipeline:
    """A pipeline over a KB.

    Args:
        knowledge_base: Whatever `KnowledgeBase.load` takes. None is the example KB.
        model: The name of a shipped checkpoint, a folder or a Hub id.
        options: `examples`, `min_confidence`, `beam_size`, `precision`, `read_options` or `device`.
    """
    kb = KnowledgeBase.load(knowledge_base, options.pop("read_options", None))
    network, processor = load(model)
    return KnowledgeBaseQAPipeline(network, processor=processor, task=TASK, knowledge_base=kb, **options)

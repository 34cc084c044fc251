"""What each kind of model does before and after Trainer's loop."""

import copy
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlta.modeling_mlta import MltaForKnowledgeBaseQA
from mlta.scoring import scorer_for
from mlta.tokenization import MltaProcessor
from mlta.training.calibration import example_similarity
from mlta.training.data_collator import MltaDataCollator
from mlta.training.instance import new_matchpyramid
from mlta.training.labelling import for_training, label
from mlta.training.negatives import HardNegatives
from mlta.training.recipes import Recipe
from mlta.training.relation_detection import relation_row
from mlta.training.trainer import Setup
from mlta.training.vocabulary import extend_vocabularies
from mlta.user_tables import Row

logger = logging.getLogger("mlta")


class Job:
    """A model and its processor: those of a checkpoint, or else None until `prepare` builds them from the data."""

    def __init__(self, recipe: Recipe, model: Any = None, processor: Any = None) -> None:
        self.recipe, self.model, self.processor = recipe, model, processor

    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        """`train` has the rows of each data set, and all rows have their candidates."""
        raise NotImplementedError

    def finish(self, valid: list[Row]) -> None:
        self.model.config.example_similarity = example_similarity(scorer_for(self.model, self.processor), valid)

    def save(self, folder: str | Path) -> None:
        self.model.save_pretrained(folder)
        self.processor.save_pretrained(folder)

    def pack(self, folder: Path) -> None:
        """Write the compact form in which checkpoints ship."""
        self.model.half()
        self.save(folder)
        self.model.config.dtype = "float32"
        self.model.config.save_pretrained(folder)

    def _extend(self, rows: list[Row]) -> None:
        grown = extend_vocabularies(self.model, self.processor, rows)
        if any(grown.values()):
            logger.info("New tokens: %s", ", ".join(f"{name} +{count:,}" for name, count in grown.items() if count))

    def _with_rivals(self, train: list[Row], valid: list[Row], seed: int) -> Setup:
        # Which relations occur together is a fact about the KB, so the validation pools lend theirs too.
        negatives = HardNegatives([*train, *(for_training(row, False) for row in valid)])
        collator = MltaDataCollator(self.processor, negatives, seed=seed, **self.recipe.collator)
        return Setup(self.model, self.processor, train, [label(row) for row in valid], collator)


class CharacterJob(Job):
    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        config = self.recipe.make_config() if self.model is None else self.model.config
        rows = [for_training(row, config.span_linking) for own in train for row in own]
        if self.model is None:
            self.processor = MltaProcessor.from_data(
                (text for row in rows for text in (row["question"], *row["subject_candidates"])),
                (name for row in rows for name in (row["relation"], *row["relation_candidates"])),
                config.relation_levels,
            )
            self.processor.encode_names = bool(config.linking_pooling)
            self.model = MltaForKnowledgeBaseQA(replace(config, **self.processor.vocabulary_sizes()))
        else:
            self._extend(rows)
        return self._with_rivals(rows, valid, seed)


class InstanceJob(Job):
    """The training questions are the pool. Each is matched with the others, and never with itself."""

    glove: str | None = None

    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        rows, extra = [relation_row(row) for own in train for row in own], self.recipe.extra
        if self.model is None:
            self.model, self.processor = new_matchpyramid(
                rows, self.glove, extra["frequent_words"], **self.recipe.config
            )
            self.processor.shortlist = extra["shortlist"]
        else:
            self._extend(rows)
            self.processor.add_examples(rows)
        logger.info("The pool has %s distinct patterns", f"{len(self.processor.examples.patterns):,}")
        setup = self._with_rivals([for_training(row, False) for row in rows], [*map(relation_row, valid)], seed)
        setup.collator.processor = sampler = copy.copy(self.processor)
        sampler.shortlist = extra["training_shortlist"]
        return setup

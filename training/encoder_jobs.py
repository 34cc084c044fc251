"""Trains a pretrained encoder through low-rank updates: on a user's questions, or on schemas for `general`."""

import json
import logging
import random
from functools import partial
from pathlib import Path
from typing import Any, Self

from safetensors.torch import save_file
from transformers import AutoConfig

from mlta import difference
from mlta.errors import InputError
from mlta.scoring import Scorer, proposer_for
from mlta.training import schema_files
from mlta.training.calibration import calibrate
from mlta.training.data_collator import MltaDataCollator
from mlta.training.jobs import Job
from mlta.training.labelling import for_training, label
from mlta.training.low_rank import LowRank
from mlta.training.mixture import TABLE_SIZE, Mixture, Table, graph_tables, pooled_tables
from mlta.training.recipes import Recipe
from mlta.training.synthetic import World
from mlta.training.trainer import Setup
from mlta.user_tables import Row

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_SURE_SCORE = 15.0
"""Chosen on validation questions for the base model. Another encoder's cosines lie in another range."""
_SHARES = {"schemas": 0.85, "pools": 0.1, "graph": 0.05}

logger = logging.getLogger("mlta")


class EncoderJob(Job):
    """Fine-tuning. Some questions have their relation withheld, so that the model still learns to refuse."""

    base: dict[str, Any] | None = None

    @classmethod
    def from_encoder(cls, recipe: Recipe, name: str, layers: int | None = None) -> Self:
        """New heads on any encoder that has a mask token, or on some layers of a BERT encoder."""
        try:
            folder = difference.fetch_base(name)
            base_config = AutoConfig.from_pretrained(folder)
            encoder: dict[str, Any] = base_config.to_dict() | {"_name_or_path": name}
            encoder |= {own: 0.0 for own, value in encoder.items() if "dropout" in own and isinstance(value, float)}
            encoder |= {"num_hidden_layers": layers} if layers else {}
            config = recipe.make_config(encoder_config=encoder, hidden_size=base_config.hidden_size)
            if recipe.kind == "schemas" and name == BASE_MODEL and "sure_score" not in recipe.config:
                config.sure_score = _SURE_SCORE
            config.pad_token_id = encoder.get("pad_token_id")
            job = cls(recipe, *difference.from_base(folder, config, recipe.extra["evidence"]))
        except InputError:
            raise
        except Exception as error:  # The Hub client's network errors share no base class.
            raise InputError(f"The encoder {name!r} cannot be used: {error}") from error
        revision = None if Path(name).is_dir() else folder.name
        job.base = {"name": name, "revision": revision, "sha256": difference.checksums(folder)}
        return job

    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        rows = [row for own in train for row in own]
        words = len(self.processor.tokenizer)
        self._extend(rows)
        self.low_rank = LowRank(self.model, self.recipe.extra["rank"])
        self.model.encoder.model.get_input_embeddings().requires_grad_(len(self.processor.tokenizer) > words)
        if not all(row.get("reading_subjects") is not None for row in rows):
            return self._with_rivals([for_training(row, True) for row in rows], valid, seed)
        rows = [row | {"varied": True} for row in rows if row["right_subjects"] and row["right_relations"]]
        collator = MltaDataCollator(self.processor, seed=seed, **self.recipe.collator)
        return Setup(self.model, self.processor, rows, [label(row) for row in valid], collator)

    def finish(self, valid: list[Row]) -> None:
        self.trained = self.low_rank.merge()
        if self.base:  # A checkpoint keeps its own calibration.
            super().finish(valid)


class GeneralJob(EncoderJob):
    """The `general` recipe: an encoder that reads any schema from its words."""

    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        """Mix the schemas with each data set, and validate on schemas that are left out."""
        self.low_rank = LowRank(self.model, self.recipe.extra["rank"])
        propose, evidence = partial(proposer_for, self.processor), self.processor.evidence
        collator = MltaDataCollator(self.processor, **self.recipe.collator)
        paths = sorted(schema_files.FOLDER.glob("*.toml"))[: self.recipe.extra["schemas"]]
        level = logger.level
        logger.setLevel(logging.WARNING)
        try:
            worlds = [World(schema_files.read_schema(path), f"{seed}{path.name}", propose, evidence) for path in paths]
        finally:
            logger.setLevel(level)
        rng = random.Random(0)
        left_out = [world for world in worlds if world.schema.left_out]
        worlds = [world for world in worlds if not world.schema.left_out]
        self.valid = [row for world in left_out for _ in range(6) for row in world.table(TABLE_SIZE, rng)]
        sources: list[tuple[Table, float]] = [
            (lambda rng: rng.choice(worlds).table(TABLE_SIZE, rng), _SHARES["schemas"])
        ]
        for rows in train:
            if rows[0].get("reading_subjects") is None:
                sources.append((pooled_tables(rows, collator), _SHARES["pools"]))
            else:
                sources.append((graph_tables(rows), _SHARES["graph"]))
        tables = Mixture(sources, self.recipe.extra["tables"], seed)
        return Setup(self.model, self.processor, tables, self.valid, collator)

    def finish(self, valid: list[Row]) -> None:
        super().finish(self.valid)
        config = self.model.config
        config.temperature, config.min_confidence = calibrate(Scorer(self.model, self.processor), self.valid)
        logger.info("Calibrated: temperature %s, minimum confidence %s", config.temperature, config.min_confidence)

    def pack(self, folder: Path) -> None:
        """Write the difference from the base model."""
        self.model.config.save_pretrained(folder)
        save_file(self.trained, folder / difference.WEIGHTS)
        base = {**(self.base or {}), "evidence": self.processor.evidence}
        (folder / difference.BASE).write_text(json.dumps(base, indent=2) + "\n")

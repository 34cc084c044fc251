"""Prepares and finishes the `general` recipe: a pretrained encoder that reads any schema from its words."""

import json
import logging
import random
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoConfig

from mlta import difference
from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.scoring import Scorer, proposer_for
from mlta.training import schema_files
from mlta.training.calibration import calibrate
from mlta.training.data_collator import MltaDataCollator
from mlta.training.labelling import candidate_set
from mlta.training.low_rank import LowRank
from mlta.training.mixture import TABLE_SIZE, Mixture, Table, graph_tables, pooled_tables
from mlta.training.question_files import Row
from mlta.training.recipes import Recipe
from mlta.training.synthetic import World
from mlta.training.trainer import Setup

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_LEFT_OUT = 14
"""One schema in this many is kept for validation and calibration."""
_SHARES = {"schemas": 0.85, "pools": 0.1, "graph": 0.05}

logger = logging.getLogger("mlta")


class General:
    """Holds what the run needs again at its end."""

    def __init__(self, recipe: Recipe, base_model: str | None) -> None:
        self.recipe, self.base_name = recipe, base_model or BASE_MODEL
        try:
            self.base = difference.fetch_base(self.base_name)
            self.checksums = difference.checksums(self.base)
            base_config = AutoConfig.from_pretrained(self.base)
            encoder: dict[str, Any] = base_config.to_dict() | {"_name_or_path": self.base_name}
            encoder |= {name: 0.0 for name, value in encoder.items() if "dropout" in name and isinstance(value, float)}
            config = recipe.make_config(encoder_config=encoder, hidden_size=base_config.hidden_size)
            config.pad_token_id = encoder.get("pad_token_id")
            self.model, self.processor = difference.from_base(self.base, config, recipe.general["evidence"])
        except InputError:
            raise
        except Exception as error:  # The Hub client's network errors share no base class.
            raise InputError(f"The encoder {self.base_name!r} cannot be used: {error}") from error
        self.low_rank = LowRank(self.model, recipe.general["rank"])
        self.valid: list[Row] = []
        self.trained: dict[str, Tensor] = {}

    def prepare(self, data: list[list[Row]], kb: KnowledgeBase | None, seed: int) -> Setup:
        """Mix the schemas with each data set: candidate sets as they are, other questions through the KB."""
        propose, evidence = partial(proposer_for, self.processor), self.processor.evidence
        collator = MltaDataCollator(self.processor, **self.recipe.collator)
        paths = sorted(schema_files.FOLDER.glob("*.toml"))[: self.recipe.general["schemas"]]
        level = logger.level
        logger.setLevel(logging.WARNING)
        try:
            worlds = [World(schema_files.read_schema(path), f"{seed}{path.name}", propose, evidence) for path in paths]
        finally:
            logger.setLevel(level)
        rng = random.Random(0)
        self.valid = [row for world in worlds[::_LEFT_OUT] for _ in range(6) for row in world.table(TABLE_SIZE, rng)]
        del worlds[::_LEFT_OUT]
        sources: list[tuple[Table, float]] = [
            (lambda rng: rng.choice(worlds).table(TABLE_SIZE, rng), _SHARES["schemas"])
        ]
        for rows in data:
            if "subject_candidates" in rows[0]:
                sources.append((pooled_tables(rows, collator), _SHARES["pools"]))
            elif kb is not None:
                proposer = propose(kb)
                rows = [candidate_set(proposer(row["question"]), row, evidence) for row in rows]
                sources.append((graph_tables(rows), _SHARES["graph"]))
        train = Mixture(sources, self.recipe.general["tables"], seed)
        return Setup(self.model, self.processor, train, self.valid, collator)

    def finish(self) -> None:
        """Merge the updates and calibrate."""
        self.trained, config = self.low_rank.merge(), self.model.config
        config.temperature, config.min_confidence = calibrate(Scorer(self.model, self.processor), self.valid)
        logger.info("Calibrated: temperature %s, minimum confidence %s", config.temperature, config.min_confidence)

    def pack(self, folder: Path) -> None:
        """Write the difference from the base model."""
        self.model.config.save_pretrained(folder)
        save_file(self.trained, folder / difference.WEIGHTS)
        base = {
            "name": self.base_name,
            "revision": None if Path(self.base_name).is_dir() else self.base.name,
            "sha256": self.checksums,
            "evidence": self.processor.evidence,
        }
        (folder / difference.BASE).write_text(json.dumps(base, indent=2) + "\n")

"""`mlta train`: from a recipe's name and data to a saved checkpoint."""

import logging
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from transformers import PreTrainedConfig, set_seed

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.knowledge.readings import Proposer
from mlta.modeling_mlta import MltaConfig
from mlta.shipped import load
from mlta.training import character, download
from mlta.training.general import General
from mlta.training.labelling import candidate_set
from mlta.training.question_files import Row, find_split, read_questions
from mlta.training.recipes import RECIPES, Recipe
from mlta.training.trainer import Setup, find_resume_point, parse_arguments, run_trainer

_DERIVED = ("vocab_size", "encoder_config", "format_version")
_FITTED = ("hidden_size", "temperature", "min_confidence")
"""The general recipe takes these from its encoder and its calibration."""
_SETTABLE = [
    own.name
    for own in fields(MltaConfig)
    if own.name not in PreTrainedConfig.__dataclass_fields__ and not own.name.endswith(_DERIVED)
]

logger = logging.getLogger("mlta")


def train(
    name: str,
    output_dir: str,
    data: Sequence[str] = (),
    kb: Sequence[str] = (),
    model: str | None = None,
    settings: Sequence[str] = (),
    flags: Sequence[str] = (),
    pack: str | None = None,
    read_options: ReadOptions | None = None,
) -> None:
    """Run a recipe. Every input is checked before the first training step.

    Args:
        data: Folders of questions. Without any, SimpleQuestions is downloaded.
        kb: The KB for questions that come without candidates.
        model: A character checkpoint to go on from or, for `general`, the encoder to start from.
        settings: `NAME=VALUE` for the model's config.
        flags: Those of `TrainingArguments`.
        pack: A folder for the compact form in which checkpoints ship.
    """
    recipe = RECIPES[name].overruled(settings, [own for own in _SETTABLE if name != "general" or own not in _FITTED])
    arguments = parse_arguments(recipe, output_dir, flags)
    if pack and Path(pack).exists() and (Path(pack).is_file() or any(Path(pack).iterdir())):
        raise InputError(f"{pack} is not empty. Choose another folder for --pack.")
    if model and settings and not recipe.general:
        raise InputError("--set builds a new model, so it cannot go with --model.")
    if missing := [path for path in kb if not Path(path).exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    if files := [path for path in data if Path(path).is_file() and not recipe.general]:
        raise InputError(f"{files[0]} is one file. Give a folder with a train and a valid split.")
    set_seed(arguments.seed)
    start = General(recipe, model) if recipe.general else load(model) if model else recipe.make_config()
    if isinstance(start, tuple) and start[1].masks_mentions:
        raise InputError(f"The {name} recipe trains character models, and {model!r} has a pretrained encoder.")
    command = {"recipe": name, "model": model, "set": list(settings), "data": [*map(os.path.abspath, (*data, *kb))]}
    resume = find_resume_point(arguments, command)
    if pack:
        Path(pack).mkdir(parents=True, exist_ok=True)

    folders = data or [str(download.simplequestions_folder())]
    paths = [
        [find_split(folder, split) for folder in folders] for split in ("train", "valid")[: 2 - bool(recipe.general)]
    ]
    splits = [[_read_labelled(path) for path in own] for own in paths]
    knowledge = None
    if any("subject_candidates" not in rows[0] for own in splits for rows in own):
        if data and not kb:
            raise InputError("These questions come without candidates, so they need a knowledge base. Add --kb.")
        knowledge = KnowledgeBase.load(list(kb) or download.freebase_sources(), read_options)

    if isinstance(start, General):
        setup = start.prepare(splits[0], knowledge, arguments.seed)
    else:
        train_rows, valid_rows = (_with_candidates(own, knowledge, recipe) for own in splits)
        setup = character.prepare(recipe, start, train_rows, valid_rows, arguments.seed)
    trainer = run_trainer(setup, recipe, arguments, resume)
    if trainer.is_world_process_zero():
        if isinstance(start, General):
            start.finish()
        _save(setup, output_dir)
        if pack and isinstance(start, General):
            start.pack(Path(pack))
        elif pack:
            setup.model.half()  # type: ignore[no-untyped-call]
            _save(setup, pack)
            setup.model.config.dtype = "float32"
            setup.model.config.save_pretrained(pack)
        logger.info("Saved the model in %s", output_dir)


def _read_labelled(path: Path) -> list[Row]:
    rows = read_questions(path)
    if any(not row.get("relation") for row in rows):
        raise InputError(f"{path}: every question for training needs a 'relation'.")
    return rows


def _with_candidates(files: list[list[Row]], kb: KnowledgeBase | None, recipe: Recipe) -> list[Row]:
    rows = [row for own in files for row in own]
    if kb is None:
        return rows
    logger.info("Generating candidates for %s questions", f"{len(rows):,}")
    proposer = Proposer(kb, recipe.candidates)
    return [row if "subject_candidates" in row else candidate_set(proposer(row["question"]), row) for row in rows]


def _save(setup: Setup, folder: str) -> None:
    setup.model.save_pretrained(folder)
    setup.processor.save_pretrained(folder)

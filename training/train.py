"""`mlta train`: from a recipe's name and data to a saved checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from transformers import PreTrainedConfig, set_seed

from mlta.errors import InputError
from mlta.modeling_mlta import MltaConfig
from mlta.training import character
from mlta.training.question_files import find_split, read_questions
from mlta.training.recipes import RECIPES
from mlta.training.trainer import find_resume_point, parse_arguments, run_trainer


def train(name: str, output_dir: str, data: Sequence[str] = (), flags: Sequence[str] = ()) -> None:
    recipe = RECIPES[name]
    arguments = parse_arguments(recipe, output_dir, flags)
    resume = find_resume_point(arguments)
    set_seed(arguments.seed)
    rows = [read_questions(find_split(data[0], split)) for split in ("train", "valid")]
    setup = character.prepare(recipe, MltaConfig(**recipe.config), rows[0], rows[1], arguments.seed)
    run_trainer(setup, recipe, arguments, resume)
    setup.model.save_pretrained(output_dir)
    setup.processor.save_pretrained(output_dir)

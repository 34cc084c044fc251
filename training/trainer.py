"""Sets up and runs Trainer."""

import argparse
import contextlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import torch
from transformers import EarlyStoppingCallback, HfArgumentParser, Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

from mlta.errors import InputError
from mlta.hardware import best_device, prefers_bf16
from mlta.training.data_collator import MltaDataCollator
from mlta.training.metrics import compute_metrics
from mlta.training.recipes import Recipe

_COMMAND = "command.json"
_DEFAULTS = {
    "per_device_eval_batch_size": 128,
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "save_total_limit": 2,
    "load_best_model_at_end": True,
    "metric_for_best_model": "joint_accuracy",
    "restore_callback_states_from_checkpoint": True,
    "remove_unused_columns": False,
    "label_names": ["labels"],
    "logging_steps": 100,
    "report_to": "none",
}


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. After its own flags, `mlta train` takes those of TrainingArguments.")


def parse_arguments(recipe: Recipe, output_dir: str, flags: Sequence[str]) -> TrainingArguments:
    """The recipe's `TrainingArguments`, overruled by command-line flags."""
    parser = _Parser((TrainingArguments,), argument_default=argparse.SUPPRESS, allow_abbrev=False)  # type: ignore[arg-type]
    parser.set_defaults(**(_DEFAULTS | recipe.arguments), output_dir=output_dir)
    values = vars(parser.parse_args(flags))
    device = torch.device("cpu") if values["use_cpu"] else best_device()
    named = {flag.partition("=")[0] for flag in flags}
    if not named & {"--bf16", "--fp16"}:
        values["bf16"] = prefers_bf16(device)
    if device.type == "cpu" and not torch.accelerator.is_available():
        values |= {"use_cpu": True, "dataloader_pin_memory": False}
    if values["eval_strategy"] == "no" or values["save_strategy"] == "no":
        values["load_best_model_at_end"] = False
    try:
        arguments = TrainingArguments(**values)
    except ValueError as error:
        raise InputError(str(error)) from None
    if min(arguments.per_device_train_batch_size, arguments.per_device_eval_batch_size, arguments.learning_rate) <= 0:
        raise InputError("Batch sizes and the learning rate must be above 0.")
    return arguments


def find_resume_point(arguments: TrainingArguments, command: dict[str, Any]) -> str | None:
    """The checkpoint to go on from: the one named, or the last of an unfinished run of the same command."""
    folder, named = Path(arguments.output_dir or "."), arguments.resume_from_checkpoint
    point: str | None = get_last_checkpoint(str(folder)) if folder.is_dir() else None
    if named and named.lower() != "true":
        point = named
    if named and not (point and (Path(point) / "trainer_state.json").is_file()):
        raise InputError(f"{point or folder} is not a checkpoint that Trainer saved.")
    goes_on_here = named and point and Path(point).resolve().parent == folder.resolve()
    if folder.is_file() or ((folder / "config.json").exists() and not goes_on_here):
        raise InputError(f"{folder} already holds a model or is a file. Choose another --output-dir.")
    record = Path(point).parent / _COMMAND if point else None
    if record and record.exists() and json.loads(record.read_bytes()) != command:
        raise InputError(
            f"{point} is from a run with other settings or data (see {record}). Choose another --output-dir."
        )
    if arguments.should_save:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _COMMAND).write_text(json.dumps(command))
    return point


@dataclass
class Setup:
    """Everything that a recipe prepares for Trainer."""

    model: Any
    processor: Any
    train: Any
    valid: Any
    collator: MltaDataCollator


def run_trainer(setup: Setup, recipe: Recipe, arguments: TrainingArguments, resume: str | None) -> Trainer:
    """Train with early stopping, and leave `train_results.json` in the output folder."""
    adadelta = torch.optim.Adadelta, {"lr": arguments.learning_rate, "rho": 0.95, "eps": 1e-6}
    trainer = Trainer(
        model=setup.model,
        args=arguments,
        data_collator=setup.collator,
        train_dataset=setup.train,
        eval_dataset=setup.valid,
        processing_class=setup.processor,
        compute_metrics=compute_metrics,
        callbacks=[EarlyStoppingCallback(recipe.patience)] if arguments.load_best_model_at_end else [],
        optimizer_cls_and_kwargs=adadelta if recipe.adadelta else None,
    )
    with contextlib.redirect_stdout(sys.stderr):
        if resume:
            print(f"Resuming from {resume}")
        metrics = trainer.train(resume_from_checkpoint=resume).metrics
        metrics |= trainer.evaluate()
        trainer.save_metrics("train", metrics, combined=False)
    return trainer

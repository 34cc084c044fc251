"""Sets up and runs Trainer."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from transformers import EarlyStoppingCallback, HfArgumentParser, Trainer, TrainingArguments

from mlta.errors import InputError
from mlta.hardware import best_device, prefers_bf16
from mlta.training.data_collator import MltaDataCollator
from mlta.training.metrics import compute_metrics
from mlta.training.recipes import Recipe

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


class _Arguments(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """With more, Trainer would use DataParallel, which cannot split these batches. A launcher uses them all."""
        return min(super().n_gpu, 1)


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
    if not named & {"--bf16", "--fp16"} and os.environ.get("ACCELERATE_MIXED_PRECISION", "no") == "no":
        values["bf16"] = prefers_bf16(device)
    if device.type == "cpu" and not torch.accelerator.is_available():
        values |= {"use_cpu": True, "dataloader_pin_memory": False}
    if values["eval_strategy"] == "no" or values["save_strategy"] == "no":
        values["load_best_model_at_end"] = False
    try:
        arguments = _Arguments(**values)
    except ValueError as error:
        raise InputError(str(error)) from None
    if min(arguments.per_device_train_batch_size, arguments.per_device_eval_batch_size, arguments.learning_rate) <= 0:
        raise InputError("Batch sizes and the learning rate must be above 0.")
    if arguments.dataloader_persistent_workers:
        raise InputError("With --dataloader_persistent_workers, every epoch would draw the same rivals. Leave it out.")
    return arguments


@dataclass
class Setup:
    """Everything that a recipe prepares for Trainer."""

    model: Any
    processor: Any
    train: Any
    valid: Any
    collator: MltaDataCollator
    loss: Callable[[Any, dict[str, torch.Tensor]], torch.Tensor] | None = None
    """Of the model and a training batch, in place of the model's own."""


class _Trainer(Trainer):
    def __init__(self, setup: Setup, **options: Any) -> None:
        super().__init__(
            model=setup.model,
            data_collator=setup.collator,
            train_dataset=setup.train,
            eval_dataset=setup.valid,
            processing_class=setup.processor,
            **options,
        )
        self._loss = setup.loss

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **options: Any) -> Any:
        if self._loss is None or not model.training:
            return super().compute_loss(model, inputs, *args, **options)
        with self.accelerator.autocast():
            return self._loss(model, inputs)


def run_trainer(setup: Setup, recipe: Recipe, arguments: TrainingArguments, resume: str | None) -> dict[str, float]:
    """Train with early stopping, and return the metrics, which are also left in `train_results.json`."""
    adadelta = torch.optim.Adadelta, {"lr": arguments.learning_rate, "rho": 0.95, "eps": 1e-6}
    stopping = [EarlyStoppingCallback(recipe.patience)] if arguments.load_best_model_at_end else []
    trainer = _Trainer(
        setup,
        args=arguments,
        compute_metrics=compute_metrics,
        callbacks=[setup.collator, *stopping],
        optimizer_cls_and_kwargs=adadelta if recipe.adadelta else None,
    )
    with contextlib.redirect_stdout(sys.stderr):
        if resume and trainer.is_world_process_zero():
            print(f"Resuming from {resume}")
        metrics: dict[str, float] = trainer.train(resume_from_checkpoint=resume).metrics
        metrics |= trainer.evaluate()
        trainer.save_metrics("train", metrics, combined=False)
    trainer.accelerator.unwrap_model(trainer.model_wrapped, keep_fp32_wrapper=False)
    trainer.accelerator.free_memory()
    return metrics

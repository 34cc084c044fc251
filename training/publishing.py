"""What a training run leaves behind: the checkpoint with its card, on disk and on the Hub."""

import logging
import shlex
import tempfile
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from mlta import card, shipped
from mlta.errors import InputError
from mlta.hub import Repository
from mlta.tokenization import MatchPyramidProcessor
from mlta.training.jobs import Job
from mlta.training.trainer import Setup

logger = logging.getLogger("mlta")


def take_repository(arguments: TrainingArguments) -> Repository | None:
    """Open the repository that the flags name, and clear them: Trainer would push the whole folder, token and all."""
    name = arguments.hub_model_id or Path(arguments.output_dir or ".").resolve().name
    repository = Repository(name, arguments.hub_private_repo, arguments.hub_token, arguments.hub_revision)
    wanted = arguments.push_to_hub and arguments.process_index == 0
    arguments.push_to_hub, arguments.hub_token = False, None
    if not wanted:
        return None
    repository.open()
    return repository


def describe(setup: Setup, arguments: TrainingArguments, metrics: dict[str, float]) -> dict[str, Any]:
    """What the card says about Trainer's part of a run."""
    names = ["relation"] if isinstance(setup.processor, MatchPyramidProcessor) else ["subject", "relation", "joint"]
    return {
        "questions": len(setup.train) if isinstance(setup.train, list) else None,
        "accuracies": {own: {"accuracy": metrics[f"eval_{own}_accuracy"], "total": len(setup.valid)} for own in names},
        "settings": {
            "epochs": round(metrics["epoch"], 2),
            "batch size": arguments.train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size,
            "learning rate": arguments.learning_rate,
            "mixed precision": arguments.mixed_precision,
            "seed": arguments.seed,
        },
    }


def save(job: Job, run: dict[str, Any], folder: Path, repository: Repository | None) -> None:
    """`config.json` marks a run as finished, so it arrives last, and a run killed here can still be resumed."""
    encoder = getattr(job.model.config, "encoder_config", None)
    if encoder and Path(encoder.name_or_path).is_dir():
        encoder.name_or_path = ""
    card.record_run(job.model, job.processor, **run)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        job.save(scratch)
        text = card.model_card(job.model, job.processor, repository.id if repository else None)
        Path(scratch, "README.md").write_text(text, "utf-8")
        for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == "config.json"):
            path.replace(folder / path.name)


def upload(folder: Path, repository: Repository) -> None:
    try:
        repository.upload(*shipped.load(folder))
    except Exception as error:  # The Hub client's network errors share no base class.
        branch = f', revision="{repository.revision}"' if repository.revision else ""
        retry = (
            f'import mlta; mlta.pipeline(model="{folder.resolve().as_posix()}").push_to_hub("{repository.id}"{branch})'
        )
        raise InputError(
            f"The upload to {repository.id} failed: {error}\n"
            f"The model is safe in {folder}. To try again:\npython -c {shlex.quote(retry)}"
        ) from error
    logger.info("Pushed the model to %s", repository.id)

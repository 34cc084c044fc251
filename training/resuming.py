"""Finds where an interrupted run goes on."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from mlta import modeling_mlta, tokenization
from mlta.errors import InputError
from mlta.training import processes

_COMMAND = "command.json"


def find_resume_point(arguments: TrainingArguments, command: dict[str, Any]) -> str | None:
    """The checkpoint to go on from: the one named, or the last whole one of an unfinished run of the same command."""
    folder, named = Path(arguments.output_dir or "."), arguments.resume_from_checkpoint
    point = _last_checkpoint(folder, finishing=not named) if not named or named.lower() == "true" else Path(named)
    if named and not (point and _state(point)):
        raise InputError(f"{point or folder} is not a checkpoint that Trainer saved.")
    goes_on_here = named and point and point.resolve().parent == folder.resolve()
    if folder.is_file() or ((folder / "config.json").exists() and not goes_on_here):
        raise InputError(f"{folder} already holds a model or is a file. Choose another --output-dir.")
    if not (folder / _COMMAND).exists() and (taken := [name for name in _outputs() if (folder / name).exists()]):
        raise InputError(f"Training would overwrite {folder / taken[0]}. Choose another --output-dir.")
    record = point.parent / _COMMAND if point else None
    # A checkpoint brings its own learning rate, and its place in the data means nothing under another batch or seed.
    batch = arguments.train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    command = command | {"batch size": batch, "learning rate": arguments.learning_rate, "seed": arguments.seed}
    recorded = json.loads(record.read_bytes()) if record and record.exists() else {}
    if changed := [name for name, value in recorded.items() if command.get(name) != value]:
        raise InputError(
            f"{point} is from a run with other settings or data: {', '.join(changed)} (see {record}). "
            "Choose another --output-dir."
        )
    if len(set(processes.current().gather(point.name if point else None))) > 1:
        raise InputError(f"The machines see different checkpoints in {folder}. Choose a folder that they all share.")
    if arguments.should_save and not (record and recorded and record.parent.resolve() == folder.resolve()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _COMMAND).write_text(json.dumps(command))
    return str(point) if point else None


def _outputs() -> list[str]:
    """The files that a run may write, the model's copy of its code among them."""
    code = [
        path.name for package in (modeling_mlta, tokenization) for path in Path(package.__path__[0]).glob("[a-z]*.py")
    ]
    parts = ["model.safetensors", "processor_config.json", "tokenizer.json", "tokenizer_config.json"]
    return ["README.md", "train_results.json", "rejected.jsonl", *parts, *code]


def _last_checkpoint(folder: Path, finishing: bool) -> Path | None:
    """Trainer would go past an early stop from the checkpoint made at it, so `finishing` takes the one before."""
    steps = {
        int(found[1]): path for path in folder.glob("*") if (found := re.fullmatch(r"checkpoint-(\d+)", path.name))
    }
    for _, path in sorted(steps.items(), reverse=True):
        if state := _state(path):
            stopped = state["stateful_callbacks"]["TrainerControl"]["args"]["should_training_stop"]
            if not (finishing and stopped and state["global_step"] < state["max_steps"]):
                return path
    return None


def _state(checkpoint: Path) -> Any:
    """Trainer's state, which it writes last, or None if the run was killed before the checkpoint was whole."""
    try:
        state = json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return None
    return state if all(map(zipfile.is_zipfile, checkpoint.glob("rng_state*.pth"))) else None

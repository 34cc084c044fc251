"""Resumable `mlta train` and `mlta evaluate` runs for the papers' tables."""

import contextlib
import io
import json
from pathlib import Path

from mlta.cli import main


def mlta(*arguments) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if status := main([str(argument) for argument in arguments]):
            raise SystemExit(status)
    return output.getvalue()


def settings(values: dict) -> list[str]:
    return [part for name, value in values.items() for part in ("--set", f"{name}={json.dumps(value)}")]


def trained(folder: Path, *arguments) -> Path:
    """Train, unless the folder holds a finished run of the same command. An unfinished one goes on."""
    record, command = folder.with_name(f"{folder.name}.command"), " ".join(map(str, arguments))
    if record.exists() and record.read_text() != command:
        raise SystemExit(f"{folder} was trained with other settings. Choose another --out.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(command)
    if not (folder / "config.json").exists():
        mlta("train", *arguments, "--output-dir", folder, "--disable_tqdm", "true")
    return folder


def measured(model: Path, name: str, *arguments) -> dict[str, float]:
    """A model's accuracies in percent, kept in its folder under this name."""
    path = model / f"{name}.measured.json"
    if not path.exists():
        path.write_text(mlta("evaluate", "--model", model, *arguments, "--json"))
    return {measure: 100 * own["accuracy"] for measure, own in json.loads(path.read_text()).items()}


def print_table(title: str, header: list[str], rows) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)

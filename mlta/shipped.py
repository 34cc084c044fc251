"""The checkpoints inside the package, and loading a model by name."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock
from transformers import PreTrainedConfig

from mlta import difference
from mlta.errors import InputError
from mlta.locations import PACKAGE, SHIPPED, cache_folder, check_model_name
from mlta.modeling_mlta import MatchPyramidForRelationClassification, MltaForKnowledgeBaseQA
from mlta.tokenization import MatchPyramidProcessor, MltaProcessor

DEFAULT_MODEL = "general"
FAMILIES: dict[str, tuple[Any, Any]] = {
    "mlta": (MltaForKnowledgeBaseQA, MltaProcessor),
    "matchpyramid": (MatchPyramidForRelationClassification, MatchPyramidProcessor),
}
_NOT_SHIPPED = ("auto_map", "training_run")


def checkpoint(name: str) -> str:
    """The folder of a shipped checkpoint, for `from_pretrained`. `general` downloads its base model on first use."""
    if name not in SHIPPED:
        raise InputError(f"No checkpoint named {name!r} is shipped. Choose {' or '.join(map(repr, SHIPPED))}.")
    return str(_unpacked(PACKAGE / "checkpoints" / name))


def name_of(folder: str) -> str | None:
    """The name of the shipped checkpoint that lies in this folder, if one does."""
    return next((name for name in SHIPPED if Path(folder) == _home(PACKAGE / "checkpoints" / name)), None)


def strip(packed: Path) -> None:
    """Remove what a checkpoint inside the package does not need: its copy of the code, and the record of its run."""
    for path in packed.glob("*.py"):
        path.unlink()
    for path in packed.glob("*config.json"):
        kept = {key: own for key, own in json.loads(path.read_bytes()).items() if key not in _NOT_SHIPPED}
        path.write_text(json.dumps(kept, indent=2) + "\n")


def _home(packed: Path) -> Path:
    """Where the ordinary checkpoint lies: in the folder itself or, if that holds a difference, in the cache."""
    if not (packed / difference.WEIGHTS).exists():
        return packed
    content = b"".join((packed / name).read_bytes() for name in (difference.WEIGHTS, difference.BASE, "config.json"))
    return cache_folder("models") / xxhash.xxh3_128_hexdigest(content)


def _unpacked(packed: Path) -> Path:
    """The ordinary checkpoint, built on first use if it is stored as a difference."""
    if (folder := _home(packed)) == packed:
        return packed
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                difference.assemble(packed, Path(scratch, "model"))
                Path(scratch, "model").rename(folder)
    return folder


def find(model: str | os.PathLike[str]) -> tuple[str, str | None]:
    """What `from_pretrained` takes for a shipped name, a folder or a Hub id, and the type of model there."""
    source = str(Path(model).expanduser()) if str(model).startswith("~") else os.fspath(model)
    check_model_name(source)
    if source in SHIPPED and isinstance(model, str):
        source = checkpoint(source)
    elif Path(source).is_dir():
        source = str(_unpacked(Path(source)))
    with _loading(model):
        return source, PreTrainedConfig.get_config_dict(source)[0].get("model_type")


def load(model: str | os.PathLike[str]) -> tuple[Any, Any]:
    """The model and processor, of either family, of a shipped name, a folder or a Hub id."""
    source, family = find(model)
    with _loading(model):
        if family not in FAMILIES:
            raise ValueError("it has no config.json of an MLTA or MatchPyramid checkpoint")
        network, processor = (part.from_pretrained(source) for part in FAMILIES[family])
    return network, processor


@contextmanager
def _loading(model: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # For a damaged file, tokenizers raises a bare Exception.
        raise InputError(f"The model {os.fspath(model)!r} could not be loaded: {error}") from error

"""The checkpoints inside the package, and loading a model by name."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock
from safetensors import SafetensorError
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


def checkpoint(name: str) -> str:
    """The folder of a shipped checkpoint, for `from_pretrained`. `general` downloads its base model on first use."""
    if name not in SHIPPED:
        raise InputError(f"No checkpoint named {name!r} is shipped. Choose {' or '.join(map(repr, SHIPPED))}.")
    return str(_unpacked(PACKAGE / "checkpoints" / name))


def _unpacked(packed: Path) -> Path:
    """An ordinary checkpoint: the folder itself or, if it holds a difference, the model built from that."""
    if not (packed / difference.WEIGHTS).exists():
        return packed
    content = b"".join((packed / name).read_bytes() for name in (difference.WEIGHTS, difference.BASE, "config.json"))
    models = cache_folder("models")
    folder = models / xxhash.xxh3_128_hexdigest(content)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=models) as scratch:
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
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"The model {os.fspath(model)!r} could not be loaded: {error}") from error

"""The checkpoints inside the package, and loading a model by name."""

import os
import tempfile
from pathlib import Path

import xxhash
from filelock import FileLock
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from mlta import difference
from mlta.errors import InputError
from mlta.locations import PACKAGE, SHIPPED, cache_folder, check_model_name
from mlta.modeling_mlta import MltaConfig, MltaForKnowledgeBaseQA
from mlta.tokenization import MltaProcessor

DEFAULT_MODEL = "general"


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


def load(model: str | os.PathLike[str]) -> tuple[MltaForKnowledgeBaseQA, MltaProcessor]:
    """The model and processor of a shipped name, a folder or a Hub id."""
    source = str(Path(model).expanduser()) if str(model).startswith("~") else os.fspath(model)
    check_model_name(source)
    if source in SHIPPED and isinstance(model, str):
        source = checkpoint(source)
    elif Path(source).is_dir():
        source = str(_unpacked(Path(source)))
    try:
        if PreTrainedConfig.get_config_dict(source)[0].get("model_type") != MltaConfig.model_type:
            raise ValueError("it has no config.json of an MLTA checkpoint")
        return MltaForKnowledgeBaseQA.from_pretrained(source), MltaProcessor.from_pretrained(source)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"The model {os.fspath(model)!r} could not be loaded: {error}") from error

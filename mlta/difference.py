"""A checkpoint stored as its small difference from a pretrained encoder."""

import hashlib
import json
import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from mlta.errors import InputError
from mlta.modeling_mlta import MltaConfig, MltaForKnowledgeBaseQA
from mlta.tokenization import MltaProcessor

WEIGHTS, BASE = "difference.safetensors", "base.json"
DOWN, UP = "lora_down", "lora_up"
"""A linear layer's weight differs from the base model's by `UP @ DOWN`."""
_LAYER = re.compile(r"(?<=encoder\.layer\.)\d+")
_BASE_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def fetch_base(name: str, revision: str | None = None) -> Path:
    """The folder of a base model: a local one, or its files from the Hub or the Hub's cache."""
    if Path(name).is_dir():
        return Path(name)
    paths = [hf_hub_download(name, file, revision=revision) for file in _BASE_FILES]
    return Path(paths[0]).parent


def checksums(folder: Path) -> dict[str, str]:
    """Of the files that decide what the base model computes."""
    sums = {}
    for name in ("model.safetensors", "tokenizer.json"):
        with (folder / name).open("rb") as file:
            sums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return sums


def cut(weights: dict[str, Tensor], count: int) -> dict[str, Tensor]:
    """The weights of a BERT encoder with `count` layers: its first and its last, as the middle ones matter least."""
    numbers = sorted({int(found[0]) for name in weights if (found := _LAYER.search(name))})
    del numbers[(count + 1) // 2 : len(numbers) - count // 2]
    return {
        _LAYER.sub(lambda found: str(numbers.index(int(found[0]))), name): weight
        for name, weight in weights.items()
        if not (found := _LAYER.search(name)) or int(found[0]) in numbers
    }


def from_base(base: Path, config: MltaConfig, evidence: str) -> tuple[MltaForKnowledgeBaseQA, MltaProcessor]:
    """A model with new heads, and as many layers of the base's encoder as the config has."""
    model = MltaForKnowledgeBaseQA(config)
    weights = cut(AutoModel.from_pretrained(base).state_dict(), config.encoder_config.num_hidden_layers)
    model.get_submodule("encoder.model").load_state_dict(weights)
    tokenizer = AutoTokenizer.from_pretrained(base)
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        if (token := getattr(tokenizer, name)) is not None:
            setattr(config, name, token)
    return model, MltaProcessor(tokenizer, evidence=evidence, encode_names=bool(config.linking_pooling))


@torch.no_grad()
def apply_difference(model: MltaForKnowledgeBaseQA, difference: dict[str, Tensor]) -> None:
    """Add the low-rank parts to their layers, and overwrite the other weights named."""
    for name, value in difference.items():
        if name.endswith(UP):
            layer = name.removesuffix(UP)
            model.get_parameter(layer + "weight").addmm_(value.float(), difference[layer + DOWN].float())
        elif not name.endswith(DOWN):
            model.get_parameter(name).copy_(value)


def assemble(packed: Path, folder: Path) -> None:
    """Write the ordinary checkpoint that a packed difference stands for."""
    base = json.loads((packed / BASE).read_bytes())
    try:
        source = fetch_base(base["name"], base["revision"])
    except Exception as error:  # The Hub client's network errors share no base class.
        raise InputError(
            f"The {packed.name!r} model is built on first use from {base['name']}, which is not cached and could not "
            f"be downloaded ({type(error).__name__}). Connect once, or use `--model simplequestions`, which needs no "
            "download."
        ) from error
    if checksums(source) != base["sha256"]:
        raise InputError(f"The copy of {base['name']} in {source} has the wrong checksum. Delete it and try again.")
    model, processor = from_base(source, MltaConfig.from_pretrained(packed), base["evidence"])
    apply_difference(model, load_file(packed / WEIGHTS))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)

"""What the tokenizers and processors share: they load whole or not at all, and go to the Hub privately."""

import copy
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast, ProcessorMixin
from transformers.utils.hub import cached_file

_LOCATION = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class _Private:
    """Vocabularies and pools hold the training data's words, so a new repository is private by default."""

    def push_to_hub(self, *args: Any, private: bool | None = None, **kwargs: Any) -> Any:
        return super().push_to_hub(*args, private=private is not False, **kwargs)  # type: ignore[misc]

    def save_pretrained(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("push_to_hub"):
            kwargs["private"] = kwargs.get("private") is not False
        return super().save_pretrained(*args, **kwargs)  # type: ignore[misc]


class OwnTokenizer(_Private, PreTrainedTokenizerFast):
    """Is saved with its code. By name alone, `AutoTokenizer` would find transformers' own `CharacterTokenizer`."""

    _auto_class: Any = "AutoTokenizer"


class CheckedProcessor(_Private, ProcessorMixin):
    """Is saved with its code, and refuses a checkpoint whose parts are missing or do not fit each other."""

    _auto_class: Any = "AutoProcessor"

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        source, location = pretrained_model_name_or_path, {name: kwargs[name] for name in _LOCATION if name in kwargs}
        cached_file(source, "processor_config.json", **location)
        if kwargs.get("tokenizer") is None:
            kwargs["tokenizer"] = _load_tokenizer(source, location)
        processor: Any = super().from_pretrained(source, **kwargs)
        if config := cached_file(source, "config.json", _raise_exceptions_for_missing_entries=False, **location):
            (processor[0] if isinstance(processor, tuple) else processor).check_fits(_read(config))
        return processor

    def vocabulary_sizes(self) -> dict[str, int]:
        raise NotImplementedError

    def check_fits(self, config: Mapping[str, Any]) -> None:
        """Raise `ValueError` unless a model with this config reads the ids that this processor makes."""
        needs: dict[str, Any] = self.vocabulary_sizes()
        if levels := getattr(self, "vocabularies", None):
            needs["relation_levels"] = [level for level, _ in levels]
        elif getattr(self, "reads_directions", False):
            # A pretrained encoder's table may have spare rows.
            config = {"vocab_size": min(needs["vocab_size"], (config.get("encoder_config") or {}).get("vocab_size", 0))}
        for name, needed in needs.items():
            if (found := config.get(name)) != needed:
                raise ValueError(
                    f"The processor does not fit the model: it needs {name}={needed}, and the model has {found}. "
                    "Take both from the same checkpoint."
                )

    def to_dict(self) -> dict[str, Any]:
        """The stock method first copies every attribute, which takes seconds with the encoded pool among them."""
        bare = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(bare, name)
        return ProcessorMixin.to_dict(bare)


def _read(path: Any) -> Any:
    return json.loads(Path(path).read_bytes())


def _load_tokenizer(source: Any, location: dict[str, Any]) -> Any:
    """Both files are asked for, since a stock tokenizer that lacks them loads with an empty vocabulary."""
    cached_file(source, "tokenizer.json", **location)
    name = _read(cached_file(source, "tokenizer_config.json", **location)).get("tokenizer_class")
    for own in OwnTokenizer.__subclasses__():
        if own.__name__ == name:
            return own.from_pretrained(source, **location)
    return AutoTokenizer.from_pretrained(source, config=PreTrainedConfig(), trust_remote_code=False, **location)

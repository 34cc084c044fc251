"""The settings behind each `mlta train` recipe."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from transformers import PreTrainedConfig

from mlta.errors import InputError
from mlta.modeling_mlta import MatchPyramidConfig, MltaConfig

Kind = Literal["character", "encoder", "schemas", "instance"]
_DERIVED = ("vocab_size", "encoder_config", "format_version")
_FITTED = ("hidden_size", "temperature", "min_confidence", "example_similarity")
"""With a pretrained encoder, these come from it and from the calibration."""


@dataclass(frozen=True)
class Recipe:
    """What is trained, and the fields of its config, of `TrainingArguments` and of the collator."""

    kind: Kind
    config: dict[str, Any]
    arguments: dict[str, Any]
    collator: dict[str, Any] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    """Settings of the processor and of the data."""
    candidates: Literal["paper"] | None = None
    adadelta: bool = False
    patience: int = 3

    def make_config(self, **more: Any) -> Any:
        try:
            return self._config_class(**self.config | more)
        except (ValueError, TypeError) as error:
            raise InputError(str(error)) from None

    @property
    def _config_class(self) -> type[PreTrainedConfig]:
        return MatchPyramidConfig if self.kind == "instance" else MltaConfig

    def overruled(self, settings: Sequence[str]) -> "Recipe":
        """This recipe with `NAME=VALUE` settings applied. A value is JSON, or else plain text."""
        fixed = (*PreTrainedConfig.__dataclass_fields__, *(_FITTED if self.kind in ("schemas", "encoder") else ()))
        own = [
            one.name for one in fields(self._config_class) if one.name not in fixed and not one.name.endswith(_DERIVED)
        ]
        config, collator, extra = dict(self.config), dict(self.collator), dict(self.extra)
        homes = dict.fromkeys(own, config) | dict.fromkeys(collator, collator) | dict.fromkeys(extra, extra)
        for setting in settings:
            name, equals, text = setting.partition("=")
            if not equals or name not in homes:
                raise InputError(f"--set {setting}: expected NAME=VALUE, with one of {', '.join(homes)}.")
            try:
                value = json.loads(text)
            except json.JSONDecodeError:
                value = text.split(",") if name in ("relation_levels", "channels") else text
            if name not in own and (expected := _expected(name, value)):
                raise InputError(f"--set {setting}: expected {expected}.")
            homes[name][name] = value
        return replace(self, config=config, collator=collator, extra=extra)


def _expected(name: str, value: Any) -> str | None:
    """What a setting outside the config must be, if the value is not that."""
    if name == "evidence":
        return None if value in ("none", "kind", "example") else "none, kind or example"
    if name == "encoder":
        return None if isinstance(value, str) else "a Hub id or a folder"
    if name.endswith("_share"):
        return None if type(value) in (int, float) and 0 <= value < 1 else "a number from 0 to below 1"
    unbounded = value is None and name in ("shortlist", "max_negatives")
    return None if unbounded or (type(value) is int and value > 1) else "a count above 1"


RECIPES = {
    "mlta-paper": Recipe(
        "character",
        config={},
        arguments={
            "per_device_train_batch_size": 16,
            "num_train_epochs": 50,
            "learning_rate": 1.0,
            "lr_scheduler_type": "constant",
            "max_grad_norm": 0.0,
        },
        candidates="paper",
        adadelta=True,
    ),
    "mlta": Recipe(
        "character",
        config={
            "span_linking": True,
            "level_fusion": "scores",
            "cosine_scale": 12.0,
            "dropout": 0.1,
            "beam_size": 3,
            "min_confidence": 0.3,
        },
        arguments={
            "per_device_train_batch_size": 128,
            "num_train_epochs": 5,
            "learning_rate": 5e-3,
            "warmup_steps": 0.04,
            "weight_decay": 0.05,
            "adam_beta2": 0.98,
        },
        collator={"max_negatives": 12, "refusal_share": 0.05, "unseen_share": 0.05},
    ),
    "general": Recipe(
        "schemas",
        config={
            "linking_pooling": None,
            "span_linking": True,
            "relation_levels": ["word"],
            "relation_attention_size": 128,
            "level_fusion": "scores",
            "word_overlap": True,
            "cosine_scale": 20.0,
            "beam_size": 12,
        },
        arguments={
            "per_device_train_batch_size": 2,
            "num_train_epochs": 1,
            "learning_rate": 1e-3,
            "warmup_steps": 0.05,
            "weight_decay": 0.01,
            "eval_strategy": "steps",
            "save_strategy": "steps",
            "eval_steps": 0.2,
            "save_steps": 0.2,
        },
        collator={"max_negatives": 4, "refusal_share": 0.04},
        extra={"evidence": "example", "rank": 32, "schemas": 1000, "tables": 10000},
    ),
    "matchpyramid-paper": Recipe(
        "instance",
        config={},
        arguments={"per_device_train_batch_size": 64, "num_train_epochs": 10, "learning_rate": 2e-3},
        collator={"max_negatives": None},
        extra={"shortlist": None, "training_shortlist": 24, "frequent_words": 20_000},
    ),
    "matchpyramid": Recipe(
        "instance",
        config={"lstm_size": 128, "dropout": 0.2, "word_dropout": 0.05, "neighbours": 1, "min_confidence": 0.3},
        arguments={
            "per_device_train_batch_size": 128,
            "num_train_epochs": 5,
            "learning_rate": 5e-3,
            "warmup_steps": 0.04,
            "adam_beta2": 0.98,
        },
        collator={"max_negatives": 24, "refusal_share": 0.02},
        extra={"shortlist": 8, "training_shortlist": 16, "frequent_words": 20_000},
    ),
}

RECIPES["distil"] = replace(
    RECIPES["general"],
    arguments=RECIPES["general"].arguments | {"load_best_model_at_end": False},
    extra={"encoder": None, "layers": 4, "rank": 96, "state_weight": 20, "garbled_share": 0.3}
    | {"schemas": 1000, "tables": 10000},
)

_TUNING = {"per_device_train_batch_size": 16, "warmup_steps": 0.1, "load_best_model_at_end": False}
FINETUNING = {
    "encoder": Recipe(
        "encoder",
        config=RECIPES["general"].config,
        arguments=_TUNING | {"num_train_epochs": 3, "learning_rate": 5e-4},
        collator={"max_negatives": 8, "refusal_share": 0.1},
        extra={"evidence": "example", "rank": 32},
    ),
    "character": replace(RECIPES["mlta"], arguments=_TUNING | {"num_train_epochs": 10, "learning_rate": 1e-3}),
    "instance": replace(RECIPES["matchpyramid"], arguments=_TUNING | {"num_train_epochs": 10, "learning_rate": 2e-3}),
}
"""The `finetune` recipe, for each kind of model that it may start from."""
_FEWEST_STEPS, _MOST_EPOCHS = 300, 40


def for_few_questions(recipe: Recipe, count: int | None) -> Recipe:
    """A benchmark's schedule would give a user's few questions a handful of steps, too few to learn from scratch."""
    batch, epochs = (recipe.arguments[name] for name in ("per_device_train_batch_size", "num_train_epochs"))
    if not count or recipe.kind not in ("character", "instance") or count * epochs >= _FEWEST_STEPS * batch:
        return recipe
    steps = math.ceil(count / _TUNING["per_device_train_batch_size"])
    epochs = max(epochs, min(_MOST_EPOCHS, math.ceil(_FEWEST_STEPS / steps)))
    # A few held-out questions cannot tell the best epoch.
    return replace(recipe, arguments=recipe.arguments | _TUNING | {"num_train_epochs": epochs})

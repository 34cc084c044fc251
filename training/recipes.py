"""The settings behind each `mlta train` recipe."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from mlta.errors import InputError
from mlta.modeling_mlta import MltaConfig


@dataclass(frozen=True)
class Recipe:
    """Fields of `MltaConfig`, of `TrainingArguments` and of the collator, and how candidates are generated."""

    config: dict[str, Any]
    arguments: dict[str, Any]
    collator: dict[str, Any] = field(default_factory=dict)
    general: dict[str, Any] = field(default_factory=dict)
    """For a pretrained encoder: its evidence and rank, and how many schemas and tables it trains on."""
    candidates: Literal["words", "paper"] = "words"
    adadelta: bool = False
    patience: int = 3

    def make_config(self, **more: Any) -> MltaConfig:
        try:
            return MltaConfig(**self.config, **more)
        except (ValueError, TypeError) as error:
            raise InputError(str(error)) from None

    def overruled(self, settings: Sequence[str], config_fields: Sequence[str]) -> "Recipe":
        """This recipe with `NAME=VALUE` settings applied. A value is JSON, or else plain text."""
        config, general = dict(self.config), dict(self.general)
        for setting in settings:
            name, equals, text = setting.partition("=")
            if not equals or name not in (*config_fields, *general):
                raise InputError(
                    f"--set {setting}: expected NAME=VALUE, with one of {', '.join([*config_fields, *general])}."
                )
            try:
                value = json.loads(text)
            except json.JSONDecodeError:
                value = text.split(",") if name == "relation_levels" else text
            if name in general and not (
                value in ("none", "kind", "example") if name == "evidence" else _is_count(value)
            ):
                raise InputError(
                    f"--set {setting}: evidence is none, kind or example, and the others are counts above 1."
                )
            (general if name in general else config)[name] = value
        return replace(self, config=config, general=general)


def _is_count(value: object) -> bool:
    return type(value) is int and value > 1


RECIPES = {
    "mlta-paper": Recipe(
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
        general={"evidence": "example", "rank": 32, "schemas": 1000, "tables": 10000},
    ),
}

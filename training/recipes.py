"""The settings behind each `mlta train` recipe."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Recipe:
    """Fields of `MltaConfig`, of `TrainingArguments` and of the collator, and how candidates are generated."""

    config: dict[str, Any]
    arguments: dict[str, Any]
    collator: dict[str, Any] = field(default_factory=dict)
    candidates: Literal["words", "paper"] = "words"
    adadelta: bool = False
    patience: int = 3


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
}

"""What both model families share: configs that check their values, and models that load whole or not at all."""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, initialization

from .recurrence import BiLstm

FORMAT_VERSION = 1
IMPOSSIBLE = -1e4
"""The score of padding and of readings that the search dropped."""
RIGHT = 3
"""The label of a right reading: 1 for the subject plus 2 for the relation."""


class CheckedConfig(PreTrainedConfig):
    """The fields that turn scores into answers.

    Args:
        temperature: Divides the scores before they become confidences.
        min_confidence: The default confidence below which a pipeline gives no answer.
        example_similarity: The cosine above which an example taught to a pipeline votes on a question.
    """

    _auto_class: ClassVar[str | None] = "AutoConfig"

    temperature: float = 1.0
    min_confidence: float = 0.5
    example_similarity: float = 0.9
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("pad_token_id", 0)  # That of this package's tokenizers, which Trainer compares it with.
        super().__post_init__(**kwargs)  # type: ignore[no-untyped-call]
        self.check()

    def check(self) -> None:
        """Raise `ValueError` for a value that the model cannot be built from."""
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This checkpoint has format {self.format_version}. Upgrade mlta to load it.")
        self._positive("temperature")
        self._shares("min_confidence", "example_similarity")

    def _counts(self, *names: str) -> None:
        for name in names:
            self._expect(name, type(value := getattr(self, name)) is int and value > 0, "a whole number above 0")

    def _positive(self, *names: str) -> None:
        for name in names:
            self._expect(name, type(value := getattr(self, name)) in (int, float) and value > 0, "a number above 0")

    def _shares(self, *names: str) -> None:
        for name in names:
            holds = type(value := getattr(self, name)) in (int, float) and 0 <= value < 1
            self._expect(name, holds, "a number from 0 to below 1")

    def _choose(self, name: str, choices: Sequence[object]) -> None:
        self._expect(name, getattr(self, name) in choices, f"one of {list(choices)}")

    def _choose_some(self, name: str, choices: Sequence[str]) -> None:
        chosen = list(getattr(self, name))
        self._expect(name, 0 < len(chosen) == len(set(chosen) & set(choices)), f"some of {list(choices)}")
        setattr(self, name, chosen)

    def _expect(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {expected}, not {getattr(self, name)!r}.")


class CheckedModel(PreTrainedModel):
    """Loads as fp32, refuses weights that do not fit its config, is saved with its code and is pushed privately."""

    _auto_class: Any = "AutoModel"
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def __init__(self, config: CheckedConfig) -> None:
        config.check()
        super().__init__(config)
        self.training_passes = 0
        """Tells a cache that the weights may have changed, which a fused optimizer leaves no other sign of."""
        self.register_forward_pre_hook(_count_pass)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Self:
        """Load a checkpoint from safetensors, as fp32 unless `dtype` is given. One that lacks weights is an error."""
        wants_report = kwargs.pop("output_loading_info", False)
        if kwargs.get("dtype") in (None, "auto"):
            kwargs["dtype"] = torch.float32
        kwargs["use_safetensors"] = True
        loaded: Any = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if missing := loaded[1]["missing_keys"]:
            raise OSError(f"The checkpoint lacks weights that its config needs: {', '.join(sorted(missing))}.")
        if unused := loaded[1]["unexpected_keys"]:
            raise OSError(f"The checkpoint has {len(unused)} weights that its config has no place for: {min(unused)}.")
        model: Self = loaded if wants_report else loaded[0]
        return model

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("push_to_hub"):
            kwargs["private"] = kwargs.get("private") is not False
        super().save_pretrained(*args, **kwargs)

    def push_to_hub(self, *args: Any, private: bool | None = None, **kwargs: Any) -> Any:
        """Upload the model, without its processor. A new repository is private unless `private` is False."""
        return super().push_to_hub(*args, private=private is not False, **kwargs)

    def _replicate_for_data_parallel(self) -> NoReturn:
        raise RuntimeError(
            "DataParallel cannot split this model's batches. Start the script with torchrun or `accelerate launch`, "
            "or show it one GPU with CUDA_VISIBLE_DEVICES=0."
        )

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.5)
        elif isinstance(module, nn.Linear):
            initialization.xavier_uniform_(module.weight)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        elif isinstance(module, BiLstm):
            for weight in (module.input_weight, module.hidden_weight):
                initialization.normal_(weight, std=weight.shape[-1] ** -0.5)
            opened = torch.tensor([0.0, 1, 0, 0]).repeat_interleave(module.bias.shape[1] // 4)  # The forget gates.
            initialization.copy_(module.bias, opened.expand_as(module.bias))


def _count_pass(model: Any, _: Any) -> None:
    model.training_passes += torch.is_grad_enabled()


def likelihood_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The negative log probability of the right columns, averaged over the batch. [B, 1 + K] -> []"""
    right = (labels == RIGHT) & (logits > IMPOSSIBLE)
    losses = logits.logsumexp(1) - logits.masked_fill(~right, IMPOSSIBLE).logsumexp(1)
    return (losses * right.any(1)).mean()

"""The `distil` recipe: a `general` model with fewer layers, which learns to imitate the whole one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from mlta import difference, shipped
from mlta.errors import InputError
from mlta.modeling_mlta.sequences import Layout
from mlta.training.encoder_jobs import BASE_MODEL, GeneralJob
from mlta.training.recipes import Recipe
from mlta.training.trainer import Setup
from mlta.user_tables import Row

_TEMPERATURE = 2.0


class DistilJob(GeneralJob):
    """Keeps the teacher's first and last layers, and its heads."""

    teacher: Any

    @classmethod
    def from_teacher(cls, recipe: Recipe, name: str) -> Self:
        teacher, processor = shipped.load(name)
        encoder, kept = getattr(teacher.config, "encoder_config", None), recipe.extra["layers"]
        if encoder is None or encoder.model_type != "bert" or encoder.num_hidden_layers <= kept:
            raise InputError(f"distil needs a --model with a BERT encoder of more than {kept} layers, unlike {name!r}.")
        settings = {own: getattr(teacher.config, own) for own in recipe.config}
        recipe = replace(recipe, config=settings, extra=recipe.extra | {"evidence": processor.evidence})
        job = cls.from_encoder(recipe, recipe.extra["encoder"] or encoder.name_or_path or BASE_MODEL, kept)
        if not torch.equal(*(own.encoder.model.get_input_embeddings().weight for own in (job.model, teacher))):
            raise InputError(f"{name!r} has another vocabulary than its encoder. Name that with --set encoder=NAME.")
        job.teacher = teacher.eval()
        return job

    def prepare(self, train: list[list[Row]], valid: list[Row], seed: int) -> Setup:
        setup = super().prepare(train, valid, seed)
        self.low_rank.approach(difference.cut(self.teacher.state_dict(), self.recipe.extra["layers"]))
        vocabulary = self.processor.tokenizer.get_vocab().items()
        self.words = torch.tensor(sorted(id_ for word, id_ in vocabulary if word.removeprefix("##").isalnum()))
        return replace(setup, loss=self._loss)

    def _loss(self, model: Any, batch: dict[str, Tensor]) -> Tensor:
        """From the labels, the teacher's scores, and its token states."""
        if self.teacher.device != self.model.device:
            self.teacher.to(self.model.device)
        garbled = self._garbled(batch["input_ids"], batch["relation_input_ids"][:, 0])
        with _states_of(self.teacher) as wanted, torch.no_grad():
            taught = self.teacher(**batch).logits
            self.teacher.encoder.questions(garbled, Layout(garbled >= 0))
        with _states_of(self.model) as states:
            output = model(**batch)
            self.model.encoder.questions(garbled, Layout(garbled >= 0))
        own, goal = ((logits / _TEMPERATURE).log_softmax(1) for logits in (output.logits, taught))
        imitation = _TEMPERATURE**2 * functional.kl_div(own, goal, reduction="batchmean", log_target=True)
        target = torch.cat(wanted).float()
        distance = functional.mse_loss(torch.cat(states).float(), target) / target.square().mean()
        loss: Tensor = (output.loss + imitation) / 2 + self.recipe.extra["state_weight"] * distance
        return loss

    def _garbled(self, *texts: Tensor) -> Tensor:
        """Some of the texts with random words in them, so that the student also learns words that the data lacks."""
        width = max(own.shape[1] for own in texts)
        ids = torch.cat([functional.pad(own, (0, width - own.shape[1]), value=-1) for own in texts])
        count = max(1, round(len(ids) * self.recipe.extra["garbled_share"]))
        ids, words = ids[torch.randperm(len(ids), device=ids.device)[:count]], self.words.to(ids.device)
        replaced = torch.rand(ids.shape, device=ids.device) < torch.rand(count, 1, device=ids.device)
        return torch.where(replaced & torch.isin(ids, words), words[torch.randint_like(ids, len(words))], ids)


@contextmanager
def _states_of(model: Any) -> Iterator[list[Tensor]]:
    """Collects the state of each token that the model's encoder reads."""
    states: list[Tensor] = []

    def collect(module: Any, args: Any, kwargs: dict[str, Tensor], output: Any) -> None:
        states.append(output.last_hidden_state[kwargs["attention_mask"]])

    with model.encoder.model.register_forward_hook(collect, with_kwargs=True):
        yield states

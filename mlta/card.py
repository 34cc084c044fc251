"""The model card, written from a record of the training run that the config carries."""

import json
from typing import Any

import torch
import xxhash
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from mlta import shipped
from mlta.locations import PACKAGE

_TASK = "question-answering"
SIMPLEQUESTIONS = "SimpleQuestions, by Bordes, Usunier, Chopra and Weston (2015), CC BY 3.0."
_SHIPPED_CREDITS = {
    "simplequestions": [SIMPLEQUESTIONS, "The subject candidates released by Wang, Ling and Hu (2019)."],
    "general": [
        SIMPLEQUESTIONS,
        "SimpleQuestions mapped to Wikidata, by Diefenbach et al. (2017), with a sample of Wikidata (CC0).",
        "all-MiniLM-L6-v2, by the sentence-transformers project, Apache 2.0.",
    ],
}


def inherited_credits(model: Any) -> list[str]:
    """The public data and models behind a checkpoint, as far as they are known."""
    if run := getattr(model.config, "training_run", None):
        return list(run["credits"])
    name = shipped.name_of(model.name_or_path)
    return [f"The `{name}` checkpoint of mlta, Apache 2.0.", *_SHIPPED_CREDITS[name]] if name else []


def keep_credits(model: Any) -> None:
    """A shipped checkpoint is known by its folder, so a copy needs the credits in its config."""
    if not getattr(model.config, "training_run", None) and (credits := inherited_credits(model)):
        model.config.training_run = {"credits": credits}


def record_run(model: Any, processor: Any, **run: Any) -> None:
    """Keep a run's `recipe`, `questions`, `settings`, `accuracies` and `credits` in the config."""
    model.config.training_run = run | {"fingerprint": _fingerprint(model, processor)}


def _fingerprint(model: Any, processor: Any) -> str:
    """Changes with the weights and with the pool, so that a card never claims the results of an earlier state."""
    digest = xxhash.xxh3_64(json.dumps(processor.to_dict() | {"auto_map": None}, sort_keys=True).encode())
    for _, weight in sorted(model.state_dict().items()):
        digest.update(weight.cpu().flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def model_card(model: Any, processor: Any, repo_id: str | None = None) -> str:
    """The text of a README.md. It holds no path, question or name of the user's, and no licence for their data."""
    run = getattr(model.config, "training_run", None)
    measured = run if run and run.get("fingerprint") == _fingerprint(model, processor) else None
    encoder = getattr(getattr(model.config, "encoder_config", None), "name_or_path", None) or None
    results = [
        EvalResult(_TASK, "custom", "Validation questions", "accuracy", own["accuracy"], metric_name=f"{name} accuracy")
        for name, own in sorted((measured["accuracies"] if measured else {}).items())
    ]
    title = (repo_id or model.config.model_type).rpartition("/")[2]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=_TASK,
        tags=sorted({"knowledge-base-qa", "mlta", model.config.model_type}),
        base_model=encoder,
        model_name=title,
        eval_results=results or None,
        inference=False,
    )
    card = ModelCard.from_template(
        metadata,
        template_str=(PACKAGE / "card.md.jinja").read_text("utf-8"),
        title=title,
        source=repo_id or "FOLDER_OR_HUB_ID",
        instance_based=model.config.model_type == "matchpyramid",
        encoder=processor.reads_directions,
        weights=model.num_parameters(),
        run=measured,
        credits=inherited_credits(model),
    )
    return f"{card}\n"

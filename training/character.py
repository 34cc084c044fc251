"""Prepares the character model and its data for the `mlta` and `mlta-paper` recipes."""

from dataclasses import replace

from mlta.modeling_mlta import MltaConfig, MltaForKnowledgeBaseQA
from mlta.tokenization import MltaProcessor
from mlta.training.data_collator import MltaDataCollator
from mlta.training.labelling import for_training, label
from mlta.training.negatives import HardNegatives
from mlta.training.question_files import Row
from mlta.training.recipes import Recipe
from mlta.training.trainer import Setup


def prepare(
    recipe: Recipe,
    start: MltaConfig | tuple[MltaForKnowledgeBaseQA, MltaProcessor],
    train: list[Row],
    valid: list[Row],
    seed: int,
) -> Setup:
    """Go on from a checkpoint, or build a new model from a config, with vocabularies learned from `train`."""
    config = start if isinstance(start, MltaConfig) else start[0].config
    train = [for_training(row, config.span_linking) for row in train]
    # Which relations occur together is a fact about the KB, so the validation pools lend theirs too.
    negatives = HardNegatives([*train, *(for_training(row, False) for row in valid)])
    if isinstance(start, MltaConfig):
        processor = MltaProcessor.from_data(
            (text for row in train for text in (row["question"], *row["subject_candidates"])),
            (name for row in train for name in (row["relation"], *row["relation_candidates"])),
            config.relation_levels,
        )
        processor.encode_names = bool(config.linking_pooling)
        model = MltaForKnowledgeBaseQA(replace(config, **processor.vocabulary_sizes()))  # type: ignore[arg-type]
    else:
        model, processor = start
    collator = MltaDataCollator(processor, negatives, seed=seed, **recipe.collator)
    return Setup(model, processor, train, [label(row) for row in valid], collator)

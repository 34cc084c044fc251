"""Answer one-fact questions over a knowledge base."""

import importlib
from typing import TYPE_CHECKING, Any

from mlta.errors import InputError
from mlta.import_hook import register_with_transformers

if TYPE_CHECKING:
    from mlta.hub import push_to_hub as push_to_hub
    from mlta.knowledge import KnowledgeBase as KnowledgeBase
    from mlta.knowledge import ReadOptions as ReadOptions
    from mlta.modeling_mlta import MatchPyramidConfig as MatchPyramidConfig
    from mlta.modeling_mlta import MatchPyramidForRelationClassification as MatchPyramidForRelationClassification
    from mlta.modeling_mlta import MltaConfig as MltaConfig
    from mlta.modeling_mlta import MltaForKnowledgeBaseQA as MltaForKnowledgeBaseQA
    from mlta.question_answering import KnowledgeBaseQAPipeline as KnowledgeBaseQAPipeline
    from mlta.question_answering import pipeline as pipeline
    from mlta.relation_classifier import RelationClassifier as RelationClassifier
    from mlta.shipped import checkpoint as checkpoint
    from mlta.tokenization import CharacterTokenizer as CharacterTokenizer
    from mlta.tokenization import GloveTokenizer as GloveTokenizer
    from mlta.tokenization import MatchPyramidProcessor as MatchPyramidProcessor
    from mlta.tokenization import MltaProcessor as MltaProcessor
    from mlta.training.data_collator import MltaDataCollator as MltaDataCollator
    from mlta.training.instance import new_matchpyramid as new_matchpyramid
    from mlta.training.loaders import derive_relation_detection as derive_relation_detection
    from mlta.training.loaders import generate_candidate_sets as generate_candidate_sets
    from mlta.training.loaders import load_candidate_sets as load_candidate_sets
    from mlta.training.loaders import load_questions as load_questions
    from mlta.training.loaders import load_relation_detection as load_relation_detection
    from mlta.training.loaders import load_simplequestions as load_simplequestions
    from mlta.training.metrics import METRIC_PATH as METRIC_PATH
    from mlta.training.metrics import compute_metrics as compute_metrics
    from mlta.training.qa_metric import KnowledgeBaseQAMetric as KnowledgeBaseQAMetric
    from mlta.training.vocabulary import extend_vocabularies as extend_vocabularies

# Each name is imported on first use.
_MODULES = {
    "hub": ("push_to_hub",),
    "knowledge": ("KnowledgeBase", "ReadOptions"),
    "modeling_mlta": (
        "MatchPyramidConfig",
        "MatchPyramidForRelationClassification",
        "MltaConfig",
        "MltaForKnowledgeBaseQA",
    ),
    "question_answering": ("KnowledgeBaseQAPipeline", "pipeline"),
    "relation_classifier": ("RelationClassifier",),
    "shipped": ("checkpoint",),
    "tokenization": ("CharacterTokenizer", "GloveTokenizer", "MatchPyramidProcessor", "MltaProcessor"),
    "training.data_collator": ("MltaDataCollator",),
    "training.instance": ("new_matchpyramid",),
    "training.loaders": (
        "derive_relation_detection",
        "generate_candidate_sets",
        "load_candidate_sets",
        "load_questions",
        "load_relation_detection",
        "load_simplequestions",
    ),
    "training.metrics": ("METRIC_PATH", "compute_metrics"),
    "training.qa_metric": ("KnowledgeBaseQAMetric",),
    "training.vocabulary": ("extend_vocabularies",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlta' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mlta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)


register_with_transformers()

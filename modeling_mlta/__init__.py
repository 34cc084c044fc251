"""Configs and models: tensors in, scores out."""

from .configuration_matchpyramid import MatchPyramidConfig
from .configuration_mlta import MltaConfig
from .modeling_matchpyramid import MatchPyramidForRelationClassification
from .modeling_mlta import MltaForKnowledgeBaseQA, MltaOutput

__all__ = [
    "MatchPyramidConfig",
    "MatchPyramidForRelationClassification",
    "MltaConfig",
    "MltaForKnowledgeBaseQA",
    "MltaOutput",
]

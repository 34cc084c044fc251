"""Configs and models: tensors in, scores out."""

from .configuration_mlta import MltaConfig
from .modeling_mlta import MltaForKnowledgeBaseQA, MltaOutput

__all__ = ["MltaConfig", "MltaForKnowledgeBaseQA", "MltaOutput"]

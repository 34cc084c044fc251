"""File readers, the KB store, the name index and candidate generation. Nothing here imports torch."""

from mlta.knowledge.knowledge_base import KnowledgeBase
from mlta.knowledge.readers import ReadOptions

__all__ = ["KnowledgeBase", "ReadOptions"]

"""Tokenizers, and the processor that turns questions and their readings into tensors."""

from .processing_mlta import MltaProcessor
from .tokenization_character import CharacterTokenizer

__all__ = ["CharacterTokenizer", "MltaProcessor"]

"""Tokenizers, and the processors that turn questions and their candidates into tensors."""

from .processing_matchpyramid import MatchPyramidProcessor
from .processing_mlta import MltaProcessor
from .tokenization_character import CharacterTokenizer
from .tokenization_glove import GloveTokenizer

__all__ = ["CharacterTokenizer", "GloveTokenizer", "MatchPyramidProcessor", "MltaProcessor"]

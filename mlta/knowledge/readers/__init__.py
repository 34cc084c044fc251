"""Readers that turn users' files and Python objects into records for the store."""

from mlta.knowledge.readers.freebase import freebase_id
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.sources import Source, read_sources
from mlta.knowledge.readers.text import read_lines

__all__ = ["ReadOptions", "Source", "freebase_id", "read_lines", "read_sources"]

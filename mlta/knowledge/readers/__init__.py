"""Readers that turn users' files and Python objects into records for the store.

`sources.read_sources` is the way in. It loads Arrow, which the names below do not need.
"""

from mlta.knowledge.readers.freebase_ids import freebase_id
from mlta.knowledge.readers.options import ReadOptions, Source
from mlta.knowledge.readers.text import read_lines

__all__ = ["ReadOptions", "Source", "freebase_id", "read_lines"]

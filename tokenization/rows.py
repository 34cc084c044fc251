"""What both processors do with rows."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = Mapping[str, Any]


def pad(rows: Sequence[Sequence[Any]], *shape: int) -> NDArray[np.int64]:
    """Ragged rows of items of this shape as one array, padded with -1."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    padded = np.full((len(rows), max(1, lengths.max(initial=0)), *shape), -1)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.reshape(list(chain.from_iterable(rows)), (-1, *shape))
    return padded


def find_names(question: str, names: Sequence[str]) -> list[tuple[int, int]]:
    """Where each name stands in a question that came without spans, or (-1, -1)."""
    spans = []
    for name in map(re.escape, names):
        found = re.search(rf"(?<!\w){name}(?!\w)", question, re.IGNORECASE) or re.search(name, question, re.IGNORECASE)
        spans.append(found.span() if found and name else (-1, -1))
    return spans

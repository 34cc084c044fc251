"""Small helpers over the store's flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]


class Strings:
    """A list of texts, stored as their bytes and where each begins."""

    def __init__(self, starts: Ints, data: Ints) -> None:
        self.starts, self.data = starts, data

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] : self.starts[index + 1]].tobytes().decode()


def ranges(starts: Ints, rows: Ints, most: int | None = None) -> tuple[Ints, Ints]:
    """The positions in the ranges of `rows`, at most `most` of each, and the row that each belongs to."""
    first = starts[rows]
    counts = starts[rows + 1] - first
    if most is not None:
        counts = np.minimum(counts, most)
    return np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts), np.repeat(rows, counts)

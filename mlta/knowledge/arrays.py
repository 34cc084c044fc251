"""Small helpers over the store's flat arrays.

Single entries and short runs are read through an array's memoryview (`.data`), at a tenth of a NumPy call's cost.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]


class Strings:
    """A list of texts, stored as their bytes and where each begins."""

    def __init__(self, starts: Ints, data: Ints) -> None:
        self._starts, self._data = starts.data, data.data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> str:
        return self._data[self._starts[index] : self._starts[index + 1]].tobytes().decode()

    def take(self, indexes: Iterable[int]) -> list[str]:
        starts, data = self._starts, self._data
        return [data[starts[index] : starts[index + 1]].tobytes().decode() for index in indexes]


def ranges(starts: Ints, rows: Ints, most: int | None = None) -> Ints:
    """The positions in the ranges of `rows`, at most `most` of each."""
    first = starts[rows]
    counts = starts[1:][rows] - first
    if most is not None:
        counts = np.minimum(counts, most)
    shifts: Ints = (first - counts.cumsum() + counts).repeat(counts)
    return shifts + np.arange(len(shifts))

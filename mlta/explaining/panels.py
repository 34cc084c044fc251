"""The parts of an explanation, as data that a page and a picture both draw."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Bars:
    """Labelled shares, from 0 to 1."""

    title: str
    items: list[tuple[str, float]]


@dataclass(frozen=True)
class Attention:
    """A question's tokens, and their weights at each named level or head."""

    title: str
    tokens: list[str]
    weights: dict[str, list[float]]


@dataclass(frozen=True)
class Matrix:
    """How well each word of the question (rows) matches each word of an example (columns)."""

    title: str
    rows: list[str]
    columns: list[str]
    values: NDArray[Any]


Panel = Bars | Attention | Matrix


@dataclass(frozen=True)
class Section:
    """One or two panels side by side, and a line on how to read them."""

    title: str
    note: str
    panels: list[Panel]


def shade(value: float, top: float = 1) -> str:
    """The colour of a cell: white at 0 and below, and at `top` a blue on which black text is still legible."""
    share = min(1.0, max(0.0, value / top)) if top > 0 else 0
    return "#" + "".join(f"{round(255 + share * (full - 255)):02x}" for full in (60, 145, 235))

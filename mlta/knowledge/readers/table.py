"""Rows of cells, whatever they were read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from mlta.errors import InputError

Cell = str | tuple[str, ...]  # A tuple where the format itself has lists.
Row = tuple[int, list[Cell]]  # The line, and the cells.


@dataclass(frozen=True)
class Grid:
    """A table as it comes. `header` is given where the format has column names, and is to be found otherwise."""

    source: str
    rows: Iterator[Row]
    header: list[str] | None = None


@dataclass
class Table:
    """A table whose header and shape are known. `head` is its first rows; the `rest` can be read once."""

    source: str
    shape: Literal["triples", "wide", "names", "pairs"]  # Pairs may be names: the other sources decide.
    header: list[str] | None
    head: list[Row]
    rest: Iterator[Row]
    roles: tuple[int, ...] = ()  # The columns of subject, relation and object, or of id and name.
    notes: list[str] = field(default_factory=list)

    def rows(self) -> Iterator[Row]:
        return chain(self.head, self.rest)


def values(cell: Cell) -> tuple[str, ...]:
    if isinstance(cell, tuple):
        return cell
    return (text,) if (text := cell.strip()) else ()


def text_at(cells: list[Cell], column: int) -> str:
    return ", ".join(values(cells[column])) if column < len(cells) else ""


def filled(cells: list[Cell]) -> list[int]:
    """The columns in which a row has something."""
    return [column for column, cell in enumerate(cells) if values(cell)]


def bad_row(source: str, line: int, problem: str) -> InputError:
    return InputError(f"{source}, line {line}: {problem}")


def check_width(source: str, row: Row, width: int) -> None:
    line, cells = row
    if len(cells) > width and filled(cells[width:]):
        raise bad_row(
            source,
            line,
            f"found {filled(cells)[-1] + 1} cells where the table has {width} columns. "
            "Put quotes around a value that holds the separator, or give --separator.",
        )

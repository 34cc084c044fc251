"""Rows of cells, whatever they were read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from mlta.errors import InputError

Cell = str | tuple[str, ...]  # A tuple is a list of values.
Row = tuple[int, list[Cell]]  # The line, or the row's number where the format has no lines; and the cells.


@dataclass
class Grid:
    """A table as it comes. `header` is given where the format has column names, and is to be found otherwise."""

    source: str
    rest: Iterator[Row]
    header: list[str] | None = None
    has_lines: bool = True
    notes: list[str] = field(default_factory=list)  # What the user should know of how it was read.

    def where(self, line: int) -> str:
        return f"{self.source}, {'line' if self.has_lines else 'row'} {line}"

    def bad_row(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.where(line)}: {problem}")


@dataclass
class Table(Grid):
    """A grid whose header and shape are known. `head` is its first rows; the `rest` can be read once."""

    head: list[Row] = field(default_factory=list)
    fixed_header: bool = False  # The format gave the header, so there are no titles or footers.
    shape: Literal["triples", "wide", "names", "pairs"] = "wide"  # Pairs may be names: the other sources decide.
    roles: tuple[int, ...] = ()  # The columns of subject, relation and object, or of id and name.
    lists_graph_ids: bool = False  # Its leading column has ids that triples use.

    def rows(self) -> Iterator[Row]:
        return chain(self.head, self.rest)

    def check_width(self, row: Row, width: int) -> None:
        line, cells = row
        if len(cells) > width and filled(cells[width:]):
            raise self.bad_row(
                line,
                f"found {filled(cells)[-1] + 1} cells where the table has {width} columns. "
                "Put quotes around a value that holds the separator, or give --separator.",
            )


def values(cell: Cell) -> tuple[str, ...]:
    if isinstance(cell, tuple):
        return cell
    return (text,) if (text := cell.strip()) else ()


def text_at(cells: list[Cell], column: int) -> str:
    return ", ".join(values(cells[column])) if column < len(cells) else ""


def filled(cells: list[Cell]) -> list[int]:
    """The columns in which a row has something."""
    return [column for column, cell in enumerate(cells) if (cell.strip() if isinstance(cell, str) else cell)]

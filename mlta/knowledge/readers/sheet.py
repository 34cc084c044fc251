"""A wide table in memory, by columns, without its units, footer and repeated rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from mlta.knowledge.readers import words
from mlta.knowledge.readers.emit import counted
from mlta.knowledge.readers.table import Cell, Row, Table, filled, text_at

_TOTAL = re.compile(r"((grand |sub ?)?totals?|sum|average|summe|gesamt)\s*(:.*|\(.*\)|\d.*)?", re.IGNORECASE)
_REMARK = re.compile(
    r"(sources?|notes?)\s*:|(generated|exported|printed|created|(last )?updated|as of|page \d|end of|confidential)\b"
    r"|[*©`]|# |\(?\d+ (rows|records|items)\b",
    re.IGNORECASE,
)
_FOOTER = 8  # rows at most
_UNIT = re.compile(r"\D{1,20}|\D{0,20}[^\W\d]\^?-?[23][)\]]?")  # kg, (%), m/s2
_NO_UNIT = re.compile(r"(units?|einheit):?|[-–—]+", re.IGNORECASE)
MAX_COLUMNS = 16_384
MAX_CELLS = 50_000_000


@dataclass(eq=False)
class Column:
    header: str
    cells: list[Cell]  # Without surrounding space.

    @cached_property
    def texts(self) -> list[str]:
        """The cells that hold one value."""
        return [cell for cell in self.cells if cell and isinstance(cell, str)]

    @cached_property
    def plain(self) -> str:
        return words.plain(self.header)

    def text(self, row: int) -> str:
        return text_at(self.cells, row)


@dataclass(eq=False)
class Sheet:
    table: Table
    lines: list[int]
    columns: list[Column]
    name_columns: list[Column] = field(default_factory=list)  # One, or a given and a family name.
    aliases: list[Column] = field(default_factory=list)
    keys: list[Column] = field(default_factory=list)  # The main key comes first.
    ids: list[str] = field(default_factory=list)

    @cached_property
    def topic(self) -> str:
        """What the sheet or file is called, in the singular: `film` for `films.csv`."""
        tab = re.search(r"\[(.*)\]$", self.table.source)
        return words.singular(words.plain(tab[1] if tab else self.table.source.rpartition("/")[2].partition(".")[0]))

    @cached_property
    def names(self) -> list[str]:
        return [" ".join(" ".join(c.text(row) for c in self.name_columns).split()) for row in range(len(self.lines))]


def load_sheet(table: Table, seen: set[frozenset[tuple[str, Cell]]]) -> Sheet:
    """`seen` holds the rows of the sheets loaded so far, and gains this one's."""
    rows = list(_rows(table))
    _drop_footer(table, rows)
    _drop_units(table, rows)
    header = _header(table, rows)
    distinct: list[Row] = []
    for line, cells in rows:
        content = frozenset(pair for pair in zip(header, cells, strict=False) if pair[1])
        if content not in seen:
            seen.add(content)
            distinct.append((line, cells))
    if len(distinct) < len(rows):
        table.notes.append(f"{counted(len(rows) - len(distinct), 'repeated row')} counted once")
    columns = [
        Column(name, [cells[index] if index < len(cells) else "" for _, cells in distinct])
        for index, name in enumerate(header)
    ]
    return Sheet(table, [line for line, _ in distinct], [column for column in columns if any(column.cells)])


def _rows(table: Table) -> Iterator[Row]:
    """The rows that hold anything but the header again, without surrounding space."""
    width = len(table.header or ())
    for count, (line, cells) in enumerate(table.rows(), 1):
        width = max(width, len(cells))
        if width > MAX_COLUMNS or count * width > MAX_CELLS:
            limit = f"{MAX_COLUMNS:,} columns" if width > MAX_COLUMNS else f"{MAX_CELLS:,} cells"
            raise table.bad_row(line, f"a wide table holds at most {limit}. Save it as subject, relation and object.")
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        if any(cells) and cells != table.header:
            yield line, cells


def _header(table: Table, rows: list[Row]) -> list[str]:
    given = table.header or [""] * max((len(cells) for _, cells in rows), default=0)
    for row in rows:
        table.check_width(row, len(given))
    return [" ".join(name.split()) or f"column {index}" for index, name in enumerate(given, 1)]


def _drop_units(table: Table, rows: list[Row]) -> None:
    """Remove a first row that names nothing, and has only words such as `kg` above columns of numbers."""
    if len(rows) < 2 or table.header is None:
        return
    (line, cells), below = rows[0], rows[1:100]

    def is_unit(column: int) -> bool:
        text, texts = text_at(cells, column), [text for _, other in below if (text := text_at(other, column))]
        return _UNIT.fullmatch(text) is not None and sum(map(words.is_number, texts)) > 0.8 * len(texts)

    units = [column for column in filled(cells) if not _NO_UNIT.fullmatch(text_at(cells, column))]
    if units and 0 not in units and all(map(is_unit, units)):
        table.notes.append(f"the units on line {line} skipped")
        del rows[0]


def _drop_footer(table: Table, rows: list[Row]) -> None:
    """Remove the totals and remarks that end a table."""
    if not table.has_lines or table.fixed_header:
        return
    width = max((len(filled(cells)) for _, cells in rows[:100]), default=0)
    for start in range(max(1, len(rows) - _FOOTER), len(rows)):
        # A blank line sets a footer apart, unless there are blank lines between the other rows too.
        apart = rows[start][0] - rows[start - 1][0] > 1 and (start < 2 or rows[start - 1][0] - rows[start - 2][0] == 1)
        if all(_is_footer(cells, width, apart) for _, cells in rows[start:]):
            table.notes.append(f"{counted(len(rows) - start, 'footer line')} from line {rows[start][0]} skipped")
            del rows[start:]
            return


def _is_footer(cells: list[Cell], width: int, apart: bool) -> bool:
    first, *others = (text_at(cells, column) for column in filled(cells))
    if _TOTAL.fullmatch(first):
        return all(sum(map(str.isalpha, text)) <= 3 and any(map(str.isdigit, text)) for text in others)
    if _REMARK.match(first):
        return len(others) < width / 2
    return apart and not others and width > 1

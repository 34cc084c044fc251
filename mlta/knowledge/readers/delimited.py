"""CSV, TSV and their kin."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mlta.errors import InputError
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.table import Grid, Row
from mlta.knowledge.readers.text import extension, read_blocks, read_start

MAX_CELL = 1 << 20  # characters
_SEPARATORS = "\t;|,"  # Among equals, the one that is least likely to be part of a value wins.


def read_delimited(path: Path, source: str, options: ReadOptions) -> Grid:
    start = read_start(path, options.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    declared = re.match(r'"?sep=(.)"?\n', start)  # Excel's hint.
    separator = options.separator or (declared[1] if declared else _separator(start, extension(path)))
    # Tab-separated files are often written with no quoting at all, so that a quote is part of its value.
    quoted = separator != "\t" or _uses_quoting(start)
    # Cells are matched by their text, so an accent has to be spelt one way.
    blocks = (unicodedata.normalize("NFC", block) for _, block in read_blocks(path, options.encoding))
    lines = chain.from_iterable(map(io.StringIO, blocks))
    rows = _rows(_reader(lines, separator, quoted), source)
    return Grid(source, islice(rows, 1, None) if declared else rows)


def _reader(lines: Iterable[str], separator: str, quoted: bool = True, strict: bool = True) -> Any:
    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )


def _rows(reader: Any, source: str) -> Iterator[Row]:
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        problem = (
            f"the row cannot be read ({error}). A quoted value needs its closing quote just before the separator, "
            f'a quote inside it is written "", and a cell holds at most {MAX_CELL:,} characters.'
        )
        raise InputError(f"{source}, line {line}: {problem}") from error


def _uses_quoting(start: str) -> bool:
    """Whether every cell that opens with a quote is a well-formed quoted cell."""
    unquoted = re.sub(r'(?<![^\t\n])"[^"]*(?:""[^"]*)*"(?![^\t\n])', "", start)
    whole_lines = unquoted.rpartition("\n")[0] or unquoted
    return not re.search(r'(?<![^\t\n])"', whole_lines)


def _separator(start: str, suffix: str) -> str:
    """The separator that gives most rows the same number of cells."""
    best = max(_SEPARATORS, key=lambda separator: _regularity(start, separator))
    if _regularity(start, best)[0] > 0.25:
        return best
    share, width = _regularity(start, " ")
    return " " if suffix not in (".csv", ".tsv") and share > 0.9 and width <= 3 else best


def _regularity(start: str, separator: str) -> tuple[float, int]:
    """The share of rows with the commonest width, and that width. Lists inside cells make the header stand out."""
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(len(row) for row in islice(_reader(io.StringIO(start), separator, strict=False), 200) if row)
    split = Counter(width for width in widths if width > 1)
    if not split:
        return 0.0, 1
    width, count = split.most_common(1)[0]
    if separator == "\t":  # Tabs are hardly ever inside values, and rows that end in empty cells are often cut.
        count = split.total()
    return count / len(widths), width

"""Excel workbooks, with each value as its cell shows it."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from mlta.errors import InputError
from mlta.knowledge.readers.cell_format import shown
from mlta.knowledge.readers.table import Cell, Grid, Row
from mlta.knowledge.readers.text import check_unpacked

MAX_UNPACKED = 512 << 20  # bytes


def read_workbook(path: Path, source: str) -> list[Grid]:
    sheets = _load(path, formulas=False).worksheets
    _check_formulas(path, sheets)
    return [Grid(f"{source}[{sheet.title}]", _rows(sheet)) for sheet in sheets]


def _load(path: Path, formulas: bool) -> Any:
    try:
        _check_size(path)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            return openpyxl.load_workbook(path, data_only=not formulas, keep_links=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from error


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_unpacked(path, size)
    if size > MAX_UNPACKED:
        raise InputError(f"{path} unpacks to more than {MAX_UNPACKED >> 20} MB. Save its sheets as CSV files.")


def _stored(sheet: Any) -> list[Any]:
    """The cells that the file has, by rows. `iter_rows` would make up every cell as far as the last styled one."""
    return [cell for _, cell in sorted(sheet._cells.items())]


def _check_formulas(path: Path, sheets: list[Any]) -> None:
    """A workbook that a program wrote has formulas without their results."""
    blank = {(s.title, c.row, c.column) for s in sheets for c in _stored(s) if c.value is None and c.data_type == "n"}
    for sheet in _load(path, formulas=True).worksheets if blank else []:
        for cell in _stored(sheet):
            if cell.data_type == "f" and (sheet.title, cell.row, cell.column) in blank:
                raise InputError(
                    f"{path}[{sheet.title}], cell {cell.coordinate}: the formula has no saved result. "
                    "Open the workbook in a spreadsheet program and save it."
                )


def _rows(sheet: Any) -> Iterator[Row]:
    rows: dict[int, dict[int, str]] = {}
    for cell in _stored(sheet):
        if (value := cell.value) is not None:
            text = value if isinstance(value, str) else shown(value, cell.number_format)
            rows.setdefault(cell.row, {})[cell.column] = text
    for merged in sheet.merged_cells.ranges:  # A cell merged downwards belongs to each of its rows.
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in rows.keys() & range(merged.min_row + 1, merged.max_row + 1):
                rows[row][merged.min_col] = text
    used = sorted({column for cells in rows.values() for column in cells})
    for row, texts in rows.items():
        cells: list[Cell] = [texts.get(column, "") for column in used]
        yield row, cells

"""Turning records with nested values into rows of text."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from mlta.errors import InputError
from mlta.knowledge.readers import words
from mlta.knowledge.readers.table import Cell, Grid, Row

MAX_DEPTH = 32
_AHEAD = 2000  # records read before the columns are first looked at


def grid_of_records(source: str, records: Iterable[tuple[int, Any]], has_lines: bool = False) -> Grid:
    """A grid of numbered mappings, whose keys are its columns. The header grows as later records bring new keys."""
    header: list[str] = []
    grid = Grid(source, iter(()), header, has_lines)

    def rows() -> Iterator[Row]:
        known: set[str] = set()
        for line, record in records:
            if not isinstance(record, Mapping):
                raise grid.bad_row(line, f"expected an object with named fields, but found {record!r:.60}.")
            found: dict[str, list[str]] = {}
            for key, value in record.items():
                _flatten(str(key), value, found, source)
            header.extend(key for key in found if key not in known)
            known.update(found)
            yield line, [_cell(found.get(key, [])) for key in header]

    remaining = rows()
    grid.rest = chain(list(islice(remaining, _AHEAD)), remaining)
    return grid


def cell_of(value: Any, source: str) -> Cell:
    if isinstance(value, str):
        return _encodable(value)
    found: dict[str, list[str]] = {}
    _flatten("", value, found, source)
    return _cell([text for texts in found.values() for text in texts])


def _cell(texts: list[str]) -> Cell:
    return tuple(texts) if len(texts) > 1 else "".join(texts)


def _flatten(key: str, value: Any, found: dict[str, list[str]], source: str, depth: int = 0) -> None:
    """`{"owner": {"name": "Ann", "city": "Oslo"}}` gives the columns `owner` and `owner city`."""
    if depth > MAX_DEPTH:
        raise InputError(f"{source}: values are nested more than {MAX_DEPTH} deep. Flatten the records.")
    if hasattr(value, "tolist") and getattr(value, "ndim", None):  # a NumPy array
        value = value.tolist()
    if isinstance(value, Mapping):
        for inner, item in value.items():
            names_it = words.plain(str(inner)) == "name"
            _flatten(key if names_it else f"{key} {inner}", item, found, source, depth + 1)
    elif isinstance(value, list | tuple | set):
        for item in sorted(value, key=str) if isinstance(value, set) else value:
            _flatten(key, item, found, source, depth + 1)
    else:
        text = text_of(value)
        found.setdefault(_encodable(key), []).extend([text] if text else [])


def _encodable(text: str) -> str:
    """JSON and Python can spell half a character, which becomes `?`."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return _encodable(value.strip())
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Decimal):
        return format(value, "f")
    text = str(value)
    if value is None or text in ("nan", "NaT", "<NA>"):
        return ""
    return text.removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else text

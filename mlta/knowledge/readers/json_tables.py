"""Tables in JSON and JSON lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mlta.errors import InputError
from mlta.knowledge.readers.nested import MAX_DEPTH, cell_of, grid_of_records
from mlta.knowledge.readers.table import Grid
from mlta.knowledge.readers.text import read_lines, read_whole


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    """JSON with each number as the text that it was written as."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda c: None if c == "NaN" else c)
    except json.JSONDecodeError as error:
        where = f"{source}, line {first_line + error.lineno - 1}"
        raise InputError(f"{where}: not valid JSON ({error.msg}, at column {error.colno}). Fix it there.") from error
    except RecursionError:
        raise InputError(f"{source}: values are nested more than {MAX_DEPTH} deep. Flatten the records.") from None


def read_json(path: Path, source: str, encoding: str | None) -> list[Grid]:
    lines = ((number, line) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())
    start = list(islice(lines, 2))
    if len(start) == 2 and start[0][1].rstrip()[-1] in "}]" and start[1][1].lstrip()[0] in "{[":
        records = ((number, _spelt(parse_json(line, source, number))) for number, line in chain(start, lines))
        return [_grid(source, records, has_lines=True)]
    document = _spelt(parse_json(read_whole(path, encoding), source)) if start else []
    return list(_grids(source, document))


def _spelt(value: Any, depth: int = 0) -> Any:
    """Booleans as JSON writes them."""
    if depth > 2 * MAX_DEPTH:  # Refused later.
        return value
    if isinstance(value, dict):
        return {key: item if isinstance(item, str) else _spelt(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_spelt(item, depth + 1) for item in value]
    return json.dumps(value) if isinstance(value, bool) else value


def _grid(source: str, records: Iterable[tuple[int, Any]], has_lines: bool = False) -> Grid:
    """Objects are records; arrays are rows, as in a CSV file."""
    remaining = iter(records)
    first = list(islice(remaining, 1))
    if first and not isinstance(first[0][1], list):
        return grid_of_records(source, chain(first, remaining), has_lines)
    rows = ((n, row if isinstance(row, list) else [row]) for n, row in chain(first, remaining))
    return Grid(source, ((n, [cell_of(value, source) for value in row]) for n, row in rows), has_lines=has_lines)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict | list) for item in value)


def _is_keyed(value: Any) -> bool:
    """Whether this is `{"Oslo": {...}, "Rome": {...}}`: like records under their names or ids."""
    if not isinstance(value, dict) or len(value) < 2 or not all(isinstance(item, dict) for item in value.values()):
        return False
    first, *others = value.values()
    return any(first.keys() & other.keys() for other in others)


def _holds_table(value: Any, depth: int = 0) -> bool:
    if _is_table(value) or _is_keyed(value):
        return True
    return isinstance(value, dict) and depth < 3 and any(_holds_table(item, depth + 1) for item in value.values())


def _grids(source: str, document: Any, key: str = "") -> Iterator[Grid]:
    cited = f"{source}[{key}]" if key else source
    if isinstance(document, list):
        yield _grid(cited, enumerate(document, 1))
    elif not isinstance(document, dict):
        raise InputError(f"{source} holds a single value. Expected an array of objects, one for each thing.")
    elif _is_keyed(document):
        header = "key" if any("name" in record or "title" in record for record in document.values()) else "name"
        yield _grid(cited, enumerate(({header: name} | record for name, record in document.items()), 1))
    elif isinstance(document.get("columns"), list) and _is_table(document.get("data")):  # pandas' "split" layout
        yield _grid(cited, enumerate((dict(zip(document["columns"], r, strict=False)) for r in document["data"]), 1))
    elif _holds_table(document):
        tables = {name: value for name, value in document.items() if _holds_table(value)}
        grids = [grid for name, value in tables.items() for grid in _grids(source, value, f"{key} {name}".strip())]
        if beside := [repr(name) for name in document if name not in tables]:
            grids[0].notes.append(f"not read, being in no table: {', '.join(beside)}")
        yield from grids
    elif all(isinstance(value, list) for value in document.values()) and len(set(map(len, document.values()))) == 1:
        rows = zip(*document.values(), strict=True)  # One array for each column.
        yield _grid(cited, enumerate((dict(zip(document, row, strict=True)) for row in rows), 1))
    else:
        yield _grid(cited, [(1, document)])

"""Choosing a reader for each source, and the order in which they run."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mlta.errors import InputError
from mlta.knowledge.readers import freebase, layout, triples
from mlta.knowledge.readers.delimited import read_delimited
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.table import Grid, Table, text_at
from mlta.knowledge.readers.text import check_exists, extension, read_start
from mlta.knowledge.records import Facts, Record, Understood

# A path; or a pandas DataFrame, a datasets.Dataset or (subject, relation, object) triples, all of them iterable.
Source = str | os.PathLike[str] | Iterable[Any]

_DEFAULTS = ReadOptions()
_SPREADSHEETS = (".xlsx", ".xlsm", ".xltx")
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".tar", ".tgz", ".7z", ".pdf", ".docx", ".db", ".sqlite")


def read_sources(sources: Sequence[Source], options: ReadOptions = _DEFAULTS) -> Iterator[Record]:
    """The records of all the sources, which may refer to each other. A missing file is reported at the call."""
    given = [Path(source).expanduser() if isinstance(source, str | os.PathLike) else source for source in sources]
    paths = list(dict.fromkeys(source for source in given if isinstance(source, Path)))
    for path in paths:
        check_exists(path)
    return _read(paths, [source for source in given if not isinstance(source, Path)], options)


def _read(paths: list[Path], objects: list[Any], options: ReadOptions) -> Iterator[Record]:
    graphs: list[Iterator[Record]] = []
    tables: list[Table] = []
    for source, grids in _open_all(paths, objects, options, graphs):
        found = [table for grid in grids if (table := layout.lay_out(grid, options))]
        if not any(table.head for table in found):
            raise InputError(f"{source} has no rows of data. Check that it is the right file, and was saved whole.")
        yield from (Understood(table.source, "a header and no rows") for table in found if not table.head)
        tables += [table for table in found if table.head]
    graphs += [triples.read_triples(table) for table in tables if table.shape == "triples"]
    others = [table for table in tables if table.shape != "triples"]

    # A table is about a graph's entities if it lists their ids.
    unseen = {text for table in others for text in _leading_values(table)}
    for graph in graphs:
        for record in graph:
            if unseen and isinstance(record, Facts):
                unseen -= _mentioned(record, unseen)
            yield record
    yield from _read_tables(others, unseen, options)


def _read_tables(tables: list[Table], unseen: set[str], options: ReadOptions) -> Iterator[Record]:
    any_wide = any(table.shape != "names" and not layout.has_names_header(table) for table in tables)
    wide: list[tuple[Table, bool]] = []
    for table in tables:
        listed = not unseen.issuperset(_leading_values(table))
        if layout.has_names_header(table):
            names = listed or not any_wide
        else:
            names = table.shape == "names" or (table.shape == "pairs" and listed and _is_headless(table, unseen))
        if names:
            yield from triples.read_names(table)
        else:
            wide.append((layout.as_wide(table, options) if table.shape == "pairs" else table, listed))
    if wide:
        from mlta.knowledge.readers.wide import read_wide

        yield from read_wide(wide, options)


def _is_headless(table: Table, unseen: set[str]) -> bool:
    """Whether the first row is like the rest: its id is in a graph, or is a code."""
    first = text_at(table.head[0][1], table.roles[0])
    return table.header is None and (first not in unseen or any(map(str.isdigit, first)))


def _leading_values(table: Table) -> list[str]:
    return [text_at(cells, table.roles[0] if table.roles else 0) for _, cells in table.head]


def _mentioned(facts: Facts, ids: set[str]) -> set[str]:
    wanted, table = pa.array(ids, pa.string()), facts.table
    columns = (table["subject"], table["object"].filter(pc.invert(table["literal"])))
    return {found for column in columns for found in column.filter(pc.is_in(column, wanted)).unique().to_pylist()}


def _open_all(
    paths: list[Path], objects: list[Any], options: ReadOptions, graphs: list[Iterator[Record]]
) -> Iterator[tuple[str, Iterable[Grid]]]:
    """The grids of each source that holds tables. The readers of the others are added to `graphs`."""
    namesakes = Counter(path.name for path in paths)
    for number, path in enumerate(paths, 1):
        source = path.name if namesakes[path.name] == 1 else str(path)
        if (grids := _binary_grids(path, source)) is not None:
            yield source, grids
            continue
        start = read_start(path, options.encoding)
        if (graph := _graph(path, source, number, start, options)) is not None:
            graphs.append(graph)
        else:
            yield source, _text_grids(path, source, start, options)
    for number, given in enumerate(objects, 1):
        from mlta.knowledge.readers.frames import read_object

        grid = read_object(given, f" {number}" if len(objects) > 1 else "")
        yield grid.source, [grid]


def _binary_grids(path: Path, source: str) -> Iterable[Grid] | None:
    suffix = extension(path)
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files are not read. Unpack it, or save it as .xlsx or .csv.")
    if suffix in _SPREADSHEETS:
        from mlta.knowledge.readers.excel import read_workbook

        return read_workbook(path, source)
    if suffix in (".parquet", ".pq"):
        from mlta.knowledge.readers.frames import read_parquet

        return [read_parquet(path, source)]
    return None


def _graph(path: Path, source: str, number: int, start: str, options: ReadOptions) -> Iterator[Record] | None:
    if freebase.holds_facts(start):
        return freebase.read_facts(path, source, options.encoding)
    if freebase.holds_names(start):
        return freebase.read_names(path, source, options.encoding)
    # RDF
    return None


def _text_grids(path: Path, source: str, start: str, options: ReadOptions) -> Iterable[Grid]:
    if extension(path) in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', start):
        from mlta.knowledge.readers.json_tables import read_json

        return read_json(path, source, options.encoding)
    return [read_delimited(path, source, start, options)]

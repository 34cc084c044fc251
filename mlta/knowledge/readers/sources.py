"""Choosing a reader for each source, and the order in which they run."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mlta.errors import InputError
from mlta.knowledge.readers import freebase, layout, triples, words
from mlta.knowledge.readers.delimited import read_delimited
from mlta.knowledge.readers.formats import RDF_SYNTAXES, file_format
from mlta.knowledge.readers.frames import read_object, read_parquet
from mlta.knowledge.readers.json_tables import read_json
from mlta.knowledge.readers.nested import text_of
from mlta.knowledge.readers.options import ReadOptions, Source
from mlta.knowledge.readers.table import Grid, Table, text_at
from mlta.knowledge.readers.text import check_exists
from mlta.knowledge.readers.wide import read_wide
from mlta.knowledge.records import Facts, Record, Understood

_DEFAULTS = ReadOptions()
_FREEBASE = {"freebase facts": freebase.read_facts, "freebase names": freebase.read_names}


def read_sources(sources: Sequence[Source], options: ReadOptions = _DEFAULTS) -> Iterator[Record]:
    """The records of all the sources, which may refer to each other. A missing file is reported at the call."""
    given = [Path(source).expanduser() if isinstance(source, str | os.PathLike) else source for source in sources]
    paths = list(dict.fromkeys(source for source in given if isinstance(source, Path)))
    for path in paths:
        check_exists(path)
    return _read(paths, [source for source in given if not isinstance(source, Path)], options)


def _read(paths: list[Path], objects: list[Any], options: ReadOptions) -> Iterator[Record]:
    graphs, tables = _open_files(paths, options)
    for number, given in enumerate(objects, 1):
        grid = read_object(given, f" {number}" if len(objects) > 1 else "")
        tables += _laid_out(grid.source, [grid], options)
    yield from (Understood(table.source, "a header and no rows") for table in tables if not table.head)
    graphs += [triples.read_triples(table) for table in tables if table.shape == "triples"]
    others = [table for table in tables if table.head and table.shape != "triples"]

    # A table is about a graph's entities if it lists their ids, so the graphs are read first.
    unseen = {text for table in others for text in _leading_values(table)}
    for graph in graphs:
        for record in graph:
            if unseen and isinstance(record, Facts):
                unseen -= _mentioned(record, unseen)
            yield record
    yield from _read_tables(others, unseen, options)


def _open_files(paths: list[Path], options: ReadOptions) -> tuple[list[Iterator[Record]], list[Table]]:
    """The readers of the files that hold graphs, not yet started, and the tables of the other files."""
    graphs, tables, rdf_files = [], [], []
    namesakes = Counter(path.name for path in paths)
    for path in paths:
        source = text_of(path.name if namesakes[path.name] == 1 else str(path))
        format_ = file_format(path, options.encoding)
        if format_ in RDF_SYNTAXES:
            rdf_files.append((path, source, format_))
        elif format_ in _FREEBASE:
            graphs.append(_FREEBASE[format_](path, source, options.encoding))
        else:
            tables += _laid_out(source, read_grids(path, source, format_, options), options)
    if rdf_files:
        from mlta.knowledge.readers.rdf import read_rdf

        graphs.append(read_rdf(rdf_files, options))
    return graphs, tables


def read_grids(path: Path, source: str, format_: str, options: ReadOptions) -> list[Grid]:
    """The tables of a file, as they come."""
    if format_ == "excel":
        from mlta.knowledge.readers.excel import read_workbook

        return read_workbook(path, source)
    if format_ == "json":
        return read_json(path, source, options.encoding)
    return [read_parquet(path, source) if format_ == "parquet" else read_delimited(path, source, options)]


def _laid_out(source: str, grids: list[Grid], options: ReadOptions) -> list[Table]:
    tables = [table for grid in grids if (table := layout.lay_out(grid, options))]
    if not any(table.head for table in tables):
        raise InputError(f"{source} has no rows of data. Check that it is the right file, and was saved whole.")
    return tables


def _read_tables(tables: list[Table], unseen: set[str], options: ReadOptions) -> Iterator[Record]:
    any_wide = any(table.shape != "names" and not layout.has_names_header(table) for table in tables)
    wide = []
    for table in tables:
        table.lists_graph_ids = not unseen.issuperset(_leading_values(table))
        if layout.has_names_header(table):  # Beside wide tables it is one of them, for their keys to refer to.
            names = table.lists_graph_ids or not any_wide
        else:
            names = table.shape == "names" or (table.shape == "pairs" and _is_headless_names(table, unseen))
        if names:
            yield from triples.read_names(table)
        else:
            wide.append(layout.as_wide(table, options))
    if wide:
        yield from read_wide(wide, options)


def _is_headless_names(table: Table, unseen: set[str]) -> bool:
    """Whether it lists a graph's ids, with a first row like the rest: its id is in the graph, or is a code."""
    first = text_at(table.head[0][1], table.roles[0])
    return table.lists_graph_ids and table.header is None and (first not in unseen or any(map(str.isdigit, first)))


def _leading_values(table: Table) -> list[str]:
    return [text_at(cells, table.roles[0] if table.roles else 0) for _, cells in table.head]


def _mentioned(facts: Facts, ids: set[str]) -> set[str]:
    """The ids that the facts use. A number that is only ever an object may as well be an amount."""
    wanted, table = pa.array(ids, pa.string()), facts.table
    columns = (table["subject"], table["object"].filter(pc.invert(table["literal"])))
    subjects, objects = (column.filter(pc.is_in(column, wanted)).unique().to_pylist() for column in columns)
    return {*subjects, *(text for text in objects if not words.is_number(text))}

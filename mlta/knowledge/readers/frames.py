"""Typed tables: Parquet files, DataFrames, Datasets, and iterables of triples."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from mlta.errors import InputError
from mlta.knowledge.readers.nested import cell_of, grid_of_records
from mlta.knowledge.readers.table import Grid, Row
from mlta.knowledge.readers.text import check_unpacked

_BATCH = 10_000  # rows


def read_parquet(path: Path, source: str) -> Grid:
    return grid_of_records(source, enumerate(_parquet_records(path), 1))


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked(path, sum(max(own.total_byte_size, own.num_rows * own.num_columns) for own in groups))
            for batch in file.iter_batches(_BATCH):
                yield from _records(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from error


def _records(batch: Any) -> list[dict[str, Any]]:
    """The rows of Arrow data, without pandas' row numbers, and with a float32 0.1 as 0.1."""
    fields = [
        field.with_type(pa.string()) if field.type == pa.float32() else field
        for field in batch.schema
        if not (field.name.startswith("__index_level_") and pa.types.is_integer(field.type))
    ]
    return list(batch.select([field.name for field in fields]).cast(pa.schema(fields)).to_pylist())


def read_object(given: Any, suffix: str) -> Grid:
    """`suffix` tells apart the objects of one call."""
    if hasattr(given, "itertuples"):
        return _read_frame(given, "DataFrame" + suffix)
    if hasattr(given, "features") and hasattr(given, "with_format"):
        return grid_of_records("Dataset" + suffix, enumerate(_dataset_records(given), 1))
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        expected = "a path, a DataFrame, a Dataset (one split), or (subject, relation, object) triples"
        raise InputError(f"A source is {expected}, not {type(given).__name__}.")
    items = iter(given)
    first = list(islice(items, 1))
    numbered = enumerate(chain(first, items), 1)
    if first and isinstance(first[0], Mapping):
        return grid_of_records("records" + suffix, numbered)
    grid = Grid("triples" + suffix, iter(()), ["subject", "relation", "object"], has_lines=False)
    grid.rest = (_triple(grid, number, item) for number, item in numbered)
    return grid


def _triple(grid: Grid, number: int, item: Any) -> Row:
    parts = list(item) if isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping) else []
    if len(parts) != 3:
        raise grid.bad_row(number, f"expected (subject, relation, object), but found {item!r:.80}.")
    return number, [cell_of(part, grid.source) for part in parts]


def _read_frame(frame: Any, source: str) -> Grid:
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    # Whole numbers are floats in a column with gaps; this makes them whole again.
    rows = enumerate(frame.convert_dtypes().itertuples(index=False, name=None), 1)
    if list(frame.columns) == list(range(frame.shape[1])):  # The columns have no names.
        return Grid(source, ((n, [cell_of(value, source) for value in row]) for n, row in rows), has_lines=False)
    header = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    return grid_of_records(source, ((number, _grouped(header, row)) for number, row in rows))


def _grouped(header: list[str], row: tuple[Any, ...]) -> dict[str, list[Any]]:
    """A record that loses nothing where columns share a name."""
    record: dict[str, list[Any]] = {}
    for name, value in zip(header, row, strict=True):
        record.setdefault(name, []).append(value)
    return record


def _dataset_records(dataset: Any) -> Iterator[dict[str, Any]]:
    classes = {name: kind.names for name, kind in (dataset.features or {}).items() if hasattr(kind, "int2str")}
    for batch in dataset.with_format("arrow").iter(batch_size=_BATCH):
        for record in _records(batch):
            labels = {n: None if record[n] in (None, -1) else names[record[n]] for n, names in classes.items()}
            yield record | labels

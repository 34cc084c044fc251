"""Numbers and sorts the readers' records into the store's arrays, out of core, with DuckDB."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from mlta.errors import InputError
from mlta.knowledge.arrays import Ints, Strings, ranges
from mlta.knowledge.folder import append, open_array
from mlta.knowledge.name_keys import can_be_misspelt, is_opaque, name_keys, spellings
from mlta.knowledge.records import Facts, Names, Record, RelationLabels
from mlta.knowledge.relations import Relations
from mlta.knowledge.text import digests
from mlta.knowledge.value_kinds import kind_of

_BATCH = 1 << 18
_MEMORY = "2GB"
_SAMPLE = 100
"""How many holders of an edge tell its companions and its kind of value."""
_COMPANIONS = 96

_NUMBERING = """
CREATE TABLE nodes AS SELECT (row_number() OVER (ORDER BY literal, id) - 1)::INT AS node, id, literal FROM (
    SELECT subject AS id, false AS literal FROM raw UNION SELECT object, literal FROM raw
    UNION SELECT id, false FROM names);
CREATE TABLE numbered AS SELECT s.node AS s, r, o.node AS o, raw.rowid AS place, source, line
    FROM raw JOIN nodes s ON s.id = subject AND NOT s.literal
    JOIN nodes o ON o.id = object AND o.literal = raw.literal;
DROP TABLE raw;
CREATE TABLE facts AS SELECT * FROM numbered WHERE place IN (SELECT min(place) FROM numbered GROUP BY s, r, o);
DROP TABLE numbered;
CREATE TABLE named AS SELECT node, name, (rank::BIGINT << 40) + names.rowid AS place
    FROM names JOIN nodes ON nodes.id = names.id AND NOT literal;
DROP TABLE names;
"""
_BOTH_WAYS = """
SELECT node, edge, value, source, line FROM (
    SELECT s AS node, 2 * r AS edge, o AS value, source, line, place FROM facts
    UNION ALL SELECT o, 2 * r + 1, s, source, line, place FROM facts) ORDER BY node, edge, place
"""
_SHOWN = """
SELECT id, coalesce(name, id) AS name FROM nodes LEFT JOIN (
    SELECT node, name FROM named WHERE place IN (SELECT min(place) FROM named GROUP BY node)) USING (node)
ORDER BY node
"""
_FINDABLE = (
    "SELECT node, name, false FROM named UNION ALL SELECT node, id, NOT literal FROM nodes ANTI JOIN named USING (node)"
)


def build(records: Iterable[Record], data: Path) -> dict[str, Any]:
    """Write the arrays into `data`, and return what the manifest says about them."""
    scratch = data / "scratch"
    scratch.mkdir()
    try:
        with duckdb.connect(config={"memory_limit": _MEMORY, "temp_directory": str(scratch)}) as db:
            db.execute("SET enable_progress_bar = false")
            manifest = _load(db, records)
            db.execute(_NUMBERING)
            manifest["entities"], nodes = db.execute("SELECT count_if(NOT literal), count(*) FROM nodes").fetchall()[0]
            _write_texts(data, _batches(db, _SHOWN), "id", "name")
            manifest["facts"] = _write_facts(db, data, nodes)
            db.execute("DROP TABLE facts")
            manifest["longest_name"] = _write_name_index(db, data)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(str(error)) from None
    shutil.rmtree(scratch, ignore_errors=True)
    return manifest | _describe_edges(data, 2 * len(manifest["relations"]))


def _load(db: duckdb.DuckDBPyConnection, records: Iterable[Record]) -> dict[str, Any]:
    db.execute("CREATE TABLE raw (subject TEXT, r INT, object TEXT, literal BOOL, line INT, source INT)")
    db.execute("CREATE TABLE names (id TEXT, name TEXT, rank TINYINT)")
    sources: dict[str, int] = {}
    relations = Relations()
    understood = []
    with _inserting(db) as insert:
        for record in records:
            if isinstance(record, Facts):
                source = pa.repeat(pa.scalar(sources.setdefault(record.source, len(sources))), len(record.table))
                subjects, labels, *rest = record.table.columns
                insert("raw", subjects, relations.numbers(labels), *rest, source)
            elif isinstance(record, Names):
                insert("names", *record.table.columns)
            elif isinstance(record, RelationLabels):
                relations.labels |= record.labels
            else:
                understood.append(f"{record.source}: {record.description}")
    if not relations.names:
        raise InputError(f"No facts were found in {', '.join(understood) or 'the sources'}.")
    return {
        "sources": list(sources),
        "understood": understood + relations.notes(),
        "relations": relations.names,
        "labels": [relations.labels.get(name, name) for name in relations.names],
    }


@contextmanager
def _inserting(db: duckdb.DuckDBPyConnection) -> Iterator[Callable[..., None]]:
    """A function that appends columns to a table. DuckDB takes them on another core while the next are made."""
    pending: list[Future[None]] = []
    with db.cursor() as cursor, ThreadPoolExecutor(1) as pool:

        def insert(table: str, *columns: Any) -> None:
            rows = pa.table({f"c{index}": column for index, column in enumerate(columns)})
            pending.append(pool.submit(lambda: cursor.from_arrow(rows).insert_into(table)))
            if len(pending) > 2:
                pending.pop(0).result()

        yield insert
        for own in pending:
            own.result()


def _batches(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[pa.RecordBatch]:
    with db.cursor() as cursor:
        yield from cursor.sql(query).to_arrow_reader(_BATCH)


def _write_texts(data: Path, batches: Iterable[pa.RecordBatch], *names: str) -> None:
    written = dict.fromkeys(names, 0)
    for name in names:
        append(data, f"{name}_starts", [0])
    for batch in batches:
        for name in names:
            _, offsets, content = batch[name].cast(pa.large_string()).buffers()
            ends = np.frombuffer(offsets, np.int64, len(batch) + 1)
            append(data, f"{name}_starts", ends[1:] + written[name])
            append(data, f"{name}_bytes", np.frombuffer(content, np.uint8, ends[-1]))
            written[name] += int(ends[-1])


def _write_facts(db: duckdb.DuckDBPyConnection, data: Path, nodes: int) -> int:
    slots = np.zeros(nodes + 1, np.int64)
    written, last = 0, -1
    for batch in _batches(db, _BOTH_WAYS):
        node, edge, *columns = (column.to_numpy() for column in batch.columns)
        codes = (node.astype(np.int64) << 32) + edge
        (firsts,) = np.diff(codes, prepend=last).nonzero()
        np.add.at(slots, node[firsts] + 1, 1)
        append(data, "slot_edges", edge[firsts])
        append(data, "value_starts", firsts + written)
        for name, column in zip(("values", "value_sources", "value_lines"), columns, strict=True):
            append(data, name, column)
        written, last = written + len(batch), codes[-1]
    append(data, "value_starts", [written])
    append(data, "slot_starts", slots.cumsum())
    return written // 2


def _write_name_index(db: duckdb.DuckDBPyConnection, data: Path) -> int:
    """Returns the number of words in the longest name."""
    db.execute("CREATE TABLE keys (key UBIGINT, node INT, sides UTINYINT)")
    db.execute("CREATE TABLE spellings (key UBIGINT, word INT); CREATE TABLE uses (word TEXT)")
    with _inserting(db) as insert:
        longest = max((_add_keys(batch, insert) for batch in _batches(db, _FINDABLE)), default=1)
    db.execute(
        "CREATE TABLE words AS SELECT (row_number() OVER (ORDER BY word) - 1)::INT AS number, word"
        " FROM (SELECT DISTINCT word FROM uses)"
    )
    _write_texts(data, _batches(db, "SELECT word FROM words ORDER BY number"), "word")
    with _inserting(db) as insert:
        for batch in _batches(db, "SELECT number, word FROM words"):
            forms = list(map(spellings, batch["word"].to_pylist()))
            numbers = np.repeat(batch["number"].to_numpy(), list(map(len, forms)))
            insert("spellings", digests(list(chain.from_iterable(forms))), numbers)
    for query, names in (
        ("SELECT key, node, min(sides) FROM keys GROUP BY ALL ORDER BY ALL", ("keys", "key_nodes", "key_sides")),
        ("SELECT key, word FROM spellings ORDER BY ALL", ("spelling_keys", "spelling_words")),
    ):
        for batch in _batches(db, query):
            for name, column in zip(names, batch.columns, strict=True):
                append(data, name, column.to_numpy())
    return longest


def _add_keys(batch: pa.RecordBatch, insert: Callable[..., None]) -> int:
    keys: list[str] = []
    sides: list[int] = []
    counts: list[int] = []
    seen: set[str] = set()
    longest = 1
    for name, is_id in zip(batch[1].to_pylist(), batch[2].to_pylist(), strict=True):
        own, words = ({}, []) if is_id and is_opaque(name) else name_keys(name)
        keys += own
        sides += own.values()
        counts.append(len(own))
        seen.update(words)
        longest = max(longest, len(words))
    insert("keys", digests(keys), batch[0].to_numpy().repeat(counts), np.frombuffer(bytes(sides), np.uint8))
    insert("uses", pa.array(filter(can_be_misspelt, seen), pa.string()))
    return longest


def _describe_edges(data: Path, count: int) -> dict[str, Any]:
    """Write each edge's companions, and return its number of holders, its kind of value and an example of one."""
    edges, slot_starts, value_starts, values = (
        open_array(data, name) for name in ("slot_edges", "slot_starts", "value_starts", "values")
    )
    names = Strings(open_array(data, "name_starts"), open_array(data, "name_bytes"))
    holders = np.bincount(edges, minlength=count)
    companions: list[Ints] = []
    kinds, examples = [], []
    by_edge = edges.astype(np.min_scalar_type(count)).argsort(kind="stable")  # 16 bits are sorted by radix.
    for slots in np.split(by_edge, holders.cumsum()[:-1]):
        sample = slots[:: -(-len(slots) // _SAMPLE)]
        together = ranges(slot_starts, slot_starts.searchsorted(sample, "right") - 1, 4 * _COMPANIONS)
        others, times = np.unique(edges[together], return_counts=True)
        companions.append(others[np.argsort(-times, kind="stable")[:_COMPANIONS]])
        shown = [name for value in values[value_starts[sample[:20]]].tolist() if not is_opaque(name := names[value])]
        kinds.append(kind_of(shown))
        examples.append(Counter(shown).most_common(1)[0][0][:40] if shown else "")
    append(data, "companion_starts", np.cumsum([0, *map(len, companions)]))
    append(data, "companions", np.concatenate(companions))
    return {"holders": holders.tolist(), "kinds": kinds, "examples": examples}

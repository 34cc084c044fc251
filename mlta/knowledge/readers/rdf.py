"""RDF graphs as facts, names and relation labels.

What a statement means depends on others that may come later, or in another file. So all of them are first put into a
scratch database, which spills to disk, and are then queried.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from mlta.errors import InputError
from mlta.knowledge.readers import emit
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.rdf_parse import read_statements
from mlta.knowledge.readers.rdf_terms import DIRECT_CLAIM, RDF, local_name, role
from mlta.knowledge.records import Record, RelationLabels, Understood

RdfFile = tuple[Path, str, str]  # The path, the name to cite it by, and its syntax.

_BATCH = 200_000
_ALIAS_RANK, _LOCAL_RANK = 7, 6

# `distance` is 0 for the preferred language, 1 for a regional form of it, 2 for no language and 3 for any other.
_STATEMENTS = """
    CREATE VIEW statements AS
    SELECT raw.rowid AS position, raw.*, role,
        CASE WHEN lang = getvariable('language') THEN 0
            WHEN split_part(lang, '-', 1) = split_part(getvariable('language'), '-', 1) THEN 1
            WHEN lang = '' THEN 2 ELSE 3 END AS distance
    FROM raw JOIN roles USING (p)
"""
_PROPERTIES = f"""
    CREATE TABLE properties AS
    SELECT p AS id FROM roles
    UNION SELECT s FROM raw WHERE p = '{DIRECT_CLAIM}'
        OR (p = '{RDF}type' AND regexp_matches(o, '^http://(www.w3.org|wikiba.se)/.*#\\w*Property$'))
"""
_NAMES = f"""
    CREATE TABLE names AS
    SELECT s AS id, trim(o) AS name, position,
        CASE WHEN role IN ('alt', 'alias') THEN {_ALIAS_RANK} + (distance = 3)::INT
            WHEN distance = 3 THEN 5 WHEN role = 'title' THEN 3 ELSE distance END AS rank
    FROM statements WHERE role IN ('name', 'title', 'alt', 'alias') AND lang IS NOT NULL AND trim(o) <> ''
    UNION ALL
    SELECT s, arg_min(trim(o), (distance, position)) FILTER (role = 'given') || ' '
        || arg_min(trim(o), (distance, position)) FILTER (role = 'family') AS name, min(position), 4
    FROM statements WHERE role IN ('given', 'family') AND lang IS NOT NULL GROUP BY s HAVING name IS NOT NULL
"""
_LABELS = f"""
    SELECT p, arg_min(name, (rank, position)) FROM (
        SELECT p, p AS id FROM roles UNION ALL SELECT o, s FROM raw WHERE p = '{DIRECT_CLAIM}'
    ) LEFT JOIN names USING (id) WHERE p IN (SELECT p FROM facts) GROUP BY p ORDER BY p
"""
# Each member of a collection, `( a b c )`, is an object of the statement that holds the collection.
_MEMBERS = f"""
    CREATE TABLE members AS
    WITH RECURSIVE firsts AS (FROM raw WHERE p = '{RDF}first'), rests AS (FROM raw WHERE p = '{RDF}rest'),
    cells(head, cell) AS (
        SELECT s, s FROM firsts WHERE s NOT IN (SELECT o FROM rests)
        UNION SELECT head, o FROM cells JOIN rests ON s = cell
    )
    SELECT head, o, lang FROM cells JOIN firsts ON s = cell
"""
_FACTS = f"""
    CREATE TABLE facts AS
    WITH preferred AS (SELECT s, p, min(distance) AS best FROM statements WHERE lang <> '' GROUP BY ALL),
    described AS (SELECT o FROM statements WHERE role = 'address' INTERSECT SELECT s FROM raw)
    SELECT t.s, t.p, coalesce(m.o, t.o) AS o, file, line, position,
        coalesce(t.lang, m.lang) IS NOT NULL OR (
            (role = 'address' OR regexp_matches(t.o, '^(mailto|tel):')) AND t.o NOT IN (FROM described)
        ) AS literal
    FROM statements t LEFT JOIN preferred USING (s, p) LEFT JOIN members m ON m.head = t.o
    WHERE t.s NOT IN (FROM properties) AND t.p NOT IN ('{RDF}first', '{RDF}rest') AND t.o NOT IN ('', '{RDF}nil')
        AND NOT (role IN ('name', 'alt') AND t.lang IS NOT NULL)
        AND (coalesce(t.lang, '') = '' OR distance = best)
"""
_ENTITY_NAMES = """
    SELECT id, name, rank FROM names
    WHERE id NOT IN (SELECT id FROM properties WHERE id NOT IN (SELECT o FROM facts)) ORDER BY position, rank
"""
_UNNAMED = f"""
    CREATE TABLE unnamed AS
    (SELECT s AS id FROM facts UNION SELECT o FROM facts WHERE NOT literal)
    EXCEPT SELECT id FROM names WHERE rank < {_ALIAS_RANK}
"""
# A blank node with no name, such as an address, is shown by its values.
_BLANK_NAMES = """
    SELECT s, string_agg(o, ', ' ORDER BY position), 9 FROM facts
    WHERE literal AND s IN (FROM unnamed WHERE starts_with(id, '_:')) GROUP BY s ORDER BY s
"""


def read_rdf(files: list[RdfFile], options: ReadOptions) -> Iterator[Record]:
    with (
        tempfile.TemporaryDirectory(prefix="mlta-rdf-") as folder,
        duckdb.connect(Path(folder, "graph.db"), config={"memory_limit": "1500MB"}) as db,
    ):
        try:
            notes = _load(db, files, options)
            yield from _records(db, notes)
        except duckdb.IOException as error:
            raise InputError(f"Reading RDF needs space in {folder} ({error}). Free some, or set TMPDIR.") from error


def _load(db: duckdb.DuckDBPyConnection, files: list[RdfFile], options: ReadOptions) -> dict[str, list[str]]:
    """Fill the database, and return the notes on each source."""
    notes: dict[str, list[str]] = {source: [] for _, source, _ in files}
    db.execute("SET enable_progress_bar = false")
    db.execute("SET VARIABLE language = ?", [options.language.lower()])
    db.execute("CREATE TABLE raw (s TEXT, p TEXT, o TEXT, lang TEXT, line INT, file INT)")
    for number, (path, source, syntax) in enumerate(files):
        batch = None
        for batch in read_statements(path, syntax, number, options.encoding, notes[source]):
            db.register("batch", batch).execute("INSERT INTO raw SELECT *, ? FROM batch", [number])
        if batch is None:
            raise InputError(f"{path} has no RDF statements. Check that it is the right file, and was saved whole.")
    predicates = [p for (p,) in db.execute("SELECT DISTINCT p FROM raw").fetchall()]
    db.register("roles", pa.table({"p": predicates, "role": list(map(role, predicates))}))
    for step in (_STATEMENTS, _PROPERTIES, _NAMES, _MEMBERS, _FACTS, _UNNAMED):
        db.execute(step)
    return notes


def _records(db: duckdb.DuckDBPyConnection, notes: dict[str, list[str]]) -> Iterator[Record]:
    yield RelationLabels({p: label or local_name(p) for p, label in db.execute(_LABELS).fetchall()})
    for query in (_ENTITY_NAMES, _BLANK_NAMES):
        yield from (emit.names(*columns) for columns in _batches(db, query))
    for (ids,) in _batches(db, "FROM unnamed WHERE NOT starts_with(id, '_:') ORDER BY id"):
        yield emit.names(ids, [local_name(iri).replace("_", " ") for iri in ids.to_pylist()], _LOCAL_RANK)
    for number, source in enumerate(notes):
        total = 0
        for columns in _batches(
            db, f"SELECT s, p, o, literal, line FROM facts WHERE file = {number} ORDER BY position, o"
        ):
            yield emit.facts(source, *columns)
            total += len(columns[0])
        [(statements,)] = db.execute(f"SELECT count(*) FROM raw WHERE file = {number}").fetchall()
        counts = f"{emit.counted(total, 'fact')} and their names, from {emit.counted(statements, 'statement')}"
        yield Understood(source, "; ".join(["RDF", counts, *notes[source]]))


def _batches(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[list[Any]]:
    return (batch.columns for batch in db.sql(query).to_arrow_reader(_BATCH))

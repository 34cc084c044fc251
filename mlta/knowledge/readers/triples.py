"""Triple tables and id-to-name tables, read in chunks."""

from collections.abc import Iterator
from itertools import islice, product
from math import prod

import pyarrow as pa
import pyarrow.compute as pc

from mlta.errors import InputError
from mlta.knowledge.readers import emit, words
from mlta.knowledge.readers.table import Row, Table, filled, text_at, values
from mlta.knowledge.records import Record, Understood

_CHUNK = 50_000  # rows
MAX_COMBINATIONS = 1_000_000  # facts from one row that has several lists


def read_triples(table: Table) -> Iterator[Record]:
    total = 0
    for lines, (subjects, relations, objects) in _Columns(table, "a subject, a relation and an object"):
        distinct = relations.unique().to_pylist()
        is_name, is_label, is_alias = (
            pc.is_in(
                relations, pa.array([relation for relation in distinct if test(_last_part(relation))], pa.string())
            )
            for test in (_is_name, _is_label, words.is_alias)
        )
        naming = pc.or_(pc.or_(is_name, is_label), is_alias)
        yield emit.facts(table.source, subjects, relations, objects, naming, lines)
        if naming.true_count:
            # A label renames only what goes by a code: an album's label is no better name than its title.
            coded = pc.match_substring_regex(subjects, r"^\S*[\d_/:]\S*$")
            ranks = pc.if_else(pc.or_(is_name, pc.and_(is_label, coded)), emit.NAME, emit.ALIAS).cast(pa.int8())
            named = subjects.filter(naming)
            yield emit.names(named, objects.filter(naming), ranks.filter(naming))
            yield emit.names(named, named, emit.OWN_ID)
        total += len(lines)
    if not total:
        raise InputError(f"{table.source} has no row with a subject, a relation and an object. Check its columns.")
    yield _understood(table, "triples", ("subject", "relation", "object"), emit.counted(total, "fact"))


def read_names(table: Table) -> Iterator[Record]:
    total = 0
    for lines, (ids, names) in _Columns(table, "an id and a name"):
        yield emit.names(ids, names, emit.NAME)
        total += len(lines)
    yield _understood(table, "names", ("id", "name"), emit.counted(total, "name"))


def _last_part(relation: str) -> str:
    return relation.rpartition(":")[2].rpartition("#")[2]


def _is_name(relation: str) -> bool:
    return words.plain(relation).removeprefix("has ") in words.NAME


def _is_label(relation: str) -> bool:
    return words.plain(relation).removeprefix("has ") == "label"


def _understood(table: Table, shape: str, roles: tuple[str, ...], count: str) -> Understood:
    header = table.header or []
    where = ", ".join(
        f"{role} in {repr(header[column]) if header else f'column {column + 1}'}"
        for role, column in zip(roles, table.roles, strict=True)
    )
    others = [repr(name) for column, name in enumerate(header) if name and column not in table.roles]
    unread = [f"not read: {', '.join(others)} (--shape wide reads every column)"] if others else []
    return Understood(table.source, "; ".join([shape, where, count, *unread, *table.notes]))


class _Columns:
    """The table's role columns in chunks of complete rows, each with its line numbers."""

    def __init__(self, table: Table, expected: str) -> None:
        self._table, self._expected = table, expected
        self._width = max(len(table.header or []), max(table.roles) + 1)
        self._no_value = self._comments = 0
        self._lone: list[Row] = []  # Rows of one cell are a footer, provided that no full row follows.

    def __iter__(self) -> Iterator[tuple[pa.Array, list[pa.Array]]]:
        rows = self._table.rows()
        while chunk := list(islice(rows, _CHUNK)):
            columns = None if self._lone else self._regular(chunk)
            if columns is None:
                chunk = [tidy for row in chunk for tidy in self._tidied(row)]
                columns = [pa.array([c[i] for _, c in chunk], pa.string()) for i in range(len(self._table.roles))]
            if chunk:
                yield pa.array([line * self._table.has_lines for line, _ in chunk], pa.int32()), columns
        skipped = {"empty value": self._no_value, "comment": self._comments, "footer line": len(self._lone)}
        self._table.notes += [f"{emit.counted(count, what)} skipped" for what, count in skipped.items() if count]

    def _regular(self, chunk: list[Row]) -> list[pa.Array] | None:
        """The columns, if no row needs a closer look."""
        try:
            cells = pa.array([cells for _, cells in chunk], pa.list_(pa.string()))
        except pa.ArrowException:  # Some cell is a list.
            return None
        if pc.not_equal(pc.list_value_length(cells), self._width).true_count:
            return None
        columns = [pc.utf8_trim_whitespace(pc.list_element(cells, column)) for column in self._table.roles]
        heading = self._table.header[self._table.roles[0]] if self._table.header else ""
        odd = [pc.equal(columns[0], heading), pc.starts_with(columns[0], "# "), *(pc.equal(c, "") for c in columns)]
        return None if any(flags.true_count for flags in odd) else columns

    def _tidied(self, row: Row) -> Iterator[Row]:
        (line, cells), table = row, self._table
        used = filled(cells)
        if not used or cells == table.header:
            return
        if text_at(cells, 0).startswith("# ") or (used == [0] and text_at(cells, 0).startswith("#")):
            self._comments += 1
            return
        if len(used) == 1 and len(table.roles) > min(len(cells), 2):
            self._lone.append(row)
            return
        table.check_width(row, self._width)
        parts = [values(cells[column]) for column in table.roles if column < len(cells)]
        if self._lone or len(parts) < len(table.roles) or not all(parts[:-1]):
            line, cells = self._lone[0] if self._lone else row
            found = ", ".join(repr(text_at(cells, column)[:60]) for column in filled(cells))
            raise table.bad_row(line, f"expected {self._expected}, but found only {found}. Fix or remove it.")
        if prod(map(len, parts)) > max(MAX_COMBINATIONS, *map(len, parts)):
            raise table.bad_row(line, f"its lists combine to over {MAX_COMBINATIONS:,} facts. Split the row.")
        self._no_value += not parts[-1]
        for combination in product(*parts):
            yield line, [*combination]

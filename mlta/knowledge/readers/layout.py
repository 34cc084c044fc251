"""Finding a table's header, and telling triples from a wide table."""

import re
from itertools import islice
from statistics import median_high

from mlta.errors import InputError
from mlta.knowledge.readers import words
from mlta.knowledge.readers.emit import counted
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.table import Grid, Row, Table, filled, text_at

_HEAD = 2000  # rows from which the layout is told
_ROLES = (
    {"subject", "subj", "sub", "s", "head", "h", "source", "src", "node1", "node 1", "entity1", "entity 1"},
    {"predicate", "pred", "p", "relation", "relationship", "rel", "r", "label", "property", "edge"},
    {"object", "obj", "o", "tail", "t", "target", "dst", "node2", "node 2", "entity2", "entity 2"},
)
# These name a role only in a table of just three columns.
_LOOSE_ROLES = ({"entity", "from", "start"}, {"attribute", "type", "link", "verb"}, {"value", "to", "end"})
_ROLE_SUFFIX = re.compile(r" (id|name|label|type|entity|node)$")
_ID_HEADERS = words.KEY | {"entity", "node", "mid", "qid", "uri", "iri"}
_COMPOUND = re.compile(r"[^\W\d][_/:][^\W\d]|^[a-z]+[A-Z]|^P\d+$")


def lay_out(grid: Grid, options: ReadOptions) -> Table | None:
    """The table in a grid, or nothing if the grid is empty."""
    head = list(islice((row for row in grid.rest if filled(row[1])), _HEAD))
    if not head:
        return None
    table = Table(**vars(grid), head=head, fixed_header=grid.header is not None)
    if grid.header is None:
        if options.header is not False:
            _skip_titles(table)
        if options.header or (options.header is None and _starts_with_header(table, options)):
            _take_header(table)
    _choose_shape(table, options)
    return table


def _take_header(table: Table) -> None:
    cells = table.head.pop(0)[1]
    table.header = [text_at(cells, column) for column in range(len(cells))]


def _skip_titles(table: Table) -> None:
    """Drop the rows above the first that is as wide as the table."""
    used = [filled(cells) for _, cells in table.head]
    lower = used[len(used) // 2 :]
    most, usual, reach = max(map(len, used)), median_high(map(len, lower)), median_high(c[-1] for c in lower)

    def starts_table(index: int) -> bool:
        columns = used[index]
        if len(columns) == usual > 1 and [columns] == used[index + 1 : index + 2]:
            return True  # Even if some row below is far too wide.
        if len(columns) < most and text_at(table.head[index][1], 0).startswith("# "):
            return False
        return len(columns) > most / 2 and (columns[-1] >= reach or len(columns) >= 0.75 * most)

    index = next(filter(starts_table, range(len(used))))
    if index:
        table.notes.append(f"{counted(index, 'title line')} above line {table.head[index][0]} skipped")
        del table.head[:index]


def _used_columns(table: Table) -> list[int]:
    """The columns with a header or, if there is none, those that the rows commonly fill."""
    if table.header is not None:
        return [column for column, name in enumerate(table.header) if name]
    return sorted((filled(cells) for _, cells in table.head), key=len)[len(table.head) // 2]


def _column(rows: list[Row], column: int) -> list[str]:
    return [text for _, cells in rows if (text := text_at(cells, column))]


def _starts_with_header(table: Table, options: ReadOptions) -> bool:
    cells, columns = table.head[0][1], _used_columns(table)
    first = [text_at(cells, column) for column in range(len(cells))]
    if _named_roles(first) or (len(columns) == 2 and _id_and_name(first)):
        return True
    if len(columns) == 2 and options.shape != "wide" and not _has_header_word(table.head[0]):
        return False  # Settled once it is known whether these are names.
    if len(columns) == 3 and options.shape != "wide":
        if options.shape == "triples":
            return False
        if _is_triple(table, columns):
            return False
    _check_header(table)
    return True


def _check_header(table: Table) -> None:
    """Refuse a first row that is plainly data."""
    rows = table.head
    line, cells = rows[0]
    if not _has_header_word(rows[0]) and (value := _data_in_first_row(rows)) and len(cells) > 1:
        problem = f"expected column names, but {value!r} looks like a value. Add a header row, or give --header"
        raise table.bad_row(line, problem + " (this is one) or --no-header.")


def _has_header_word(row: Row) -> bool:
    return any(
        words.plain(text) in words.NAME | words.TITLE | words.GIVEN | words.KEY - {"no"}
        for text in (text_at(row[1], column) for column in filled(row[1]))
    )


def _data_in_first_row(rows: list[Row]) -> str | None:
    """A cell of the first row that is a number (years head columns), or that comes again in its column."""
    cells = rows[0][1]
    below = [row for row in rows[1:] if row[1] != cells]
    for column in filled(cells):
        text = text_at(cells, column)
        if text in _column(below, column) or (words.is_number(text) and not re.match(r"(19|20)\d\d(-\d\d)?$", text)):
            return text
    return None


def _is_triple(table: Table, columns: list[int]) -> bool:
    """Whether the first of these three-cell rows is a fact, as the others then are."""
    subject, relation, _ = _guess_roles(table.head, columns)
    subjects, relations = _column(table.head, subject), _column(table.head, relation)
    first = table.head[0][1]
    if not relations or _share_numbers(relations) > 0.2 or words.plain(text_at(first, subject)) in words.NAME:
        return False
    below = [row for row in table.head if row[1] != first]  # A header may come again as a whole.
    if all(text_at(first, c).casefold() in map(str.casefold, _column(below, c)) for c in (subject, relation)):
        return True
    repeats = len(set(relations)) < len(relations)
    if repeats and _data_in_first_row(table.head) and not words.is_number(relations[0]):
        return relations[0] in relations[1:] or len(set(subjects)) < len(subjects) or _share_compound(relations) > 0.5
    if any(_share_numbers(_column(table.head[1:], c)) == 1 and not words.is_number(text_at(first, c)) for c in columns):
        return False
    if words.plain(text_at(first, subject)) in words.TITLE | words.KEY:
        return False
    alike = text_at(first, subject).islower() == all(map(str.islower, subjects[1:])) or len(subjects) == 1
    spelt = _share_compound(relations) > 0.5 or (
        all(text[0].islower() for text in relations)
        and (len(set(subjects)) < len(subjects) or not subjects[0].islower())
    )
    return alike and spelt and not any("@" in text or "." in text[-5:] for text in relations)


def _share_numbers(texts: list[str]) -> float:
    return sum(map(words.is_number, texts)) / max(len(texts), 1)


def _share_compound(texts: list[str]) -> float:
    return sum(bool(_COMPOUND.search(text)) for text in texts) / max(len(texts), 1)


def _guess_roles(rows: list[Row], columns: list[int]) -> tuple[int, ...]:
    """The order is subject, relation, object, unless the cells show head, tail, relation or the object first."""
    first, middle, last = columns
    in_middle, in_last = _column(rows, middle), _column(rows, last)
    spelt = _share_compound(in_last) - _share_compound(in_middle)
    linked = bool(set(in_middle) & set(_column(rows, first)))
    fewer = len(set(in_last)) < len(set(in_middle)) and not set(in_last) & set(_column(rows, first))
    if fewer and _share_numbers(in_last) < 0.2 and (spelt > 0.3 or linked):
        return first, last, middle
    return (last, middle, first) if _has_values_first(rows, first, middle, last) else (first, middle, last)


def _has_values_first(rows: list[Row], first: int, middle: int, last: int) -> bool:
    """Whether some relations have only numbers before them, and the names after them are what repeats."""
    before, after = _column(rows, first), _column(rows, last)
    wordy = {text_at(cells, middle) for _, cells in rows if not words.is_number(text_at(cells, first))}
    some_relations = 0 < len(wordy) < len(set(_column(rows, middle)))
    return some_relations and not _share_numbers(after) and len(set(after)) < len(set(before))


def _named_roles(header: list[str]) -> tuple[int, ...]:
    """The columns of subject, relation and object, if the header names all three."""
    names = [words.plain(name) for name in header]
    just_three = sum(map(bool, names)) == 3
    if just_three:
        names = [_ROLE_SUFFIX.sub("", name) for name in names]
    elif words.NAME.union({"title"}).intersection(names):
        return ()
    found = [
        [column for column, name in enumerate(names) if name in strict or (just_three and name in loose)]
        for strict, loose in zip(_ROLES, _LOOSE_ROLES, strict=True)
    ]
    return tuple(columns[0] for columns in found) if all(found) else ()


def _id_and_name(header: list[str]) -> tuple[int, ...]:
    names = [words.plain(name).rpartition(" ")[2] for name in header]
    ids = [column for column, name in enumerate(names) if name in _ID_HEADERS]
    labels = [column for column, name in enumerate(names) if name in words.NAME | words.TITLE]
    return (ids[0], labels[0]) if ids and labels else ()


def _choose_shape(table: Table, options: ReadOptions) -> None:
    if options.shape == "wide" or not table.head:
        return
    columns = _used_columns(table)
    if roles := _named_roles(table.header or []):
        table.shape, table.roles = "triples", roles
    elif len(columns) == 3 and (table.header is None or options.shape == "triples"):
        table.shape, table.roles = "triples", _guess_roles(table.head, columns)
    elif len(columns) == 2:
        table.shape = "names" if options.shape == "names" else "pairs"
        table.roles = _id_and_name(table.header or []) or tuple(columns)
    elif options.shape is not None:
        expected = "three columns, or a header that names subject, relation and object"
        raise InputError(
            f"{table.source} has {counted(len(columns), 'column')}, but --shape {options.shape} needs "
            f"{expected if options.shape == 'triples' else 'two: id and name'}. Check --separator, or drop --shape."
        )


def has_names_header(table: Table) -> bool:
    return table.shape == "pairs" and bool(_id_and_name(table.header or []))


def as_wide(table: Table, options: ReadOptions) -> Table:
    """The table as a wide one. Two columns that turned out not to be ids and names still need their header."""
    if table.header is None and options.header is None:
        _check_header(table)
        _take_header(table)
    table.shape = "wide"
    return table

"""Wide tables: each row is an entity, and each column a relation."""

from collections import Counter
from collections.abc import Iterator

from mlta.knowledge.readers import emit
from mlta.knowledge.readers.columns import assign_roles, check_chosen
from mlta.knowledge.readers.links import Links, has_letter
from mlta.knowledge.readers.lists import split_lists
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.sheet import Column, Sheet, load_sheet
from mlta.knowledge.readers.table import Cell, Table, values
from mlta.knowledge.records import Record, Understood


def read_wide(tables: list[Table], options: ReadOptions) -> Iterator[Record]:
    seen: set[frozenset[tuple[str, Cell]]] = set()
    loaded = [load_sheet(table, seen) for table in tables]
    seen.clear()
    yield from (Understood(s.table.source, "; ".join(["no new rows", *s.table.notes])) for s in loaded if not s.lines)
    sheets = [sheet for sheet in loaded if sheet.lines]
    check_chosen(sheets, options)
    for sheet in sheets:
        assign_roles(sheet, options)
    uses = Counter(name for sheet in sheets for name in sheet.names)
    for sheet in sheets:
        sheet.ids = _ids(sheet, uses)
    links = Links(sheets)
    for sheet in sheets:
        yield from _read_sheet(sheet, links)


def _ids(sheet: Sheet, uses: Counter[str]) -> list[str]:
    table, first = sheet.table, sheet.columns[0]
    if table.lists_graph_ids and len(set(first.texts)) == len(sheet.lines):
        table.notes.append(f"{first.header!r} holds the ids of the graph's entities")
        return first.texts
    return [
        name if name and uses[name] == 1 else f"{name or 'unnamed'} ({table.where(line)})"
        for name, line in zip(sheet.names, sheet.lines, strict=True)
    ]


def _read_sheet(sheet: Sheet, links: Links) -> Iterator[Record]:
    yield _names(sheet, list(sheet.names), emit.NAME)
    for key in sheet.keys:
        if key not in sheet.name_columns:
            yield _names(sheet, [cell if has_letter("".join(cell)) else "" for cell in key.cells], emit.OWN_ID)
    total, lists = 0, []
    for column in sheet.columns:
        if [column] == sheet.name_columns:
            continue
        cells = column.cells
        if column not in sheet.name_columns:
            cells = split_lists(column, column in sheet.aliases, links.is_name)
        if any(isinstance(cell, tuple) for cell in cells):
            lists.append(column)
        if column in sheet.aliases:
            yield _names(sheet, cells, emit.ALIAS)
        if rows := _facts(sheet, column, cells, links):
            yield emit.facts(sheet.table.source, *zip(*rows, strict=True))
        total += len(rows)
    yield _understood(sheet, lists, total)


def _names(sheet: Sheet, cells: list[Cell], rank: int) -> Record:
    pairs = [(id_, text) for id_, cell in zip(sheet.ids, cells, strict=True) for text in values(cell)]
    return emit.names([id_ for id_, _ in pairs], [text for _, text in pairs], rank)


def _facts(sheet: Sheet, column: Column, cells: list[Cell], links: Links) -> list[tuple[str, str, str, bool, int]]:
    targets = links.targets(sheet, column, cells)
    rows = []
    for id_, line, cell in zip(sheet.ids, sheet.lines, cells, strict=True):
        for text in values(cell):
            target = targets.get(text)
            other = target if target != id_ else None  # Singapore's capital is not the row itself.
            rows.append((id_, column.header, other or text, other is None, line if sheet.table.has_lines else 0))
    return rows


def _understood(sheet: Sheet, lists: list[Column], facts: int) -> Understood:
    roles = {"names": sheet.name_columns, "aliases": sheet.aliases, "keys": sheet.keys, "lists": lists}
    found = [f"{role} in {', '.join(repr(c.header) for c in columns)}" for role, columns in roles.items() if columns]
    if unnamed := sheet.names.count(""):
        found.append(f"{emit.counted(unnamed, 'row')} with no name")
    counts = f"{emit.counted(len(sheet.lines), 'row')}, {emit.counted(facts, 'fact')}"
    return Understood(sheet.table.source, "; ".join(["wide table", *found, counts, *sheet.table.notes]))

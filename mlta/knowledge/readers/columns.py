"""Finding the name, alias and key columns of a wide table."""

import re
from collections.abc import Callable

from mlta.errors import InputError
from mlta.knowledge.readers import words
from mlta.knowledge.readers.options import ReadOptions
from mlta.knowledge.readers.sheet import Column, Sheet

_SAMPLE = 500  # cells from which a column's kind is told
_THINGS = {"employee", "person", "member", "student", "patient", "product", "item", "entity", "host", "hostname"}
# "Owner name" is the name of something other than the row.
_OTHERS = {"owner", "manager", "supervisor", "parent", "author", "contact", "user", "file", "middle"}
_CODE = re.compile(r"(?!v\d)[^\W\d][\w./#-]*\d[\w./#-]*")


def assign_roles(sheet: Sheet, options: ReadOptions) -> None:
    chosen = _called(sheet, options.name_column)
    aliases = [column for header in options.alias_columns for column in _called(sheet, header)]
    sheet.aliases = aliases or [column for column in sheet.columns if words.is_alias(column.header)]
    sheet.name_columns = chosen[:1] or _name_columns(sheet)
    sheet.aliases = [column for column in sheet.aliases if column not in sheet.name_columns]
    keys = [column for column in sheet.columns if _is_key(column)]
    sheet.keys = sorted(keys, key=lambda column: column.plain != "id")


def check_chosen(sheets: list[Sheet], options: ReadOptions) -> None:
    """Each column that an option names has to be in some table."""
    chosen = [("--name-column", options.name_column), *(("--alias-column", name) for name in options.alias_columns)]
    for flag, header in chosen:
        if header is not None and not any(_called(sheet, header) for sheet in sheets):
            there = "; ".join(f"{s.table.source} has {', '.join(repr(c.header) for c in s.columns)}" for s in sheets)
            raise InputError(f"{flag} {header!r} is not a column with values. {there}.")


def share(column: Column, test: Callable[[str], object]) -> float:
    sample = column.texts[:_SAMPLE]
    return sum(bool(test(text)) for text in sample) / max(len(sample), 1)


def _called(sheet: Sheet, header: str | None) -> list[Column]:
    exact = [column for column in sheet.columns if column.header == header]
    return exact or [column for column in sheet.columns if header and column.plain == words.plain(header)]


def _is_key(column: Column) -> bool:
    if len(set(column.texts)) < len(column.texts) or len(column.texts) <= len(column.cells) / 2:
        return False
    return words.is_key(column.header) or share(column, _CODE.fullmatch) == 1


def _name_columns(sheet: Sheet) -> list[Column]:
    if parts := _given_and_family(sheet):
        return parts
    wordy = [c for c in sheet.columns if not words.is_key(c.header) and share(c, words.is_number) < 0.5]

    def score(column: Column) -> float:
        distinct = len(set(column.texts)) / len(column.cells)
        lateness = min(wordy.index(column), 3) if column in wordy else 0
        return 2 * distinct + _header_score(column, sheet) + _value_score(column) - 0.3 * lateness

    return [max(sheet.columns, key=score)]


def _given_and_family(sheet: Sheet) -> list[Column]:
    def find(headers: frozenset[str]) -> Column | None:
        return next((column for column in sheet.columns if column.plain in headers), None)

    given, family, whole = find(words.GIVEN), find(words.FAMILY), find(words.NAME - words.FAMILY)
    if whole and (given or family):  # "Name" is the other half, unless it holds both.
        half = given or family
        if half is None or (given and family) or half.plain in ("first", "last", "family"):
            return []
        if any(half.text(row) and half.text(row) in whole.text(row) for row in range(len(sheet.lines))[:_SAMPLE]):
            return []
        given, family = given or whole, family or whole
    return [given, family] if given and family and share(given, words.is_number) < 0.5 else []


def _header_score(column: Column, sheet: Sheet) -> float:
    start, _, last = column.plain.rpartition(" ")
    if column in sheet.aliases:
        return -2
    if column.plain in words.NAME:
        return 2.5
    if {column.plain, start if last in ("name", "title") else None} & {sheet.topic, *_THINGS}:
        return 1.5 if start else 1
    if column.plain in words.TITLE or (last == "name" and start not in _OTHERS):
        return 0.8
    return -1 if last != words.singular(last) and words.singular(column.plain) != sheet.topic else 0  # A list.


def _value_score(column: Column) -> float:
    """Short text is the likeliest name, then a code, then a number that is called an id."""
    if words.is_key(column.header):
        return 0.2
    unlike = share(column, lambda text: words.is_number(text) or len(text) > 90 or "@" in text or "://" in text)
    return 1 - 2 * unlike - 0.25 * share(column, _CODE.fullmatch)

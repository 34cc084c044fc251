"""Telling a column of lists from a column whose values hold commas."""

import ast
import re
from collections.abc import Callable

from mlta.knowledge.readers import words
from mlta.knowledge.readers.nested import text_of
from mlta.knowledge.readers.sheet import Column
from mlta.knowledge.readers.table import Cell

_SAMPLE = 2000  # cells
_PROSE = re.compile(
    r"\b(address|street|notes?|comments?|remarks?|description|details|summary|bio|text|quote|abstract|instructions"
    r"|directions|coordinates|dimensions|hours|headquarters|url|command)$"
)
_ONE_THING = re.compile(r"(name|title|location|place|city|town|born|birth|date|time|schedule|position)\b")
_PEOPLE = re.compile(r"(author|editor|owner|director|writer|artist|member|contact|manager|creator)s$")
_DATE = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d\d?(\w\w)?, \d{4}|day, \d", re.I)
_BRACKETED = re.compile(r"""\[(['"].*['"])?\]""")
_NOT_IN_BRACKETS = r"(?![^()]{0,200}\))"
_TAIL = r"(?!\s*(?:Inc|Ltd|LLC|Co|Corp|Jr|Sr|PhD|The)\b\.?\s*(?:,|$))"
_COMMA = re.compile(rf"(?:(?<!\d),|,(?!\d)){_TAIL}{_NOT_IN_BRACKETS}(?: and )?")  # Never inside a number.
_SEPARATORS = (re.compile(r"\|"), re.compile(";" + _NOT_IN_BRACKETS), re.compile(r"\n"), _COMMA, re.compile(" / "))

IsName = Callable[[str], bool]


def split_lists(column: Column, is_alias: bool, is_name: IsName) -> list[Cell]:
    """The column's cells, with each list as a tuple. `is_name` tells whether some row goes by a text."""
    cells = [_bracketed(cell) if isinstance(cell, str) else cell for cell in column.cells]
    if _PROSE.search(column.plain):
        return cells
    texts = [cell for cell in cells if cell and isinstance(cell, str) and not is_name(cell)]
    for separator in _SEPARATORS:
        holding = [text for text in texts if separator.search(text)][:_SAMPLE]
        lists = [parts for text in holding if len(parts := _parts(text, separator)) > 1]
        if not lists:
            continue
        alone = [text for text in texts[:_SAMPLE] if not separator.search(text)]
        if _mostly(lists, lambda parts: all(map(is_name, parts))) or (
            _mostly(lists, _are_items)
            and (is_alias or separator in _SEPARATORS[:3] or _commas_list(column.plain, lists, alone))
        ):
            return [_split(cell, separator, is_name) for cell in cells]
    return cells


def _mostly(lists: list[tuple[str, ...]], test: Callable[[tuple[str, ...]], bool]) -> bool:
    return sum(map(test, lists)) > 0.6 * len(lists)


def _parts(text: str, separator: re.Pattern[str]) -> tuple[str, ...]:
    if separator is _COMMA and _DATE.search(text):
        return (text,)
    return tuple(filter(None, map(str.strip, separator.split(text))))


def _split(cell: Cell, separator: re.Pattern[str], is_name: IsName) -> Cell:
    if isinstance(cell, tuple) or is_name(cell):
        return cell
    parts = _parts(cell, separator)
    return parts if len(parts) > 1 else cell


def _bracketed(text: str) -> Cell:
    """`['a', 'b']`, as a list is written to CSV by Python or as JSON."""
    if not _BRACKETED.fullmatch(text):
        return text
    try:
        items = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    are_texts = isinstance(items, list) and all(isinstance(item, str) for item in items)
    return tuple(filter(None, map(text_of, items))) if are_texts else text


def _are_items(parts: tuple[str, ...]) -> bool:
    """Whether the parts are short, and no sentences."""
    return all(len(part.split()) <= 6 for part in parts) and not re.search(r" [a-z]{3,}[.!?]$", parts[-1])


def _commas_list(header: str, lists: list[tuple[str, ...]], alone: list[str]) -> bool:
    """In "Surname, Given" and "City, State" each part keeps its place; the items of a list move about."""
    if _ONE_THING.search(header):
        return False
    leading = {parts[0] for parts in lists}.union(alone)
    moving = sum(any(part in leading and part != parts[0] for part in parts[1:]) for parts in lists)
    if moving >= 0.3 * len(lists):
        return True
    if not any(word != words.singular(word) or word in ("list", "cast", "children") for word in header.split()):
        return False
    inverted = all(len(parts) == 2 and " " not in parts[0] and parts[0][0].isupper() for parts in lists)
    return not inverted or (bool(alone) and not _PEOPLE.search(header))

"""Finding the row that a cell refers to."""

import re
from collections.abc import Iterable

from mlta.knowledge.readers import words
from mlta.knowledge.readers.sheet import Column, Sheet
from mlta.knowledge.readers.table import Cell, values

_SAME_TABLE = re.compile(
    r"(parent( \w+)?|manager|supervisor|boss|mentor|mother|father|spouse|report(s|ing) to|managed by)$"
)

Index = dict[str, str | None]  # The id of the row that goes by a text, or None if several do.


def _index(pairs: Iterable[tuple[str, str]]) -> Index:
    index: Index = {}
    for text, row in pairs:
        if text:
            index[text] = row if index.get(text, row) == row else None
    return index


def _keyed(sheet: Sheet, key: Column) -> list[tuple[str, str]]:
    return [(key.text(row), id_) for row, id_ in enumerate(sheet.ids)]


def has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


class Links:
    """The names and keys of the rows of all the sheets."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self._sheets = sheets
        # A bare number is no evidence of a link: 17 may be a row's name, and any row's age.
        self._names = _index(pair for s in sheets for pair in zip(s.names, s.ids, strict=True) if has_letter(pair[0]))
        self._drop_foreign_keys()
        keys = [(sheet, key) for sheet in sheets for key in sheet.keys if key not in sheet.name_columns]
        self._codes = _index(pair for sheet, key in keys for pair in _keyed(sheet, key) if has_letter(pair[0]))

    def _drop_foreign_keys(self) -> None:
        """A column that refers to other rows is no key of its own rows, even if no value comes twice."""
        leading = {sheet: set(sheet.columns[0].texts) for sheet in self._sheets if sheet.columns[0] in sheet.keys}

        def is_foreign(sheet: Sheet, key: Column) -> bool:
            if self._sheet_named_by(sheet, key) is not None:
                return True
            coded = key is not sheet.columns[0] and has_letter(key.texts[0])
            return coded and any(codes.issuperset(key.texts) for codes in leading.values())

        for sheet in self._sheets:
            sheet.keys = [key for key in sheet.keys if not is_foreign(sheet, key)]

    def is_name(self, text: str) -> bool:
        return text in self._names or text in self._codes

    def targets(self, sheet: Sheet, column: Column, cells: list[Cell]) -> Index:
        """The rows that the column's values refer to."""
        if column in sheet.aliases or column in sheet.name_columns or column in sheet.keys[:1]:
            return {}
        texts = {text for cell in cells for text in values(cell)}
        found = {text: self._names[text] for text in texts if text in self._names}
        referred = self._sheet_named_by(sheet, column) or self._sheet_keyed_by(sheet, column)
        keys = _index(_keyed(referred, referred.keys[0])) if referred else self._codes
        by_key = {text: keys[text] for text in texts if text in keys}
        return found | by_key if len(by_key) >= len(texts) / 2 else found  # A few matching codes are chance.

    def _sheet_named_by(self, sheet: Sheet, column: Column) -> Sheet | None:
        """The sheet to whose main key a header such as `team`, `dept_id` or `manager_id` plainly refers."""
        is_key = words.is_key(column.header)
        stem = column.plain.rpartition(" ")[0] if is_key else column.plain
        found = [s for s in self._sheets if s.keys and (_abbreviates(stem, s.topic) if is_key else stem == s.topic)]
        if found:
            return found[0] if len(found) == 1 and found[0] is not sheet else None
        return sheet if sheet.keys and column is not sheet.columns[0] and _SAME_TABLE.match(stem) else None

    def _sheet_keyed_by(self, sheet: Sheet, column: Column) -> Sheet | None:
        """The other sheet whose main key has this very header, if that says more than `id`."""
        found = [s for s in self._sheets if s is not sheet and s.keys and s.keys[0].plain == column.plain]
        return found[0] if len(found) == 1 and column.plain not in words.KEY else None


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return len(short) >= 3 and short[:3] == word[:3] and all(letter in letters for letter in short)

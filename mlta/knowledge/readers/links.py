"""Finding the row that a cell refers to."""

import re
from collections.abc import Iterable

from mlta.knowledge.readers import words
from mlta.knowledge.readers.sheet import Column, Sheet
from mlta.knowledge.readers.table import Cell, values

_SAME_TABLE = re.compile(r"(parent|manager|supervisor|boss|mentor|mother|father|spouse)\b|\w+ (to|by)$")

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
        for sheet in sheets:
            sheet.keys = [key for key in sheet.keys if self._referred_sheet(sheet, key, by_topic=True) is None]
        self._codes: Index = {}
        # A code belongs to the first column that has it as a key: main keys first, and of those the leftmost.
        keys = [(rank, s.columns.index(key), s, key) for s in sheets for rank, key in enumerate(s.keys)]
        for _, _, sheet, key in sorted(keys, key=lambda k: (k[0], k[3] in k[2].name_columns, k[1])):
            codes = _index(pair for pair in _keyed(sheet, key) if has_letter(pair[0]))
            if key is not sheet.keys[0] and codes and codes.keys() <= self._codes.keys():
                sheet.keys.remove(key)
            else:
                self._codes = codes | self._codes if key in sheet.name_columns else self._merged(codes)

    def _merged(self, codes: Index) -> Index:
        return self._codes | {code: None if code in self._codes else row for code, row in codes.items()}

    def is_name(self, text: str) -> bool:
        return text in self._names or text in self._codes

    def targets(self, sheet: Sheet, column: Column, cells: list[Cell]) -> Index:
        """The rows that the column's values refer to."""
        if column in sheet.aliases or column in sheet.name_columns or column in sheet.keys[:1]:
            return {}
        texts = {text for cell in cells for text in values(cell)}
        found = {text: self._names[text] for text in texts if text in self._names}
        referred = self._referred_sheet(sheet, column)
        keys = _index(_keyed(referred, referred.keys[0])) if referred else self._codes
        by_key = {text: keys[text] for text in texts if text in keys}
        return found | by_key if len(by_key) >= len(texts) / 2 else found  # A few matching codes are chance.

    def _referred_sheet(self, sheet: Sheet, column: Column, by_topic: bool = False) -> Sheet | None:
        """The sheet whose main key a header such as `team_id` or `manager_id` plainly refers to."""
        stem = column.plain.rpartition(" ")[0] if words.is_key(column.header) else column.plain
        others = [other for other in self._sheets if other is not sheet and other.keys]
        found = [other for other in others if _abbreviates(stem, other.topic) and not _abbreviates(stem, sheet.topic)]
        if not found and not by_topic and stem:
            found = [other for other in others if other.keys[0].plain == column.plain]
        if not found and sheet.keys and _SAME_TABLE.match(stem):
            found = [sheet]
        return found[0] if len(found) == 1 else None


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return len(short) >= 3 and short[:3] == word[:3] and all(letter in letters for letter in short)

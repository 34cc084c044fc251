"""Building records from columns of values."""

from typing import Any

import pyarrow as pa

from mlta.knowledge.records import FACTS, NAMES, Facts, Names

# The ranks of names. An id that is readable in itself yields to a stated name, but not to an alias.
NAME, OWN_ID, ALIAS = 0, 1, 2


def _table(schema: pa.Schema, *columns: Any) -> pa.Table:
    """Each column is an array, a list, or one number or flag for every row."""
    size = len(columns[0])
    arrays = [
        pa.repeat(pa.scalar(column, field.type), size) if isinstance(column, int) else pa.array(column, field.type)
        for field, column in zip(schema, columns, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=schema)


def facts(source: str, subjects: Any, relations: Any, objects: Any, literal: Any, lines: Any) -> Facts:
    return Facts(source, _table(FACTS, subjects, relations, objects, literal, lines))


def names(ids: Any, texts: Any, ranks: Any) -> Names:
    return Names(_table(NAMES, ids, texts, ranks))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

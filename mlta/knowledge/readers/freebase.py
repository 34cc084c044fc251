"""Freebase's two formats: FB2M/FB5M facts, and FB5M.name.txt."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlta.errors import InputError
from mlta.knowledge.readers import emit
from mlta.knowledge.readers.text import read_blocks
from mlta.knowledge.records import Record, Understood

_HOST = "www.freebase.com"
_NAME_LINE = (
    r"^<fb:(?P<id>[^>]+)>\s+<fb:(?P<kind>type\.object\.name|common\.topic\.alias)>\s+"
    r'"(?P<name>.*)"(?:@[\w-]+)?\s*\.?$'
)
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[\\"'ntr])""")


def holds_facts(start: str) -> bool:
    return bool(re.search(rf"^{_HOST}/\S+\t{_HOST}/", start, re.MULTILINE))


def holds_names(start: str) -> bool:
    return bool(re.search(r"^<fb:\S+\s+<fb:", start, re.MULTILINE))


def read_facts(path: Path, source: str, encoding: str | None) -> Iterator[Record]:
    total = 0
    for first, block in read_blocks(path, encoding):
        lines, numbers = _filled_lines(block.replace(_HOST, ""), first)
        fields = pc.split_pattern(lines, "\t")
        expected = "a subject, a relation and objects, separated by tabs"
        _require(pc.equal(pc.list_value_length(fields), 3), path, numbers, expected)
        subjects, relations, listed = (pc.ascii_trim_whitespace(pc.list_element(fields, i)) for i in range(3))
        _require(pc.starts_with(relations, "/"), path, numbers, expected)
        objects = pc.ascii_split_whitespace(listed)
        rows = pc.list_parent_indices(objects)
        yield emit.facts(
            source, subjects.take(rows), relations.take(rows), objects.flatten(), False, numbers.take(rows)
        )
        total += len(rows)
    yield Understood(source, f"Freebase facts; {emit.counted(total, 'fact')}")


def read_names(path: Path, source: str, encoding: str | None) -> Iterator[Record]:
    total = 0
    for first, block in read_blocks(path, encoding):
        lines, numbers = _filled_lines(block, first)
        parts = pc.extract_regex(lines, _NAME_LINE)
        _require(parts.is_valid(), path, numbers, '<fb:ID>, <fb:type.object.name> or <fb:common.topic.alias>, "NAME"')
        parts = parts.filter(pc.not_equal(parts.field("name"), ""))
        ids = pc.binary_join_element_wise("", pc.replace_substring(parts.field("id"), ".", "/"), "/")
        ranks = pc.not_equal(parts.field("kind"), "type.object.name").cast(pa.int8())
        yield emit.names(ids, _unescaped(parts.field("name")), ranks)
        total += len(parts)
    yield Understood(source, f"Freebase names; {emit.counted(total, 'name')}")


def _filled_lines(block: str, first: int) -> tuple[pa.Array, pa.Array]:
    """The lines that are not blank, and their numbers."""
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([block]), "\n").flatten())
    filled = pc.not_equal(lines, "")
    return lines.filter(filled), pa.array(np.arange(first, first + len(lines), dtype=np.int32)).filter(filled)


def _require(good: pa.Array, path: Path, numbers: pa.Array, expected: str) -> None:
    if good.false_count:
        line = numbers[pc.index(good, False).as_py()]
        raise InputError(f"{path}, line {line}: a line of this Freebase file should hold {expected}. Fix or remove it.")


def _unescaped(names: pa.Array) -> pa.Array:
    escaped = pc.match_substring(names, "\\")
    plain = [_ESCAPE.sub(_character, name) for name in names.filter(escaped).to_pylist()]
    joined = [name.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for name in plain]  # surrogate pairs
    return pc.replace_with_mask(names, escaped, pa.array(joined, pa.string()))


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

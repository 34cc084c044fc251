"""Reads users' labelled questions from a table, a spreadsheet or JSON, and finds their relations in a KB."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.knowledge.readings import Proposal, Reading
from mlta.knowledge.text import folded, key_of

if TYPE_CHECKING:
    from mlta.knowledge.readers.table import Cell

Row = dict[str, Any]
_FIELDS = {
    key_of(folded(name)) + plural: name
    for name in ("question", "subject", "subject_id", "relation", "inverse", "answer", "answer_id")
    for plural in ("", "s")
}
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
FENCE = "```"
"""It stands around text that was copied from Markdown."""
_BLANKS = ("", "none", "nan", "<na>")


def read_table(source: str | os.PathLike[str], options: ReadOptions | None = None) -> list[Row]:
    """The rows under a `question` heading, each with its place as `where` and, if it is malformed, a `problem`.

    Empty cells and other columns than `_FIELDS` are left out. `answer` and `answer_id` are lists.
    """
    rows = list(table_rows(Path(source).expanduser(), options.encoding if options else None))
    if not rows:
        raise InputError(f"{source} has no rows under a 'question' heading.")
    return rows


def table_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """The same rows as a stream. Titles above the headings, and the headings when they recur, are passed over."""
    from mlta.knowledge.readers.formats import file_format
    from mlta.knowledge.readers.sources import read_grids
    from mlta.knowledge.readers.table import filled, text_at
    from mlta.knowledge.readers.text import check_exists

    check_exists(path)
    for grid in read_grids(path, str(path), file_format(path, encoding), ReadOptions(encoding=encoding)):
        header: list[str | None] = []
        headings = 0
        for line, cells in grid.rest:
            if grid.header is not None:
                header += map(field_of, grid.header[len(header) :])
            else:
                names = [field_of(text_at(cells, column)) for column in range(len(cells))]
                # A title may read "Questions" too, and so may one cell of a row.
                several = len({*names} - {None}) > 1
                if "question" in names and (several or names == header or len(filled(cells)) > headings):
                    header, headings = names, len(filled(cells))
                    continue
            if "question" in header and not text_at(cells, 0).startswith(FENCE) and (row := _row(header, cells)):
                if filled(cells[len(header) :]):
                    row["problem"] = "it has more cells than headings; put quotes around a value with a separator"
                yield row | {"where": grid.where(line)}


def field_of(heading: str) -> str | None:
    """The field that a heading stands for, whatever its case, spacing and number."""
    return _FIELDS.get(key_of(folded(heading))) if len(heading) < 40 else None


def by_field(record: Mapping[Any, Any]) -> Row:
    """The record with each heading that stands for a field spelled as that field."""
    return {field_of(str(name)) or name: value for name, value in record.items()}


def _row(header: list[str | None], cells: "list[Cell]") -> Row:
    from mlta.knowledge.readers.table import values

    found: dict[str, list[str]] = {}
    for name, cell in zip(header, cells, strict=False):
        if name and values(cell):
            found[name] = [*dict.fromkeys([*found.get(name, ()), *values(cell)])]
    row: Row = {name: texts if name.startswith("answer") else texts[0] for name, texts in found.items()}
    if several := [name for name, texts in found.items() if len(texts) > 1 and not name.startswith("answer")]:
        row["problem"] = f"it has more than one {several[0]!r}"
    return row


def answer_parts(answers: list[str]) -> list[str]:
    """The answers, if a cell lists several."""
    return [
        part.strip() for answer in answers for part in re.split(r"[;|,\n；，、]", answer) if part.strip()
    ] or answers


def find_nodes(kb: KnowledgeBase, text: str) -> set[int]:
    """What a name or an id stands for."""
    node = kb.node(text)
    return {*kb.index.named(text).tolist(), *(() if node is None else (node,))}


def readings_about(proposal: Proposal, row: Row) -> dict[int, Reading]:
    """The readings of the row's `subject` or `subject_id`, by position. All of them, if it gives neither."""
    readings, subject = dict(enumerate(proposal.readings)), row.get("subject_id") or row.get("subject")
    if not isinstance(subject, str):
        return readings
    nodes = find_nodes(proposal.kb, subject)
    named = [not nodes.isdisjoint(mention.nodes.tolist()) for mention in proposal.mentions]
    if not (readings := {index: own for index, own in readings.items() if named[own.mention]}):
        name = proposal.kb.name(subject) or subject
        raise InputError(f"the question does not name {name!r}" if nodes else f"the KB has no {name!r}")
    return readings


def find_edges(kb: KnowledgeBase, row: Row) -> list[int]:
    """The edges that a row's `relation` and `inverse` can mean. The relation may be its id or its label."""
    name, said = row["relation"], str(row.get("inverse")).strip().lower()
    if said not in (*_TRUTHS, *_BLANKS):
        raise InputError(f"'inverse' must be true or false, not {row['inverse']!r}")
    if not isinstance(name, str):
        raise InputError(f"the relation must be text, not {name!r}")
    edge, labels, key = kb.edge(name), list(enumerate(kb.relation_labels)), key_of(folded(name))
    numbers = [number for number, label in labels if label == name] if edge is None else [edge >> 1]
    numbers = numbers or [number for number, label in labels if key and key_of(folded(label)) == key]
    if len({kb.relation_labels[number] for number in numbers}) > 1:
        fitting = " or ".join(repr(kb.relation_labels[number]) for number in numbers[:4])
        raise InputError(f"the relation {name!r} could be {fitting}; spell it as the KB does")
    if not numbers:
        known = ", ".join(map(repr, kb.relation_labels[:8])) + (" and more" if len(labels) > 8 else "")
        raise InputError(f"the KB has no relation {name!r}; it has {known}")
    return [2 * number + back for back in ((_TRUTHS[said],) if said in _TRUTHS else (0, 1)) for number in numbers]

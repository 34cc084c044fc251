"""Reads users' labelled questions from a table, a spreadsheet or JSON, and finds their relations in a KB."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.knowledge.text import folded

Row = dict[str, Any]
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


def read_table(source: str | os.PathLike[str], options: ReadOptions | None = None) -> list[Row]:
    """The rows under a `question` heading. Headings are lower-cased, empty cells are left out, `answer` is a list,
    and `where` is added.
    """
    rows = list(_rows(Path(source).expanduser(), ReadOptions(encoding=options and options.encoding)))
    if not rows:
        raise InputError(f"{source} has no rows under a 'question' heading.")
    return rows


def _rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    from mlta.knowledge.readers.formats import file_format
    from mlta.knowledge.readers.sources import read_grids
    from mlta.knowledge.readers.table import filled, text_at, values
    from mlta.knowledge.readers.text import check_exists

    check_exists(path)
    for grid in read_grids(path, str(path), file_format(path, options.encoding), options):
        header = [_heading(name) for name in grid.header or ()]
        for line, cells in grid.rest:
            texts = [text_at(cells, column) for column in range(len(cells))]
            if grid.header is not None:
                header = [_heading(name) for name in grid.header]
            elif "question" in map(_heading, texts) and ("question" not in header or header == [*map(_heading, texts)]):
                header = [*map(_heading, texts)]
                continue
            if "question" in header and filled(cells):
                row: Row = {name: text for name, text in zip(header, texts, strict=False) if text}
                if "answer" in row:
                    row["answer"] = list(values(cells[header.index("answer")]))
                if filled(cells[len(header) :]):
                    row["problem"] = "it has more cells than headings; put quotes around a value with a separator"
                yield row | {"where": grid.where(line)}


def _heading(text: str) -> str:
    name = "_".join(folded(text))
    return name.removesuffix("s") if name in ("questions", "answers", "relations", "subjects") else name


def find_edges(kb: KnowledgeBase, row: Row) -> list[int]:
    """The edges that a row's `relation` and `inverse` can mean. The relation may be its id or its label."""
    name, inverse = row["relation"], row.get("inverse")
    if inverse is not None and (inverse := _TRUTHS.get(str(inverse).lower())) is None:
        raise InputError(f"'inverse' must be true or false, not {row['inverse']!r}")
    if not isinstance(name, str):
        raise InputError(f"the relation must be text, not {name!r}")
    edge, labels = kb.edge(name), list(enumerate(kb.relation_labels))
    numbers = [number for number, label in labels if label == name] if edge is None else [edge >> 1]
    numbers = numbers or [number for number, label in labels if folded(label) == folded(name)]
    if not numbers:
        known = ", ".join(map(repr, kb.relation_labels[:8])) + (" and more" if len(labels) > 8 else "")
        raise InputError(f"the KB has no relation {name!r}; it has {known}")
    return [2 * number + back for back in ((0, 1) if inverse is None else (inverse,)) for number in numbers]

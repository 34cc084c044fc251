"""Finds and reads the labelled questions of a `--data` folder."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from mlta.errors import InputError
from mlta.knowledge.readers import ReadOptions, freebase_id, read_lines
from mlta.limits import check_question
from mlta.training.relation_detection import BenchmarkLines
from mlta.user_tables import Row, read_table

StrPath = str | os.PathLike[str]
SPLITS = ("train", "valid", "test")
_FILE_NAMES = (
    "{}.jsonl.gz",
    "{}.jsonl",
    "annotated_fb_data_{}.txt",
    "questions-{}.jsonl",
    "{}.replace_ne.withpool",
    "WebQSP.RE.{}.with_boundary.withpool.dlnlp.txt",
    "{}.csv",
    "{}.tsv",
    "{}.xlsx",
    "{}.json",
    "{}.parquet",
)


def _text(value: object) -> bool:
    return isinstance(value, str)


def _texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


_FIELDS: dict[str, tuple[Callable[[object], bool], str]] = {
    **dict.fromkeys(("subject", "subject_id", "relation", "answer_id"), (_text, "text")),
    **dict.fromkeys(
        ("subject_candidates", "relation_candidates", "answer_ids", "answers", "relations"), (_texts, "a list of names")
    ),
    "inverse": (lambda value: isinstance(value, bool), "true or false"),
}


def find_split(data: StrPath, split: str) -> Path:
    """The file of one split. A path to a file is that file."""
    folder = Path(data)
    if not folder.exists():
        raise InputError(f"{folder} does not exist.")
    names = [name.format("valid" if split == "validation" else split) for name in _FILE_NAMES]
    for path in (folder, *(folder / name for name in names)):
        if path.is_file():
            return path
    raise InputError(f"{folder} has no {split!r} split. Expected one of: {', '.join(names)}.")


def optional_split(data: StrPath, split: str) -> Path | None:
    """The file of a split, if `data` is a folder that has it."""
    try:
        return find_split(data, split) if Path(data).is_dir() else None
    except InputError:
        return None


def possible_splits(data: StrPath, split: str) -> list[Path]:
    """The files that would be taken for a split, if they existed."""
    return [Path(data, name.format(own)) for name in _FILE_NAMES for own in (*SPLITS, split)]


def labelled_training(data: StrPath, options: ReadOptions | None) -> list[Row] | None:
    """The training questions that name their relation, if `data` has that split."""
    if (path := optional_split(data, "train")) is None:
        return None
    rows = read_questions(path) if is_benchmark_file(path) else read_table(path, options)
    return [row for row in rows if row.get("question") and row.get("relation") and not row.get("problem")]


def _line_parser(path: Path) -> Callable[[str, str], Row] | None:
    if ".withpool" in path.suffixes:
        return BenchmarkLines(path)
    if ".jsonl" in map(str.lower, path.suffixes):
        return _json_row
    return _simplequestions_row if path.name.startswith("annotated_fb_data") else None


def is_benchmark_file(path: Path) -> bool:
    """Whether it is SimpleQuestions, a relation-detection file or candidate sets, and not a user's own table."""
    parse = _line_parser(path)
    return _first_has(path, "subject_candidates") if parse is _json_row else bool(parse)


def _first_has(path: Path, *fields: str) -> bool:
    """Whether the first JSON line has one of these fields. An empty file is left to the stricter reader."""
    first = next(numbered_lines(path), None)
    return first is None or any(f'"{name}"' in first[1] for name in fields)


def read_questions(path: Path, options: ReadOptions | None = None) -> list[Row]:
    """The rows of a benchmark's file, of JSON lines or of a table."""
    parse = _line_parser(path)
    if parse is None or (parse is _json_row and not _first_has(path, "subject_candidates", "subject_id", "answers")):
        return [_table_row(row) for row in read_table(path, options)]
    rows = [parse(line, where) for where, line in numbered_lines(path)]
    if not rows:
        raise InputError(f"{path} holds no questions.")
    return rows


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place for messages."""
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            yield f"{path}, line {number}", line


def _table_row(row: Row) -> Row:
    check_question(row.get("question", ""), row["where"])
    if row.get("problem") or not row.keys() & {"relation", "answer", "answer_id"}:
        raise InputError(f"{row['where']}: {row.get('problem', 'expected a relation or an answer')}.")
    if ids := row.pop("answer_id", None):
        row |= {"answer_ids": ids} if len(ids) > 1 else {"answer_id": ids[0]}
    return row


def _simplequestions_row(line: str, where: str) -> Row:
    cells = line.split("\t", 3)
    if len(cells) != 4 or not all(cells[:3]):
        raise InputError(f"{where}: expected subject, relation, object and question, separated by tabs.")
    subject, relation, answer = map(freebase_id, cells[:3])
    question = check_question(cells[3], where)
    return {"question": question, "subject_id": subject, "relation": relation, "answer_id": answer}


def _json_row(line: str, where: str) -> Row:
    try:
        row = json.loads(line)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{where}: this is not valid JSON ({error}).") from None
    if not isinstance(row, dict) or "question" not in row:
        raise InputError(f"{where}: expected a JSON object with a 'question' field.")
    check_question(row["question"], where)
    for name, (holds, expected) in _FIELDS.items():
        if row.get(name) is not None and not holds(row[name]):
            raise InputError(f"{where}: {name!r} must be {expected}, not {json.dumps(row[name])[:60]}.")
    if row.get("answer") is not None:
        row["answer"] = [*map(str, row["answer"])] if isinstance(row["answer"], list) else [str(row["answer"])]
    elif row.get("answers") is None and not (row.get("relation") and ("subject" in row or row.get("subject_id"))):
        raise InputError(f"{where}: expected 'relation' with 'subject' or 'subject_id', or else 'answer' or 'answers'.")
    return row

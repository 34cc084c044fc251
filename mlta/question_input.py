"""The questions that `mlta ask` reads, in the chunks in which they are answered."""

import json
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from queue import Queue

from mlta.errors import InputError
from mlta.knowledge.readers import read_lines
from mlta.knowledge.readers.text import extension
from mlta.limits import CHUNK, check_question
from mlta.user_tables import FENCE, by_field, table_rows

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json")
_JSON = re.compile(r'\{|\[\s*([{"]|$)|[\]}],?$')
Chunk = list[str | InputError]
"""A bad line stands as its error, and the others go on."""


def from_file(path: Path, encoding: str | None = None) -> Iterator[Chunk]:
    questions = _from_table(path, encoding) if extension(path) in _TABLES else _from_lines(path, encoding)
    if not (chunk := list(islice(questions, CHUNK))):
        raise InputError(f"{path} holds no questions.")
    while chunk:
        yield chunk
        chunk = list(islice(questions, CHUNK))


def _from_lines(path: Path, encoding: str | None) -> Iterator[str | InputError]:
    return _parse(read_lines(path, encoding), str(path), extension(path) in (".jsonl", ".ndjson"))


def _from_table(path: Path, encoding: str | None) -> Iterator[str | InputError]:
    row = None
    for row in table_rows(path, encoding):
        try:
            if "problem" in row:
                raise InputError(f"{row['where']}: {row['problem']}.")
            yield check_question(row.get("question", ""), row["where"])
        except InputError as error:
            yield error
    if row is None:
        raise InputError(
            f"{path} has no rows under a 'question' heading. A bare list of questions goes in a .txt file."
        )


def from_standard_input() -> Iterator[Chunk]:
    """Whatever has arrived, so that a program can write one question and wait for its answer."""
    arrived: Queue[str | InputError | None] = Queue(CHUNK)

    def read() -> None:
        try:
            for question in _parse(sys.stdin, "standard input"):
                arrived.put(question)
        finally:
            arrived.put(None)

    threading.Thread(target=read, daemon=True).start()
    while True:
        waiting = [arrived.get(), *(arrived.get() for _ in range(arrived.qsize()))]
        yield [question for question in waiting if question is not None]
        if waiting[-1] is None:
            return


def from_prompt() -> Iterator[Chunk]:
    print("Type a question. An empty line ends.", file=sys.stderr)
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (chunk := list(_parse([sys.stdin.readline()], "prompt"))):
            return
        yield chunk


def _parse(lines: Iterable[str], name: str, only_json: bool = False) -> Iterator[str | InputError]:
    for number, line in enumerate(lines, 1):
        if (text := line.removeprefix("\ufeff").strip()) and not text.startswith(FENCE):
            where = f"{name}, line {number}"
            try:
                yield check_question(_field(text) if only_json or _JSON.match(text) else text, where)
            except (json.JSONDecodeError, RecursionError, KeyError):
                yield InputError(f"{where}: expected a JSON object with a 'question' field.")
            except InputError as error:
                yield error


def _field(line: str) -> object:
    record = json.loads(line)
    fields = by_field(record) if isinstance(record, dict) else {}
    return fields["question"]

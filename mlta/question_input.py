"""The questions given to `mlta ask --questions`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from mlta.errors import InputError
from mlta.knowledge.readers import read_lines
from mlta.limits import check_question


def read_question_lines(source: str) -> Iterator[str | InputError]:
    """Each question of a file, or of standard input for "-". A bad line gives its error, and the others go on."""
    name = "standard input" if source == "-" else source
    lines = (
        (line.rstrip("\r\n").removeprefix("\ufeff") for line in sys.stdin)
        if source == "-"
        else read_lines(Path(source))
    )
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _question(line.strip(), f"{name}, line {number}")
            except InputError as error:
                yield error


def _question(line: str, where: str) -> str:
    if not line.startswith("{"):
        return check_question(line, where)
    try:
        return check_question(json.loads(line)["question"], where)
    except (json.JSONDecodeError, RecursionError, KeyError):
        raise InputError(f"{where}: expected a JSON object with a 'question' field.") from None

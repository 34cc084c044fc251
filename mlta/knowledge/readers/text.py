"""Opening files as decompressed bytes or decoded text."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from mlta.errors import InputError

MAX_LINE = 64 << 20  # characters
MAX_WHOLE = 1 << 30  # characters of a file that has to be parsed in one piece
_SAMPLE = 8 << 20  # bytes from which the encoding is told
_BLOCK = 4 << 20  # characters
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def extension(path: Path) -> str:
    """The suffix that tells the format: `.nt` for `graph.NT.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the files in it.")
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")


class _Checked(io.RawIOBase):
    """A stream whose failures are `InputError`s. Each decompressor has an exception class of its own."""

    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path = stream, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except Exception as error:
            raise InputError(f"{self._path} is damaged or cut short ({error}). Copy or download it again.") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    from xopen import xopen

    check_exists(path)
    try:
        stream = xopen(path, "rb", threads=0)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    with stream:
        yield io.BufferedReader(_Checked(stream, path), _SAMPLE)


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file's text, with every kind of line end as `\\n`."""
    import chardet

    with open_bytes(path) as stream:
        encoding = (
            encoding
            or chardet.detect(
                stream.peek(), max_bytes=_SAMPLE, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
            )["encoding"]
        )
        if encoding == "ascii":  # Only the start was looked at.
            encoding = "utf-8"
        if encoding is None:
            raise InputError(f"{path} is not a text file. Unpack or export it; if it is text, give --encoding.")
        try:
            yield io.TextIOWrapper(stream, encoding)
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding} text throughout ({error}). Give --encoding, or save it as UTF-8."
            ) from error


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first line."""
    line = 1
    with open_text(path, encoding) as text:
        while block := text.read(_BLOCK):
            rest = text.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                where = line + block.count("\n")
                raise InputError(f"{path}, line {where}: the line is over {MAX_LINE:,} characters. Split it.")
            block += rest
            yield line, block.removeprefix("\ufeff") if line == 1 else block
            line += block.count("\n")


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[str]:
    """The decoded, decompressed lines of a text file, without their line ends."""
    for _, block in read_blocks(Path(path), encoding):
        yield from block.removesuffix("\n").split("\n")


def read_whole(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as text:
        whole = text.read(MAX_WHOLE)
    if len(whole) == MAX_WHOLE:
        raise InputError(f"{path} is over {MAX_WHOLE:,} characters. Export it in a format with one record a line.")
    return whole.removeprefix("\ufeff")


def read_start(path: Path, encoding: str | None = None) -> str:
    """The first of the file's text, from which its format is told."""
    with open_text(path, encoding) as text:
        return text.read(1 << 16).removeprefix("\ufeff")

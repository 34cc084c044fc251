"""Opening files as decompressed bytes or decoded text."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from mlta.errors import InputError

MAX_LINE = 64 << 20  # characters
MAX_WHOLE = 1 << 30  # characters of a file that has to be parsed in one piece
MAX_UNPACKING = 250  # times its own size that a packed file may hold
_ALWAYS_UNPACKED = 16 << 20  # bytes
_SAMPLE = 8 << 20  # bytes from which the encoding is told
_BLOCK = 4 << 20  # characters
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}")

logger = logging.getLogger("mlta")


def extension(path: Path) -> str:
    """The suffix that tells the format: `.nt` for `graph.NT.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the files in it.")
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a file whose content, of at least `size` bytes, is out of all proportion to it."""
    if size > _ALWAYS_UNPACKED and path.is_file() and size > MAX_UNPACKING * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKING} times its size. If that is right, give it as plain text."
        )


def check_whole(path: Path) -> None:
    """Unpack the file and keep nothing, so that one that is cut short or too large is refused before any long work."""
    with open_bytes(path) as stream:
        while stream.read(_SAMPLE):
            pass


class _Checked(io.RawIOBase):
    """A stream whose failures are `InputError`s. Each decompressor has an exception class of its own."""

    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path, self._size = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = int(self._stream.readinto(buffer))
        except Exception as error:
            raise InputError(f"{self._path} is damaged or cut short ({error}). Copy or download it again.") from error
        self._size += count
        check_unpacked(self._path, self._size)
        return count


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
        if encoding is None:
            start = stream.peek()
            found = chardet.detect(start, max_bytes=_SAMPLE, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
            encoding = found["encoding"]
            if encoding == "Windows-1252" and (word := _ACCENTED_WORD.search(start)):
                _warn_of_guess(path, word[0].decode(encoding))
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


@lru_cache(maxsize=64)
def _warn_of_guess(path: Path, word: str) -> None:
    """Once for each file. Nothing in the bytes tells one legacy encoding from another."""
    logger.warning(
        "%s is read as Windows-1252, as in %r. If that is wrong, give --encoding or save it as UTF-8.", path, word
    )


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

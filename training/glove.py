"""Reads GloVe vectors (Pennington, Socher and Manning, 2014) from the published files, as a stream."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from mlta.errors import InputError
from mlta.knowledge.readers import read_lines

DEFAULT_GLOVE = "glove.6B"
_REPOSITORY = "stanfordnlp/glove"
_NAME = re.compile(r"(glove\.(?:6B|twitter\.27B))(?:\.(\d+)d)?|(glove\.(?:42B|840B))(?:\.300d)?")
SHA256 = {
    "glove.6B.zip": "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    "glove.840B.300d.zip": "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
}
Vectors = dict[str, NDArray[np.float32]]


def check_glove(source: str) -> None:
    if not (Path(source).is_file() or _NAME.fullmatch(source)):
        raise InputError(f"{source} is neither a file nor a name such as glove.6B.100d, glove.840B or glove.42B.")


def read_glove(source: str, words: Collection[str], frequent: int, width: int | None = None) -> Vectors:
    """The vectors of `words`, and of the file's first `frequent` words, all lower-cased.

    Args:
        source: A text or zip file, or a name on the Hub.
        width: The file to take from a zip of several. The default is the widest.
    """
    check_glove(source)
    path = Path(source)
    if not path.is_file() and (name := _NAME.fullmatch(source)):
        path, width = _download(f"{name[1]}.zip" if name[1] else f"{name[3]}.300d.zip"), int(name[2] or 0) or width
    vectors: Vectors = {}
    exact, size = set(), 0
    for number, line in enumerate(_lines(path, width), 1):
        word, _, rest = line.strip("\r\n ").partition(" ")
        if not word or (not size and word.isdecimal() and rest.isdecimal()):  # word2vec's and fastText's first line
            continue
        size = size or rest.count(" ") + 1
        key = word.lower()
        # A cased file's lower-case entry is preferred, and otherwise its most frequent spelling.
        wanted = word == key and key not in exact if key in vectors else key in words or number <= frequent
        if not wanted or rest.count(" ") >= size:  # The 840B file has tokens that hold spaces.
            continue
        try:
            vectors[key] = np.array(rest.split(" "), np.float32).reshape(size)
            if size < 2 or not np.isfinite(vectors[key]).all():
                raise ValueError
        except ValueError:
            raise InputError(f"{source}, line {number}: expected a word and its numbers, as on every line.") from None
        if word == key:
            exact.add(key)
    if not vectors:
        raise InputError(f"{source} holds no word vectors.")
    if width not in (None, size):
        raise InputError(f"{source} has vectors of width {size}, not {width}.")
    return vectors


def _lines(path: Path, width: int | None) -> Iterator[str]:
    if path.suffix.lower() != ".zip":
        yield from read_lines(path, "utf-8")
        return
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith((".txt", ".vec")) and "__MACOSX" not in name]
            members = {int(found[1]): name for name in names if (found := re.search(r"(\d+)d\b[^/]*$", name))}
            if len(names) == 1:
                members = {width or 0: names[0]}
            if (chosen := width or max(members, default=0)) not in members:
                raise InputError(f"{path} has no such vectors. Its widths are {sorted(members)}.")
            yield from io.TextIOWrapper(archive.open(members[chosen]), "utf-8", "replace", "\n")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}).") from None


def _download(name: str) -> Path:
    try:
        path = Path(hf_hub_download(_REPOSITORY, name))
    except Exception as error:  # The Hub client's network errors share no base class.
        raise InputError(
            f"{name} could not be downloaded from {_REPOSITORY} ({type(error).__name__}). Give a file with --glove, "
            "or `--glove none` to start from random vectors."
        ) from error
    with path.open("rb") as file:
        if name in SHA256 and hashlib.file_digest(file, "sha256").hexdigest() != SHA256[name]:
            raise InputError(f"{path} has the wrong checksum. Delete it and try again.")
    return path

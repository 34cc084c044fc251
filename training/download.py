"""Downloads, verifies and caches the official SimpleQuestions files."""

import bz2
import errno
import hashlib
import http.client
import logging
import shutil
import tarfile
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock
from tqdm.auto import tqdm

from mlta.errors import InputError
from mlta.locations import cache_folder

_MIRROR = "https://git.uwaterloo.ca/jimmylin/BuboQA-data/raw/master"
ARCHIVE_URLS = (
    "https://www.dropbox.com/s/tohrsllcfy7rch4/SimpleQuestions_v2.tgz?dl=1",
    f"{_MIRROR}/SimpleQuestions_v2.tgz",
)
ARCHIVE_SHA256 = "58f65630895de4f9712eeb33458ca20538972436fd48bf5913df4765e6788bf5"
NAMES_URLS = (f"{_MIRROR}/FB5M.name.txt.bz2",)
NAMES_LINES = 5_507_279
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

logger = logging.getLogger("mlta")


def simplequestions_folder() -> Path:
    """The unpacked archive: the three splits, with FB2M and FB5M under `freebase-subsets`."""

    def unpack(archive: Path) -> Path:
        with archive.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != ARCHIVE_SHA256:
                raise ValueError("wrong SHA-256")
        with tarfile.open(archive) as tar:
            tar.extractall(archive.parent / "unpacked", filter="data")
        return archive.parent / "unpacked" / "SimpleQuestions_v2"

    return _fetch("SimpleQuestions_v2", ARCHIVE_URLS, unpack)


def freebase_sources() -> list[Path]:
    """FB5M and its names. No checksum of the names is published, so their lines are counted."""

    def check(path: Path) -> Path:
        with bz2.open(path) as file:
            if sum(1 for _ in file) != NAMES_LINES:
                raise ValueError("wrong number of lines")
        return path

    facts = simplequestions_folder() / "freebase-subsets" / "freebase-FB5M.txt"
    return [facts, _fetch("FB5M.name.txt.bz2", NAMES_URLS, check)]


def _fetch(name: str, urls: Sequence[str], verify: Callable[[Path], Path]) -> Path:
    """Try each address in turn. Only what `verify` returns enters the cache, and in one step."""
    folder = cache_folder("downloads")
    target, scratch, failures = folder / name, folder / f"{name}.partial", []
    with FileLock(folder / f"{name}.lock"):
        for url in () if target.exists() else urls:
            logger.info("Downloading %s", url)
            shutil.rmtree(scratch, ignore_errors=True)  # A killed download leaves it behind.
            try:
                scratch.mkdir()
                _download(url, scratch / "download")
                return verify(scratch / "download").rename(target)
            except (OSError, ValueError, EOFError, tarfile.TarError, http.client.HTTPException) as error:
                if getattr(error, "errno", None) in _NO_ROOM:
                    raise InputError(
                        f"{name} does not fit in {folder} ({error}). Free some space, or set MLTA_CACHE."
                    ) from error
                failures.append(f"{url} ({error})")
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    if failures:
        raise InputError(f"{name} could not be downloaded from {' or '.join(failures)}. Give it with --data and --kb.")
    return target


def _download(url: str, path: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=60) as response,
        tqdm.wrapattr(response, "read", total=response.length, disable=None) as stream,
        path.open("wb") as file,
    ):
        shutil.copyfileobj(stream, file)

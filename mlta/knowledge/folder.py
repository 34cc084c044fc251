"""The KB folder on disk: `kb.json`, which names one data folder of flat arrays.

A build fills a new data folder and then replaces `kb.json` in one step, so a reader sees the old KB or the new one.
"""

import contextlib
import json
import logging
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from mlta.errors import InputError

FORMAT, VERSION = "mlta-knowledge-base", 1
MANIFEST, _LOCK, _DATA = "kb.json", "mlta.lock", "mlta-data-"
_FIELDS = (
    "sources",
    "understood",
    "facts",
    "entities",
    "relations",
    "labels",
    "holders",
    "kinds",
    "examples",
    "longest_name",
)
_BLOCK, _BLOCKS = 64 << 10, 64

logger = logging.getLogger("mlta")

# An edge is a relation in one direction: twice its number, plus 1 backwards. A slot is one edge of one node.
# Each `*_starts` array has a last entry that closes the last range.
ARRAYS = {
    "id_starts": "<i8",  # by node; entities come first, sorted by id, then plain values
    "id_bytes": "u1",
    "name_starts": "<i8",
    "name_bytes": "u1",
    "slot_starts": "<i8",  # by node
    "slot_edges": "<i4",  # by slot
    "value_starts": "<i8",  # by slot
    "values": "<i4",  # by value: the node, and where the fact was read
    "value_sources": "<i4",
    "value_lines": "<i4",
    "companion_starts": "<i8",  # by edge: the edges that occur on the same nodes, most often first
    "companions": "<i4",
    "keys": "<u8",  # the name index, sorted by key
    "key_nodes": "<i4",
    "key_sides": "u1",
    "spelling_keys": "<u8",  # each word, and each word less one letter
    "spelling_words": "<i4",
    "word_starts": "<i8",
    "word_bytes": "u1",
}


def append(data: Path, name: str, values: ArrayLike) -> None:
    with (data / name).open("ab") as file:
        file.write(np.ascontiguousarray(values, ARRAYS[name]).data)


def open_array(data: Path, name: str) -> NDArray[Any]:
    path = data / name
    return np.asarray(np.memmap(path, ARRAYS[name], "r")) if path.stat().st_size else np.empty(0, ARRAYS[name])


def read(folder: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The folder's description and its arrays, once its format, their sizes and its checksum have been checked."""
    manifest = _own_manifest(folder)
    if manifest is None:
        if any(folder.glob(f"{_DATA}*")):
            raise InputError(f"The KB in {folder} is unfinished, or its {MANIFEST} is damaged. Run `mlta index` again.")
        raise InputError(f"{folder} is not a KB folder. Name the source files, or make one with `mlta index`.")
    with contextlib.suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        if manifest["version"] <= VERSION:
            arrays = {name: open_array(folder / manifest["data"], name) for name in ARRAYS}
            if _is_whole(manifest, arrays):
                return manifest, arrays
    if _own_manifest(folder) != manifest:  # It was built again meanwhile.
        return read(folder)
    if isinstance(version := manifest.get("version"), int) and version > VERSION:
        raise InputError(f"{folder} has KB format {version}. Upgrade mlta to open it.")
    raise InputError(f"The KB in {folder} is damaged. Build it again with `mlta index`.")


def _is_whole(manifest: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bool:
    """The checksum is optional in this format."""
    sizes = {name: array.nbytes for name, array in arrays.items()}
    if manifest["sizes"] != sizes or not all(field in manifest for field in _FIELDS):
        return False
    return "checksum" not in manifest or manifest["checksum"] == _checksum(manifest, arrays.values())


def _checksum(manifest: dict[str, Any], arrays: Iterable[NDArray[Any]]) -> str:
    """Of the description, and of each array: whole up to 4 MB, and else in blocks spread over it, to open at once."""
    total = xxhash.xxh3_64(json.dumps([manifest[field] for field in _FIELDS]).encode())
    for array in arrays:
        content = array.view(np.uint8)
        for start in range(0, len(content), max(_BLOCK, len(content) // _BLOCKS)):
            total.update(content[start : start + _BLOCK].data)
    return total.hexdigest()


def _own_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


@contextlib.contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Hold the lock that a build needs. The folder must be new, empty or a KB, finished or not."""
    from filelock import FileLock, Timeout

    if folder.exists() and not _is_ours(folder):
        raise InputError(f"{folder} exists and is not a KB folder, so it was left alone. Choose another.")
    folder.mkdir(parents=True, exist_ok=True)
    own = FileLock(folder / _LOCK)
    try:
        held = own.acquire(timeout=0)
    except Timeout:
        logger.info("Waiting for another process that is indexing into %s", folder)
        held = own.acquire()
    with held:
        yield


def _is_ours(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    return names <= {_LOCK} or any(name.startswith(_DATA) for name in names) or _own_manifest(folder) is not None


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Under the lock, yield a data folder and a manifest to fill. They take effect only if nothing goes wrong."""
    data = folder / f"{_DATA}{uuid.uuid4().hex[:12]}"
    manifest: dict[str, Any] = {"format": FORMAT, "version": VERSION, "data": data.name}
    try:
        data.mkdir()
        _remove_unused(folder, data.name)  # What a killed build left may be what fills the disk.
        for name in ARRAYS:
            (data / name).touch()
        yield data, manifest
        manifest["sizes"] = {name: (data / name).stat().st_size for name in ARRAYS}
        manifest["checksum"] = _checksum(manifest, (open_array(data, name) for name in ARRAYS))
        (data / MANIFEST).write_text(json.dumps(manifest))
        (data / MANIFEST).replace(folder / MANIFEST)
    except OSError as error:
        raise OSError(f"The index could not be built in {folder}: {error.strerror or error}") from error
    except MemoryError:
        advice = "A wide table is held whole, so save a large one as subject, relation and object."
        raise InputError(f"There is not enough memory to build the index in {folder}. {advice}") from None
    finally:
        _remove_unused(folder)


def _remove_unused(folder: Path, spared: str | None = None) -> None:
    current = (_own_manifest(folder) or {}).get("data")
    for other in folder.glob(f"{_DATA}*"):
        if other.name not in (current, spared):
            shutil.rmtree(other, ignore_errors=True)

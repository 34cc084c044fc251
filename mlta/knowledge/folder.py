"""The KB folder on disk: `kb.json`, which names one data folder of flat arrays.

A build fills a new data folder and then replaces `kb.json` in one step, so a reader sees the old KB or the new one.
"""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlta.errors import InputError

FORMAT, VERSION = "mlta-knowledge-base", 1
MANIFEST, _LOCK, _DATA = "kb.json", "mlta.lock", "mlta-data-"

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


def read_manifest(folder: Path) -> dict[str, Any]:
    """The folder's description, once its format and the sizes of its arrays have been checked."""
    manifest = _own_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is not a KB folder, or its {MANIFEST} is damaged. Make one with `mlta index`.")
    try:
        if manifest["version"] > VERSION:
            raise InputError(f"{folder} has KB format {manifest['version']}. Upgrade mlta to open it.")
        whole = all((folder / manifest["data"] / name).stat().st_size == manifest["sizes"][name] for name in ARRAYS)
    except (OSError, KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(f"The KB in {folder} is damaged. Build it again with `mlta index`.")
    return manifest


def _own_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def lock(folder: Path) -> contextlib.AbstractContextManager[object]:
    """The lock that a build holds. The folder must be new, empty or a KB."""
    from filelock import FileLock

    ours = _own_manifest(folder) is not None or (folder / _LOCK).exists()
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a KB folder, so it was left alone. Choose another.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _LOCK).touch()
    return FileLock(folder / _LOCK)


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Under the lock, yield a data folder and a manifest to fill. They take effect only if nothing goes wrong."""
    data = folder / f"{_DATA}{uuid.uuid4().hex[:12]}"
    manifest: dict[str, Any] = {"format": FORMAT, "version": VERSION, "data": data.name}
    data.mkdir()
    try:
        for name in ARRAYS:
            (data / name).touch()
        yield data, manifest
        manifest["sizes"] = {name: (data / name).stat().st_size for name in ARRAYS}
        (data / MANIFEST).write_text(json.dumps(manifest))
        (data / MANIFEST).replace(folder / MANIFEST)
    finally:
        current = (_own_manifest(folder) or {}).get("data")
        for other in folder.glob(f"{_DATA}*"):
            if other.name != current:
                shutil.rmtree(other, ignore_errors=True)

"""A knowledge base, opened by memory map."""

import bisect
import contextlib
import hashlib
import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlta.errors import InputError
from mlta.knowledge import folder as storage
from mlta.knowledge.arrays import Ints, Strings, ranges
from mlta.knowledge.name_index import NameIndex
from mlta.knowledge.readers import ReadOptions, Source
from mlta.knowledge.text import relation_key
from mlta.locations import EXAMPLE_KB, cache_folder

_FEW_NODES = 12
"""Up to this many nodes, a loop is faster than NumPy."""

logger = logging.getLogger("mlta")


@dataclass(frozen=True)
class Value:
    """The far end of a fact: its id, its name as the KB spells it, and where the fact was read."""

    id: str
    name: str
    source: str


class KnowledgeBase:
    """Facts that can be followed both ways, and an index of the names in them.

    `KnowledgeBase(folder)` opens what `build` or `mlta index` wrote. `load` also takes files and Python objects.

    Inside, entities and plain values are numbered *nodes*, and an *edge* is a relation in one direction: twice its
    position in `relations`, plus 1 when it is followed backwards.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        manifest, arrays = storage.read(self.folder)
        self._arrays = arrays
        self._slot_starts, self._slot_edges = arrays["slot_starts"].data, arrays["slot_edges"].data
        self._value_starts, self._values = arrays["value_starts"].data, arrays["values"].data
        self._origin: object = manifest.get("origin")
        self._sources: list[str] = manifest["sources"]
        self.understood: list[str] = manifest["understood"]
        self.fact_count: int = manifest["facts"]
        self.entity_count: int = manifest["entities"]
        self.relations: list[str] = manifest["relations"]
        self.relation_labels: list[str] = manifest["labels"]
        self.edge_holders = np.array(manifest["holders"])
        self.edge_kinds: list[str] = manifest["kinds"]
        self.edge_examples: list[str] = manifest["examples"]
        self.ids = Strings(arrays["id_starts"], arrays["id_bytes"])
        self.names = Strings(arrays["name_starts"], arrays["name_bytes"])
        self.index = NameIndex(arrays, manifest["longest_name"], self.relation_labels)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        exact = {relation: number for number, relation in enumerate(self.relations)}
        return {relation_key(relation): number for relation, number in exact.items()} | exact

    @cached_property
    def edge_labels(self) -> NDArray[np.object_]:
        return np.array(self.relation_labels, object).repeat(2)

    @classmethod
    def build(cls, sources: Any, folder: str | os.PathLike[str], options: ReadOptions | None = None) -> Self:
        """Index sources into a folder. An earlier KB there stays whole until the new one is complete."""
        target = Path(folder).expanduser()
        with storage.lock(target):
            return cls._write(_as_sources(sources), target, options, None)

    @classmethod
    def load(cls, sources: Any, options: ReadOptions | None = None) -> Self:
        """Open a KB folder, or index one or several sources.

        A source is a path, a DataFrame, a `datasets.Dataset` or an iterable of triples. The index of files is
        cached, and built again when they change. That of Python objects lasts as long as the returned object.
        None is the example KB.
        """
        if sources is None:
            sources = EXAMPLE_KB
        if isinstance(sources, cls):
            return sources
        listed = _as_sources(sources)
        paths = [Path(source).expanduser() for source in listed if isinstance(source, str | os.PathLike)]
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist.")
            if path.is_dir():
                if len(listed) > 1:
                    raise InputError(f"{path} is a folder. Give one KB folder alone, or else the source files.")
                return cls(path)
        if len(paths) == len(listed) and all(path.is_file() for path in paths):
            return cls._cached(paths, options)
        scratch = tempfile.mkdtemp(prefix="mlta-")
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(_remove_own, scratch, os.getpid())
            kb = cls.build(listed, scratch, options)
            weakref.finalize(kb, cleanup.pop_all().close)
        return kb

    @classmethod
    def _cached(cls, paths: list[Path], options: ReadOptions | None) -> Self:
        from importlib.metadata import version

        identity = ascii(([(path.name, str(path.resolve())) for path in paths], options or ReadOptions()))
        folder = cache_folder("indexes") / hashlib.sha256(identity.encode()).hexdigest()[:20]
        stats = [path.stat() for path in paths]
        origin = [version("mlta"), *([stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns] for stat in stats)]

        def current() -> Self | None:
            with contextlib.suppress(InputError):
                if (kb := cls(folder))._origin == origin:
                    return kb
            return None

        if kb := current():
            return kb
        with storage.lock(folder):
            return current() or cls._write(list(paths), folder, options, origin)

    @classmethod
    def _write(cls, sources: list[Source], folder: Path, options: ReadOptions | None, origin: object) -> Self:
        from mlta.knowledge.build import build  # Opening a KB needs neither DuckDB nor Arrow.
        from mlta.knowledge.readers.sources import read_sources

        with storage.replacing(folder) as (data, manifest):
            manifest.update(build(read_sources(sources, options or ReadOptions()), data), origin=origin)
        kb = cls(folder)
        for line in kb.understood:
            logger.info("%s", line)
        return kb

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.folder,)

    def __len__(self) -> int:
        return self.fact_count

    def __repr__(self) -> str:
        return f"KnowledgeBase({len(self):,} facts, {self.entity_count:,} entities, {len(self.relations):,} relations)"

    def find(self, name: str) -> list[str]:
        """The ids of the things with this name or alias, whatever its case, accents and punctuation."""
        return self.ids.take(self.index.named(name).tolist())

    def name(self, entity_id: str) -> str | None:
        """The name that an entity is shown by, or None if the KB does not have the id."""
        node = self.node(entity_id)
        return None if node is None else self.names[node]

    def follow(self, entity_id: str, relation: str, inverse: bool = False) -> list[Value]:
        """The objects of the entity's facts with this relation or, with `inverse`, the subjects that point to it."""
        node, edge = self.node(entity_id), self.edge(relation, inverse)
        return [] if node is None or edge is None else self.values(node, edge)

    def node(self, entity_id: str) -> int | None:
        """The node of an entity's id, or else of a plain value's text."""
        for low, high in ((0, self.entity_count), (self.entity_count, len(self.ids))):
            node = bisect.bisect_left(self.ids, entity_id, low, high)
            if node < high and self.ids[node] == entity_id:
                return node
        return None

    def edge(self, relation: str, inverse: bool = False) -> int | None:
        number = self._numbers.get(relation if relation in self._numbers else relation_key(relation))
        return None if number is None else 2 * number + inverse

    def edges_of(self, node: int) -> Sequence[int]:
        """The edges of one node, in order."""
        return self._slot_edges[self._slot_starts[node] : self._slot_starts[node + 1]]

    def distinct_edges(self, nodes: Ints, backwards: bool = True) -> tuple[int, ...]:
        """The edges that any of the nodes has, in order."""
        if len(nodes) > _FEW_NODES:
            return self._edges_of_many(nodes.astype(np.int32, copy=False).tobytes(), backwards)
        edges = set().union(*map(self.edges_of, nodes.tolist()))
        return tuple(sorted(edges if backwards else [edge for edge in edges if not edge & 1]))

    @cached_property
    def _edges_of_many(self) -> Callable[[bytes, bool], tuple[int, ...]]:
        """Remembers its results, as the names that many things share are the words that questions repeat."""
        edges, starts, count = self._arrays["slot_edges"], self._arrays["slot_starts"], len(self.edge_holders)

        @lru_cache(maxsize=4096)
        def distinct(nodes: bytes, backwards: bool) -> tuple[int, ...]:
            held = np.zeros(count, bool)
            held[edges[ranges(starts, np.frombuffer(nodes, np.int32))]] = True
            return tuple((held.nonzero()[0] if backwards else 2 * held[::2].nonzero()[0]).tolist())

        return distinct

    def edge_set(self, nodes: Ints) -> set[int]:
        return set(self.distinct_edges(nodes))

    def holders(self, nodes: Ints, edge: int) -> Ints:
        """Those of the nodes that have the edge, the best connected first."""
        found = [node for node in nodes.tolist() if self._place(node, edge)]
        return np.array(sorted(found, key=lambda node: -len(self._neighbours(node))), nodes.dtype)

    def companions(self, edges: Ints) -> Ints:
        """For each of the edges in turn, those that occur on the same nodes."""
        return self._arrays["companions"][ranges(self._arrays["companion_starts"], edges)]

    def targets(self, node: int, edge: int) -> Ints:
        """The nodes that an edge leads to."""
        place = self._place(node, edge)
        return self._arrays["values"][place.start : place.stop]

    def linked(self, nodes: Ints, others: Ints) -> Ints:
        """Those of `nodes` that share a fact with one of `others`. It reads the side that has fewer facts."""
        if self._degree(others) < self._degree(nodes):
            found = set(nodes.tolist()).intersection(chain.from_iterable(map(self._neighbours, others.tolist())))
        else:
            wanted = set(others.tolist())
            found = {node for node in nodes.tolist() if not wanted.isdisjoint(self._neighbours(node))}
        return np.array(sorted(found), nodes.dtype)

    def sources(self, node: int, edge: int, most: int | None = None) -> list[str]:
        """Where the fact behind each of `targets` was read."""
        files, lines = self._arrays["value_sources"].data, self._arrays["value_lines"].data
        return [
            f"{self._sources[files[at]]}:{lines[at]}" if lines[at] else self._sources[files[at]]
            for at in self._place(node, edge)[:most]
        ]

    def values(self, node: int, edge: int, most: int | None = None) -> list[Value]:
        """What an edge leads to, in the order of the sources."""
        targets = self.targets(node, edge)[:most].tolist()
        return list(map(Value, self.ids.take(targets), self.names.take(targets), self.sources(node, edge, most)))

    def _place(self, node: int, edge: int) -> range:
        """The positions of the values that an edge leads to."""
        end = self._slot_starts[node + 1]
        slot = bisect.bisect_left(self._slot_edges, edge, self._slot_starts[node], end)
        if slot == end or self._slot_edges[slot] != edge:
            return range(0)
        return range(self._value_starts[slot], self._value_starts[slot + 1])

    def _neighbours(self, node: int) -> Sequence[int]:
        """The far end of each fact that the node is part of."""
        slots, starts = self._slot_starts, self._value_starts
        return self._values[starts[slots[node]] : starts[slots[node + 1]]]

    def _degree(self, nodes: Ints) -> int:
        """The number of facts that the nodes are part of."""
        slots, starts = self._arrays["slot_starts"], self._arrays["value_starts"]
        return int((starts[slots[1:][nodes]] - starts[slots[nodes]]).sum())


def _remove_own(folder: str, owner: int) -> None:
    """A forked worker leaves its parent's folder alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _as_sources(sources: Any) -> list[Source]:
    """Tell a list of sources from one source, which may itself be a list of triples."""

    def is_source(item: object) -> bool:
        if isinstance(item, list | tuple):
            return bool(item) and isinstance(item[0], list | tuple)
        return isinstance(item, os.PathLike | Iterable) and not isinstance(item, dict)

    if isinstance(sources, list | tuple) and all(map(is_source, sources)):
        if not sources:
            raise InputError("No source was given for the knowledge base.")
        return list(sources)
    return [sources]

"""Numbers the relations of all the sources."""

import pyarrow as pa

from mlta.knowledge.text import relation_key


class Relations:
    """Relations in the order of first use. `Team` and `team` are one, spelt as at first, but each IRI is its own."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.labels: dict[str, str] = {}
        self._by_key: dict[str, int] = {}
        self._by_spelling: dict[str, int] = {}

    def numbers(self, relations: pa.ChunkedArray) -> pa.Array:
        encoded = relations.combine_chunks().dictionary_encode()
        return pa.array(map(self._number, encoded.dictionary.to_pylist()), pa.int32()).take(encoded.indices)

    def notes(self) -> list[str]:
        """A line for the user if any spellings were taken for others."""
        pairs = [f"{own!r} as {self.names[at]!r}" for own, at in self._by_spelling.items() if own != self.names[at]]
        more = f", and {len(pairs) - 5:,} more" if len(pairs) > 5 else ""
        return [f"relations: read {', '.join(pairs[:5])}{more}"] if pairs else []

    def _number(self, relation: str) -> int:
        if relation not in self._by_spelling:
            key = relation if relation in self.labels else relation_key(relation)
            self._by_spelling[relation] = self._by_key.setdefault(key, len(self.names))
            if self._by_key[key] == len(self.names):
                self.names.append(relation)
        return self._by_spelling[relation]

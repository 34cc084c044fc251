"""Helpers for the readers' tests."""

from dataclasses import dataclass, field
from pathlib import Path

from mlta.knowledge.readers import ReadOptions
from mlta.knowledge.readers.sources import read_sources
from mlta.knowledge.records import FACTS, NAMES, Facts, Names, RelationLabels


@dataclass
class Read:
    """All the records of one call."""

    rows: list[dict] = field(default_factory=list)
    ranked: list[dict] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    said: str = ""

    @property
    def facts(self) -> set[tuple[str, str, str]]:
        return {(row["subject"], row["relation"], row["object"]) for row in self.rows}

    @property
    def links(self) -> set[tuple[str, str, str]]:
        return {(row["subject"], row["relation"], row["object"]) for row in self.rows if not row["literal"]}

    def values(self, subject: str, relation: str) -> set[str]:
        return {o for s, r, o in self.facts if (s, r) == (subject, relation)}

    def names(self, id_: str) -> list[str]:
        """The name that is shown comes first."""
        rows = sorted((row for row in self.ranked if row["id"] == id_), key=lambda row: row["rank"])
        return list(dict.fromkeys(row["name"] for row in rows))


def read(*sources, **options) -> Read:
    result = Read()
    for record in read_sources(sources, ReadOptions(**options)):
        if isinstance(record, Facts):
            assert record.table.schema == FACTS
            result.rows += record.table.to_pylist()
        elif isinstance(record, Names):
            assert record.table.schema == NAMES
            result.ranked += record.table.to_pylist()
        elif isinstance(record, RelationLabels):
            result.labels |= record.labels
        else:
            result.said += f"{record.source}: {record.description}\n"
    return result


def write(folder: Path, name: str, content: str | bytes) -> Path:
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name

"""What a reader hands to the store."""

from dataclasses import dataclass

import pyarrow as pa

FACTS = pa.schema(
    [
        ("subject", pa.string()),
        ("relation", pa.string()),
        ("object", pa.string()),
        ("literal", pa.bool_()),
        ("line", pa.int32()),
    ]
)
NAMES = pa.schema([("id", pa.string()), ("name", pa.string()), ("rank", pa.int8())])


@dataclass(frozen=True)
class Facts:
    """Some facts of one source, in the `FACTS` schema.

    `subject` is an entity id. `object` is a value's own text where `literal` is true, and an entity id otherwise.
    `line` counts from 1, and is 0 where the format has no lines. `source` is what an answer cites, such as
    `films.csv` or `films.xlsx[Cast]`.
    """

    source: str
    table: pa.Table


@dataclass(frozen=True)
class Names:
    """Some names of entities, in the `NAMES` schema.

    An entity is shown by its name of lowest `rank` (the first given, among equals), and is found by any of its
    names. An entity that has none goes by its id.
    """

    table: pa.Table


@dataclass(frozen=True)
class RelationLabels:
    """Readable labels for relations whose own spelling is an IRI or a code."""

    labels: dict[str, str]


@dataclass(frozen=True)
class Understood:
    """One line that tells the user how a source was read."""

    source: str
    description: str


Record = Facts | Names | RelationLabels | Understood

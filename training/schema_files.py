"""The model-written schemas in `schemas/`, and small random KBs that follow them."""

import random
import re
import textwrap
import tomllib
from dataclasses import dataclass
from pathlib import Path

from mlta.knowledge import everyday

FOLDER = Path(__file__).parent / "schemas"

GIVEN_NAMES = """Aaron Aiko Alice Amir Andre Anna Bea Ben Carla Chen Chloe Chris Dmitri Ella Emeka Emma Erik Fatima
Felix Grace Hamid Hannah Ivan Jack James Jane Jorge Julia Kate Kofi Laura Leo Lucy Luis Mark Maya Mei Mike Nadia Nick
Noor Olga Omar Paul Peter Rachel Raj Rosa Sam Sara Steve Sven Tara Tom Uma Victor Wei Yusuf Zara""".split()  # noqa: SIM905
SURNAMES = """Abbott Adler Alvarez Baker Banerjee Bianchi Brown Castillo Clarke Dubois Eriksen Evans Fischer Garcia
Gupta Haddad Harris Ivanov Jensen Johnson Jones Kaplan Kim Kowalski Larsen Lopez Mbeki Meyer Miller Moreau Murphy
Nakamura Nguyen Novak Okafor Patel Petrov Quinn Rossi Sato Schmidt Silva Smith Tanaka Taylor Torres Varga Walsh Wang
Wilson Yilmaz Zhang""".split()  # noqa: SIM905
_CITIES = """Accra Austin Bergen Bristol Cairo Chicago Denver Geneva Hamburg Leeds Lima Lisbon London Madrid Milan
Mumbai Nairobi Osaka Oslo Perth Porto Prague Seoul Toronto Warsaw""".split()  # noqa: SIM905
_COUNTRIES = """Argentina Australia Brazil Canada Chile China Egypt France Germany Ghana India Italy Japan Kenya
Mexico Norway Peru Poland Portugal Spain Sweden Turkey Vietnam""".split()  # noqa: SIM905
_FIRM_WORDS = "Apex Bluepeak Cobalt Everly Granite Halcyon Ironwood Juno Kestrel Lumen Norfield Orbis Redwood Vantage"
_FIRM_ENDINGS = ("Ltd", "Group", "Inc", "GmbH", "Partners", "Industries", "Labs", "Supplies")


@dataclass(frozen=True)
class Column:
    """A relation, with the headings that people give it and the ways they ask about it."""

    subject: str
    object: str | None
    values: list[str]
    names: list[str]
    reversed_names: list[str]
    ask: list[str]
    ask_inverse: list[str]
    describe: list[str]


@dataclass(frozen=True)
class Schema:
    """One domain. `columns` is keyed by each column's name in the KB."""

    nouns: dict[str, list[str]]
    names: dict[str, list[str]]
    columns: dict[str, Column]
    refuse: list[str]
    left_out: bool
    """Kept out of training, for validation and calibration."""


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(" | ") if item.strip()]


def read_schema(path: Path) -> Schema:
    data = tomllib.loads(path.read_text("utf-8"))
    columns: dict[str, Column] = {}
    for index, entry in enumerate(data["relations"]):
        lists = ("values", "names", "reversed_names", "ask", "ask_inverse", "describe")
        column = Column(entry["subject"], entry.get("object"), *(_items(entry.get(name, "")) for name in lists))
        columns[column.names[0] + "_" * (index if column.names[0] in columns else 0)] = column
    nouns, names = ({kind: _items(thing[key]) for kind, thing in data["things"].items()} for key in ("nouns", "names"))
    return Schema(nouns, names, columns, _items(data["refuse"]), data.get("left_out", False))


def invent_name(kind: str, rng: random.Random) -> str:
    """A name for "@person", "@company", "@city" or "@country"."""
    if kind == "@person":
        return f"{rng.choice(GIVEN_NAMES)} {rng.choice(SURNAMES)}"
    if kind == "@company":
        return f"{rng.choice(_FIRM_WORDS.split())} {rng.choice(_FIRM_ENDINGS)}"
    return rng.choice(_CITIES if kind == "@city" else _COUNTRIES)


def populate(schema: Schema, rng: random.Random) -> tuple[dict[str, list[str]], list[tuple[str, str, str]]]:
    """The things of each kind, and facts about them with some cells left empty."""

    def expand(names: list[str]) -> list[str]:
        invented = names[0] in ("@person", "@company", "@city", "@country")
        return list(dict.fromkeys(invent_name(names[0], rng) for _ in range(8))) if invented else names

    things = {kind: expand(names) for kind, names in schema.names.items()}
    facts = []
    for name, column in schema.columns.items():
        values = things[column.object] if column.object else expand(column.values)
        for index, thing in enumerate(things[column.subject]):
            others = [value for value in values if value != thing]
            if others and (index == 0 or rng.random() < 0.85):
                facts += [
                    (thing, name, value) for value in rng.sample(others, 1 + (len(others) > 4 and index % 4 == 1))
                ]
    return things, facts


def everyday_words() -> list[str]:
    """The lower-case words in all questions and headings, less common names of people."""
    texts = []
    for path in FOLDER.glob("*.toml"):
        schema = read_schema(path)
        texts += [*schema.refuse, *(noun for nouns in schema.nouns.values() for noun in nouns)]
        for column in schema.columns.values():
            texts += [*column.names, *column.reversed_names, *column.ask, *column.ask_inverse, *column.describe]
    words = set(re.findall(r"\b[a-z]+\b", " ".join(texts))) - {name.lower() for name in (*GIVEN_NAMES, *SURNAMES)}
    return sorted(words)


if __name__ == "__main__":
    everyday.WORDS.write_text(textwrap.fill(" ".join(everyday_words()), 120) + "\n", "utf-8")

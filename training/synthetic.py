"""Labelled questions over the model-written schemas, found through the same candidate generation as a user's."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.training import respelling
from mlta.training.labelling import candidate_set, keep_readings
from mlta.training.schema_files import GIVEN_NAMES, SURNAMES, Column, Schema, invent_name, populate
from mlta.user_tables import Row

_BY_HEADING = ("what is the {h} of {s}", "{s} {h}", "{s}'s {h}", "what's {s}'s {h}", "{h} for {s}", "{h} of {s}",
               "what {h} does {s} have", "which {h} is {s}", "{h} {s}", "show me the {h} for {s}")  # fmt: skip
_BY_VALUE = ("whose {h} is {o}", "which {n} has {h} {o}", "who has {h} {o}", "{h} {o} is which {n}",
             "what has the {h} {o}", "which one has {o} as its {h}", "{n} with {h} {o}", "which {n} is {o}",
             "who is {o}", "what is {o}", "which ones are {o}", "anything {o}", "list the {o} ones")  # fmt: skip
_CONDITIONS = ("last year", "before the change", "back in the nineties", "during the war", "at weekends", "in the past",
               "when it first started", "in winter", "before that", "if it rains", "in the old system")  # fmt: skip
_VERB_HEADING = re.compile(r"\b(by|to|in|of|on|at|for|from|with|under|after|before)$|^(is|has) ")


@dataclass(frozen=True)
class Heading:
    """How one table heads a column. `flipped` stores it the other way round."""

    words: str
    spelled: str
    flipped: bool = False
    meaningless: bool = False


class World:
    """One random KB of a schema."""

    def __init__(self, schema: Schema, seed: str, propose: Callable[[KnowledgeBase], Proposer], evidence: str) -> None:
        self.schema, self.evidence = schema, evidence
        self.things, self.facts = populate(schema, random.Random(seed))
        self.kb = KnowledgeBase.load([self.facts])
        self.proposer = propose(self.kb)

    def table(self, size: int, rng: random.Random) -> list[Row]:
        """`size` questions about one spelling of the schema, from which some columns are missing."""
        headings = self._headings(rng)
        with_evidence = rng.random() < 0.9
        rows: list[Row] = []
        for _ in range(20 * size):
            if len(rows) < size and (row := self._row(self._question(headings, rng), headings, with_evidence)):
                rows.append(row)
        return rows

    def _headings(self, rng: random.Random) -> dict[str, Heading]:
        headings: dict[str, Heading] = {}
        for name, column in self.schema.columns.items():
            flipped = bool(column.reversed_names) and rng.random() < 0.3
            meaningless = rng.random() < 0.02
            words = rng.choice(column.reversed_names if flipped else column.names)
            words = respelling.made_up_heading(rng) if meaningless else words
            taken = any(
                heading.words == words and self.schema.columns[other].subject == column.subject
                for other, heading in headings.items()
            )
            if rng.random() > 0.09 and not taken:
                headings[name] = Heading(words, respelling.heading(words, rng), flipped, meaningless)
        return headings

    def _question(self, headings: dict[str, Heading], rng: random.Random) -> Row:
        """A question, with its subject and relation if one fact answers it."""
        subject, name, value = rng.choice(self.facts)
        for _ in range(2):  # Direction is the hardest thing to learn, so the links within one kind get more turns.
            other = rng.choice(self.facts)
            if self.schema.columns[other[1]].object == self.schema.columns[other[1]].subject and rng.random() < 0.25:
                subject, name, value = other
        column, draw = self.schema.columns[name], rng.random()
        if draw < 0.12:
            return {"question": self._refusable(column, subject, draw / 0.12, rng), "relation": ""}
        share = 0.45 if column.object == column.subject else 0.33 if column.object else 0.14
        inverse = bool(column.ask_inverse) and rng.random() < share
        kind = column.object if inverse else column.subject
        thing = value if inverse else subject
        if kind and rng.random() < 0.5:  # Any thing of the kind, whether or not it has the fact.
            thing = rng.choice(self.things[kind])
        template = rng.choice(column.ask_inverse if inverse else column.ask)
        heading = headings.get(name)
        if heading and (heading.meaningless or rng.random() < (0.25 if inverse else 0.12)):
            template = self._by_heading(column, heading, inverse, rng) or template
        typed = respelling.mention(thing, rng)
        if kind and rng.random() < 0.12 and not re.search(r"the \{[so]\}", template):
            noun = rng.choice(self.schema.nouns[kind])
            typed = rng.choice([f"the {noun} {typed}", f"{noun} {typed}", f"the {typed} {noun}", f"the {typed}"])
        question = re.sub(r"\{[so]\}", lambda _: typed, respelling.casual(template, rng))
        return {"question": question.lower(), "subject_id": thing, "relation": name, "inverse": inverse}

    def _by_heading(self, column: Column, heading: Heading, inverse: bool, rng: random.Random) -> str | None:
        """A question in the heading's own words."""
        noun = rng.choice(self.schema.nouns[column.subject])
        if _VERB_HEADING.search(heading.words):
            forms = (
                ["{s} {h}", "{s} {h} what", "{s} {h} who"]
                if inverse == heading.flipped
                else ["what {h} {s}", "who {h} {s}"]
            )
        elif heading.flipped or (column.object and inverse and heading.words.split()[0].endswith("s")):  # A verb?
            return None
        else:
            forms = list(_BY_VALUE[: 7 if column.object or heading.meaningless else None] if inverse else _BY_HEADING)
        return rng.choice(forms).replace("{h}", heading.words).replace("{n}", noun)

    def _refusable(self, column: Column, subject: str, draw: float, rng: random.Random) -> str:
        """A question about a stranger, two facts, a further condition, or no fact at all."""
        template = respelling.casual(rng.choice(column.ask), rng)
        hops = [other for other in self.schema.columns.values() if other.object == column.subject and other.describe]
        if draw < 0.4 and hops:
            hop = rng.choice(hops)
            subject = rng.choice(hop.describe).replace(
                "{s}", respelling.mention(rng.choice(self.things[hop.subject]), rng)
            )
        elif 0.4 <= draw < 0.6:
            first, _, last = subject.partition(" ")
            strangers = [f"{rng.choice(GIVEN_NAMES)} {last}", f"{first} {rng.choice(SURNAMES)}"]
            subject = rng.choice(strangers) if first in GIVEN_NAMES else invent_name("@company", rng)
            if self.kb.find(subject):
                return ""
        elif 0.6 <= draw < 0.66:
            template += f" {rng.choice(_CONDITIONS)}"
        else:
            template = rng.choice(self.schema.refuse)
        filled = re.sub(r"\{(\w+)\}", lambda slot: rng.choice(self.things.get(slot[1], [subject])), template)
        return filled.lower()

    def _row(self, question: Row, headings: dict[str, Heading], with_evidence: bool) -> Row | None:
        row = candidate_set(self.proposer(question["question"]), question, self.evidence if with_evidence else "none")
        if question["relation"] and not row["right_subjects"]:
            return None
        row = keep_readings(row, [index for index, name in enumerate(row["relation_candidates"]) if name in headings])
        own = [headings[name] for name in row["relation_candidates"]]
        right = [index for index in row["right_relations"] if row["reading_subjects"][index] in row["right_subjects"]]
        row["reading_inverse"] = [
            back != heading.flipped for back, heading in zip(row["reading_inverse"], own, strict=True)
        ]
        row["relation_candidates"] = [heading.spelled for heading in own]
        return row | {"unanswerable": not right} if own else None

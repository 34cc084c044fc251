"""Proposes the readings of a question: a mention, the things it names, a relation and a direction."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mlta.knowledge.arrays import Ints
from mlta.knowledge.everyday import is_everyday, stem
from mlta.knowledge.knowledge_base import KnowledgeBase
from mlta.knowledge.mentions import IsWord, Match, Mention, find_mentions, is_subject
from mlta.knowledge.text import FUNCTION_WORDS, folded, key_of, label_words, locate, lower_case

MAX_MENTIONS = 12
MAX_RIVALS = 40
MAX_SHARED = 128
"""The most edges that a name brings when more than `_MANY_HOLDERS` things have it."""
_MANY_HOLDERS = 20


class Standing(IntEnum):
    STORED = 0
    ABSENT = 1
    """Similar things have this fact, as with an empty cell."""
    FOREIGN = 2
    """Only other kinds of thing have it."""


class Reading(NamedTuple):
    """Things that share a name share their readings. `Proposal.holders` tells them apart."""

    mention: int
    edge: int
    standing: int


@dataclass(frozen=True)
class Readings:
    """Readings in the order of their mentions, by column, as a question over a large graph has hundreds."""

    mentions: list[int]
    edges: list[int]
    standings: list[int]

    def __len__(self) -> int:
        return len(self.edges)

    def __getitem__(self, index: int) -> Reading:
        return Reading(self.mentions[index], self.edges[index], self.standings[index])

    def __iter__(self) -> Iterator[Reading]:
        return map(Reading, self.mentions, self.edges, self.standings)

    def add(self, mention: int, edges: Sequence[int], standings: Iterable[int]) -> None:
        self.mentions.extend([mention] * len(edges))
        self.edges.extend(edges)
        self.standings.extend(standings)

    def before(self, mention: int) -> "Readings":
        end = bisect_left(self.mentions, mention)
        return Readings(self.mentions[:end], self.edges[:end], self.standings[:end])


@dataclass(frozen=True)
class Proposal:
    """A question with its mentions and readings."""

    kb: KnowledgeBase
    question: str
    mentions: list[Mention]
    readings: Readings

    def typed(self, mention: Mention) -> str:
        return self.question[mention.start : mention.end]

    def holders(self, reading: Reading) -> Ints:
        """The nodes that have the reading's fact, the best connected first."""
        return self.kb.holders(self.mentions[reading.mention].nodes, reading.edge)

    def surest(self, count: int) -> "Proposal":
        """This proposal cut down to its first few mentions. Neighbours with one span count as one."""
        spans = [(mention.start, mention.end) for mention in self.mentions]
        cuts = [index for index, (before, span) in enumerate(pairwise(spans), 1) if span != before]
        if len(cuts) < count:
            return self
        end = cuts[count - 1]
        return Proposal(self.kb, self.question, self.mentions[:end], self.readings.before(end))

    def row(self, evidence: str = "none") -> dict[str, Any]:
        """The readings as a row for the processor. `evidence` is the processor's own setting."""
        edges, labels = np.array(self.readings.edges, np.intp), self.kb.edge_labels
        notes = {"kind": self.kb.edge_kinds, "example": self.kb.edge_examples}.get(evidence)
        return {
            "question": self.question,
            "subject_candidates": [self.typed(mention) for mention in self.mentions],
            "subject_spans": [(mention.start, mention.end) for mention in self.mentions],
            "subject_matches": [int(mention.match) for mention in self.mentions],
            "relation_candidates": labels[edges].tolist(),
            "reading_subjects": self.readings.mentions.copy(),
            "reading_inverse": (edges & 1).astype(bool).tolist(),
            "reading_standings": self.readings.standings.copy(),
            "reading_evidence": [notes[edge] for edge in self.readings.edges] if notes else [""] * len(edges),
        }


class Proposer:
    """Candidate generation over one KB.

    Args:
        kb: The knowledge base.
        rule: "words" finds names and aliases on word boundaries, and proposes their stored relations, forwards.
            "paper" is the rule of Wang, Ling and Hu: names that are substrings, less those inside another.
            "forgiving" adds parts of names, misspellings, both directions and rivals from the schema.
        is_word: For "forgiving", tells an ordinary word from a misspelling.
    """

    def __init__(self, kb: KnowledgeBase, rule: str = "words", is_word: IsWord = lambda word: False) -> None:
        if rule not in ("words", "paper", "forgiving"):
            raise ValueError(f"rule must be 'words', 'paper' or 'forgiving', not {rule!r}.")
        self.kb, self.rule, self.is_word = kb, rule, lru_cache(maxsize=1 << 16)(is_word)
        self._rivals = lru_cache(maxsize=4096)(self._shortlist)
        self._labels = [(label.casefold(), way) for label in kb.relation_labels for way in (0, 1)]  # by edge
        # The edges of each direction, those with the most holders first.
        self._commonest = [2 * np.argsort(-kb.edge_holders[way::2], kind="stable") + way for way in (0, 1)]

    def __call__(self, question: str) -> Proposal:
        kb, forgiving = self.kb, self.rule == "forgiving"
        if self.rule == "paper":
            found = self._substrings(question)
        else:
            found = find_mentions(kb, question, self.is_word if forgiving else None)
        if forgiving:  # On a large graph, "film" and "born" are names too.
            found.sort(key=lambda mention: self._plainness(question[mention.start : mention.end]))
        mentions: list[Mention] = []
        readings = Readings([], [], [])
        for mention in found:
            if len(mentions) == MAX_MENTIONS and self.rule != "paper":
                break
            crowded = self._crowded(mention, question) if forgiving and len(mention.nodes) > _MANY_HOLDERS else ()
            own = crowded or kb.distinct_edges(mention.nodes, forgiving)
            if own or forgiving:
                echoes = self._echoes(mention, own) if forgiving else ()
                stored = [edge for edge in own if edge not in echoes] if echoes else own
                readings.add(len(mentions), stored, [Standing.STORED.value] * len(stored))
                if forgiving and not crowded:
                    readings.add(len(mentions), *self._rivals(own))
                mentions.append(mention)
        return Proposal(kb, question, mentions, readings)

    def _plainness(self, text: str) -> int:
        """1 if every word is an everyday one or a word of the KB's relations, and 2 if none has a capital either."""
        schema = self.kb.index.schema_words
        plain = all(word in FUNCTION_WORDS or word in schema or is_everyday(word) for word in folded(text))
        return plain * (1 + text.islower())

    def _crowded(self, mention: Mention, question: str) -> tuple[int, ...]:
        """A shortlist of the edges of a much shared name, or nothing if it has few enough.

        Those whose words are in the question come first, and then those that most things have.
        """
        edges = np.array(self.kb.distinct_edges(mention.nodes), np.intp)
        if len(edges) <= MAX_SHARED:
            return ()
        shared = np.zeros(len(self.kb.relations))
        for word in set(map(stem, folded(f"{question[: mention.start]} {question[mention.end :]}"))):
            if (relations := self._by_word.get(word)) is not None:
                shared[relations] += 1 / len(relations)
        best = np.lexsort((-self.kb.edge_holders[edges], -shared[edges >> 1]))[:MAX_SHARED]
        return tuple(sorted(edges[best].tolist()))

    @cached_property
    def _by_word(self) -> dict[str, Ints]:
        relations = defaultdict(list)
        for number, label in enumerate(self.kb.relation_labels):
            for word in set(label_words(label)) - FUNCTION_WORDS:
                relations[stem(word)].append(number)
        return {word: np.array(own) for word, own in relations.items()}

    def _echoes(self, mention: Mention, edges: tuple[int, ...]) -> tuple[int, ...]:
        """The edges that only give back the mention, as a thing's code or alias does when it is named by that."""
        kb, nodes = self.kb, mention.nodes
        if len(nodes) != 2 or is_subject(kb, nodes[:1]) == is_subject(kb, nodes[1:]):
            return ()
        both = set(nodes.tolist())
        return tuple(
            edge
            for edge, after in pairwise(edges)
            if edge % 2 == 0 and after == edge + 1 and all(both.issuperset(kb.targets(n, edge).data) for n in both)
        )

    def _shortlist(self, edges: tuple[int, ...]) -> tuple[list[int], list[int]]:
        """The edges that a thing with these edges lacks and their standings, those of similar things first."""
        kb, own = self.kb, np.array(edges, np.int32)
        together = np.bincount(kb.companions(own), minlength=len(kb.edge_holders))
        possible = together > 0
        # A thing that is only ever a value could be the value of another relation, and a subject the subject of one.
        direction = bool(edges) and all(edge % 2 for edge in edges)
        possible[self._commonest[direction][: MAX_RIVALS + len(edges)]] = True
        possible[own] = False
        (rivals,) = possible.nonzero()
        rivals = rivals[np.lexsort((-kb.edge_holders[rivals], -together[rivals]))[:MAX_RIVALS]]
        taken = set(map(self._labels.__getitem__, edges))
        kept = [edge for edge in rivals.tolist() if self._labels[edge] not in taken]
        half, absent, foreign = max(1, len(edges)) / 2, Standing.ABSENT.value, Standing.FOREIGN.value
        return kept, [absent if times >= half else foreign for times in together[kept].tolist()]

    def _substrings(self, question: str) -> list[Mention]:
        kb, lowered = self.kb, lower_case(question)
        texts = list(
            dict.fromkeys(
                text
                for start in range(len(lowered))
                for end in range(start + 1, len(lowered) + 1)
                if (text := lowered[start:end]) == text.strip()
            )
        )
        named = {}
        for index, nodes, _ in kb.index.look_up([key_of(folded(text)) for text in texts]):
            nodes = nodes[[lower_case(kb.names[node]) == texts[index] for node in nodes.tolist()]]
            if is_subject(kb, nodes):
                named[texts[index]] = nodes
        return [
            Mention(*locate(question, text), Match.WHOLE, nodes)
            for text, nodes in named.items()
            if not any(text != other and text in other for other in named)
        ]

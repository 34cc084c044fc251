"""Indexes generated KBs in Freebase's formats, at FB5M's size, a tenth and a thousandth of it.

The KBs have FB5M's proportions: 5 names for 22 facts, and 7,500 relations. Words, degrees and relations follow Zipf's
law, and the everyday words of the questions are names too. At full size, 10,000 entities share one name and one fact
has a million values. Questions go to the smallest KB and the largest, one at a time, and half of their names are
misspelt. The run needs about 6 GB in the temporary folder.
"""

import random
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import mlta
from benchmarks.speed.timing import python, target, timed
from mlta.knowledge import everyday
from mlta.knowledge.readings import Proposer
from mlta.knowledge.text import FUNCTION_WORDS

FULL, SMALL = 22_000_000, 22_000
TYPES, RELATIONS_OF_A_TYPE = 500, 15
SHARED, HUB, HUB_RELATION = "Quill Harbour", "Grand Ledger", "/library/catalogue/entries"
CHUNK = 200_000
FORMS = ["what is the {1} of {0}?", "which {1} does {0} have", "tell me {0}'s {1}", "who was the {1} for {0}"]


class Generator:
    """Entity 0 holds the fact with many values, and the entities after it share a name."""

    def __init__(self, facts):
        self.rng, self.facts, self.entities = np.random.default_rng(0), facts, facts * 5 // 22
        self.namesakes, self.values = facts // 2200, facts // 22
        english = sorted(set(everyday.WORDS.read_text("utf-8").split()) - FUNCTION_WORDS)
        self.words = self.vocabulary(english)
        parts = self.rng.choice(english, (TYPES * RELATIONS_OF_A_TYPE, 4))
        types = np.repeat(parts[::RELATIONS_OF_A_TYPE, :2], RELATIONS_OF_A_TYPE, 0)
        self.relations = pa.array(f"/{a}/{b}/{c}_{d}" for (a, b), (c, d) in zip(types, parts[:, 2:], strict=True))
        self.types = self.zipf(TYPES, (self.entities, 2), 3)

    def zipf(self, count, size, offset):
        """Ranks below `count`, each as likely as 1 / (rank + offset)."""
        return (offset * (1 + count / offset) ** self.rng.random(size) - offset).astype(int)

    def vocabulary(self, english):
        """Words by rank: function words are among the first 500, and everyday ones among the first 30,000."""
        onsets = [*"bcdfghjklmnprstvwz", "br", "ch", "st", "tr"]
        syllables = pa.array(a + b + c for a in onsets for b in "aeiou" for c in ("", "", "n", "r", "l", "s"))
        count = max(30_000, self.entities // 4)
        words = self.phrases(syllables, self.rng.integers(len(syllables), size=4 * count), [2, 2, 3, 3, 4], count, "")
        words = np.array(words.to_pylist(), object)
        for real, among in ((english, 30_000), (sorted(FUNCTION_WORDS), 500)):
            words[self.rng.choice(among, len(real), replace=False)] = real
        return pc.utf8_capitalize(pa.array(words))

    def phrases(self, parts, chosen, lengths, count, separator):
        starts = np.append(0, self.rng.choice(lengths, count).cumsum()).astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(starts, parts.take(chosen)), separator)

    def names(self, count):
        """A name of one word is a rarer word than those within longer names."""
        longer = self.phrases(self.words, self.zipf(len(self.words), 6 * count, 10), [2, 2, 2, 3, 3, 4, 6], count, " ")
        return pc.if_else(
            self.rng.random(count) < 0.15, self.words.take(self.zipf(len(self.words), count, 300)), longer
        )

    def write_names(self, file):
        for start in range(0, self.entities, CHUNK):
            ids = np.arange(start, min(start + CHUNK, self.entities))
            names = pc.if_else(ids == 0, HUB, pc.if_else(ids <= self.namesakes, SHARED, self.names(len(ids))))
            write(file, "<fb:m.0", ids, '>\t<fb:type.object.name>\t"', names, '"\t.')
            write(file, "<fb:m.0", ids[9::10], '>\t<fb:common.topic.alias>\t"', self.names(len(ids) // 10), '"\t.')

    def write_facts(self, file):
        site, entity = "www.freebase.com", "www.freebase.com/m/0"
        many = " ".join(f"{entity}{number}" for number in range(self.entities - self.values, self.entities))
        file.write(f"{entity}0\t{site}{HUB_RELATION}\t{many}\n".encode())
        shuffled = self.rng.permutation(self.entities)
        targets = pc.binary_join_element_wise(entity, pa.array(shuffled).cast(pa.string()), "")
        lines = (self.facts - self.values) * 6 // 11
        for start in range(0, lines, CHUNK):
            size = min(CHUNK, lines - start)
            subjects = shuffled[self.zipf(self.entities, size, self.entities / 100)]
            types = self.types[subjects, self.zipf(2, size, 1)]
            within = self.zipf(RELATIONS_OF_A_TYPE, size, 2)
            relations = self.relations.take(types * RELATIONS_OF_A_TYPE + within)
            # Each relation draws on its own stretch of entities, as genders and countries do.
            lengths = self.rng.choice([1, 1, 1, 1, 2, 5], size)
            stretch = np.repeat((types * RELATIONS_OF_A_TYPE + within) * 7919, lengths)
            objects = targets.take((stretch + self.zipf(self.entities, len(stretch), 1)) % self.entities)
            listed = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()).astype(np.int32), objects)
            write(file, entity, subjects, f"\t{site}", relations, "\t", pc.binary_join(listed, " "))


def write(file, *columns):
    texts = [column if isinstance(column, str) else pa.array(column).cast(pa.string()) for column in columns]
    lines = pc.binary_join_element_wise(*texts, "\n", "")
    file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def index(folder, facts):
    """Generates the files and indexes them in a process of its own."""
    generator, sources = Generator(facts), [folder / "facts.txt", folder / "names.txt"]
    with sources[0].open("wb") as facts_file, sources[1].open("wb") as names_file:
        generator.write_facts(facts_file)
        generator.write_names(names_file)
    seconds, peak = python("-m", "mlta", "index", *sources, "--out", folder / "kb")
    for source in sources:
        source.unlink()
    return {"index, s": seconds, "index, peak GB": peak / 1024}


def questions(kb, count, seed, misspelt=0.0):
    """Each asks for a stored fact of a random entity. `misspelt` is the share whose name has two letters swapped."""
    rng, asked = random.Random(seed), []
    while len(asked) < count:
        node = rng.randrange(kb.entity_count)
        if edges := [edge for edge in kb.edges_of(node) if edge % 2 == 0]:
            name, relation = kb.names[node], kb.relations[rng.choice(edges) >> 1]
            if rng.random() < misspelt:
                name = name[:-3] + name[-2:-1] + name[-3:-2] + name[-1:]
            asked.append(rng.choice(FORMS).format(name, relation.rpartition("/")[2].replace("_", " ")))
    return asked


def ask_for_many(qa):
    """The question is taught, so that it reaches this fact among the made-up relations."""
    question = FORMS[0].format(HUB, "entries")
    qa.teach([{"question": question, "relation": HUB_RELATION, "inverse": False}])
    return timed(qa, question, min_confidence=0)


def ask(folder, candidates):
    opening, kb = timed(mlta.KnowledgeBase, folder)
    qa = mlta.pipeline(kb)
    qa(questions(kb, 300, 0))  # The model encodes each relation when it first meets it.
    asked, passes = questions(kb, 200, 1, misspelt=0.5), []
    for _ in range(2):  # In the second pass, no relation is new.
        kb.index.corrections.cache_clear()
        passes.append([1000 * timed(qa, question)[0] for question in asked])
    relation = kb.relations[min(kb.edge_set(kb.index.named(SHARED)), key=lambda edge: edge % 2) >> 1]
    shared, _ = timed(qa, FORMS[0].format(SHARED, relation.rpartition("/")[2].replace("_", " ")))
    many, result = ask_for_many(qa)
    propose, asked = Proposer(kb, "words"), questions(kb, candidates, 2)
    proposing, _ = timed(sum, (len(propose(question).row()) for question in asked))
    return {
        "relations": len(kb.relations),
        "open, s": opening,
        "new relations, median ms": np.median(passes[0]),
        "new relations, p95 ms": np.percentile(passes[0], 95),
        "known ones, median ms": np.median(passes[1]),
        "known ones, p95 ms": np.percentile(passes[1], 95),
        "entities with one name": len(kb.find(SHARED)),
        "question about them, s": shared,
        "values in one answer": len(result["answers"]),
        "question about it, s": many,
        "questions for candidates": candidates,
        "their candidates, s": proposing,
    }


def show(reports):
    """One column for each number of facts."""
    rows = {"facts": list(reports)} | {name: [own[name] for own in reports.values()] for name in reports[SMALL]}
    for name, figures in rows.items():
        print(f"{name:<26}", *(f"{own:>12,}" if isinstance(own, int) else f"{own:>12,.2f}" for own in figures))
    print(flush=True)


def run(args, scratch):
    sizes = sorted({SMALL, max(SMALL, args.facts // 10), args.facts})
    folders = {facts: Path(tempfile.mkdtemp(dir=scratch)) for facts in sizes}
    # A child's peak memory starts from its parent's, so the model is loaded only after the last index.
    show(indexed := {facts: index(folders[facts], facts) for facts in sizes})
    show(asked := {facts: ask(folders[facts] / "kb", 108_000 * facts // FULL) for facts in (SMALL, args.facts)})
    large = indexed[args.facts] | asked[args.facts]
    for name, most in {"index, s": 180, "index, peak GB": 4, "open, s": 1, "their candidates, s": 60}.items():
        target(name, large[name], "", at_most=most)
    for name, tenth in indexed[max(SMALL, args.facts // 10)].items():
        target(f"{name}, over a tenth of the size", large[name] / tenth, at_most=10)
    for name in ("new relations, p95 ms", "known ones, p95 ms"):
        target(f"{name}, over the small KB's", large[name] / asked[SMALL][name], at_most=2)

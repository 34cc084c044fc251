"""Seeded property tests of the readers, the store's round trip and name matching."""

import csv
import gzip
import io
import json
import unicodedata

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize
from test_readers_support import read, write

from mlta import InputError, KnowledgeBase
from mlta.knowledge import build
from mlta.knowledge.readings import Proposer
from mlta.knowledge.text import folded, split
from mlta.results import decide


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def marked(alphabet, size):
    return st.text(alphabet, min_size=1, max_size=size).map(lambda text: f"x{text}x")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@seeded(60)
@given(
    st.lists(st.tuples(*[marked('ab ,;"é字0\n', 6)] * 3), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_triples_come_back_however_they_are_saved(scratch, triples, separator, end, encoding, quoting):
    rows = [("subject", "predicate", "object"), *triples]
    text = delimited(rows, delimiter=separator, lineterminator=end, quoting=quoting)
    assert read(write(scratch, "kb.csv", text.encode(encoding))).facts == set(triples)


VALUES = st.just("") | marked("ab \"'é字.", 6) | st.from_regex(r"0?[0-9]{1,3}(\.[0-9]0)?", fullmatch=True)


@seeded(12)
@given(st.lists(st.tuples(VALUES, VALUES, VALUES), min_size=1, max_size=5), st.permutations(range(4)))
def test_a_wide_table_gives_the_same_facts_in_every_format(scratch, cells, order):
    header = ["Name", "Hue", "Size", "Lot"]
    rows = [header, *([f"Thing {'abcde'[number]}", *own] for number, own in enumerate(cells))]
    expected = {(name, *pair) for name, *own in rows[1:] for pair in zip(header[1:], own, strict=True) if pair[1]}
    rows = [[row[column] for column in order] for row in rows]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(scratch / "kb.xlsx")
    pq.write_table(pa.Table.from_pylist(records), scratch / "kb.parquet")
    for source in (
        records,
        scratch / "kb.xlsx",
        scratch / "kb.parquet",
        write(scratch, "kb.csv", delimited([["Stock list"], [], *rows], delimiter=";")),
        write(scratch, "kb.tsv.gz", gzip.compress(delimited(rows, delimiter="\t").encode())),
        write(scratch, "kb.json", json.dumps(records, indent=1)),
        write(scratch, "kb.jsonl", "\n".join(map(json.dumps, records))),
    ):
        assert read(source).facts == expected, source


IRIS = st.sampled_from([f"http://example.org/{name}" for name in ("a", "b", "é")])


@seeded(10)
@given(
    st.sets(st.tuples(IRIS, marked("a <&\"\\'é字\n;", 6)), min_size=1, max_size=5),
    st.sampled_from(["ttl", "nt", "rdf", "jsonld"]),
)
def test_rdf_literals_come_back_in_every_syntax(scratch, pairs, suffix):
    relation = NamedNode("http://example.org/says")
    triples = [Triple(NamedNode(subject), relation, Literal(text)) for subject, text in sorted(pairs)]
    path = write(scratch, f"kb.{suffix}", serialize(triples, format=RdfFormat.from_extension(suffix)))
    assert read(path).facts == {(subject, relation.value, text) for subject, text in pairs}


PIECES = [*',;\t\n\n\n" #[]{}:', "name", "id", "s,p,o\n", "Ann", "1", "Total", "é", "['a']", "\0", "sep=", "null"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["", "Ann", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "s", "p", "o", "", "\ud800", "columns", "data"]), inner, max_size=4)
    ),
    max_leaves=12,
)


@seeded(300)
@given(
    st.tuples(st.just("kb.csv"), st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.binary(max_size=20))
    | st.tuples(st.just("kb.json"), st.lists(JSON.map(json.dumps), min_size=1, max_size=2).map("\n".join))
)
def test_any_file_gives_whole_facts_or_a_message_that_names_it(scratch, file):
    try:
        facts = read(write(scratch, *file)).facts
    except InputError as error:
        assert file[0] in str(error)
    else:
        assert all(subject and value for subject, _, value in facts)


WORDS = marked("abé夜 1", 3)


def names(values):
    return {value.name for value in values}


@seeded(12)
@given(st.lists(st.tuples(WORDS, st.sampled_from(["p1", "p2", "p3"]), WORDS), min_size=1, max_size=30))
def test_any_facts_come_back_whatever_the_batch_size(triples):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "_BATCH", 3)
        kb = KnowledgeBase.load(triples)
    assert len(kb) == len(set(triples))
    for subject, relation, value in triples:
        assert names(kb.follow(subject, relation)) == {o for s, r, o in triples if (s, r) == (subject, relation)}
        assert names(kb.follow(value, relation, True)) == {s for s, r, o in triples if (o, r) == (value, relation)}
        assert subject in kb.find(subject.upper())
        near = {o for s, _, o in triples if s == subject} | {s for s, _, o in triples if o == subject}
        every, one = np.arange(kb.entity_count), np.array([kb.node(subject)])
        assert set(kb.ids.take(kb.linked(every, one))) == near
        assert kb.linked(one, every).tolist() == one.tolist()


PEOPLE = [f"{a} {b}" for a in ("Zoë", "Łukasz", "Mary-Jo") for b in ("Åkerlund", "O'Brannagh", "Whitlock")]
FORMS = st.sampled_from(["{}", "where does {} sit?", "{}'s desk", 'desk of "{}"'])


@pytest.fixture(scope="module")
def propose():
    return Proposer(KnowledgeBase.load([(name, "desk", f"D-{n}") for n, name in enumerate(PEOPLE)]), "forgiving")


def surest(proposal):
    return proposal.typed(proposal.mentions[0]), proposal.kb.names.take(proposal.mentions[0].nodes)


@seeded(100)
@given(
    st.sampled_from(PEOPLE),
    st.sampled_from([str, str.upper, str.lower]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from([" ", "  ", "\u00a0", "_"]),
    FORMS,
)
def test_a_name_is_found_however_it_is_typed(propose, name, case, accents, space, form):
    typed = unicodedata.normalize(accents, case(name)).replace(" ", space)
    assert surest(propose(form.format(typed))) == (typed, [name])


@seeded(100)
@given(st.sampled_from(PEOPLE), st.integers(2, 7), st.sampled_from(["", "q", "{0}q", "{0}{0}"]), FORMS)
def test_one_slip_in_a_long_word_is_forgiven(propose, name, back, slip, form):
    typed = name[:-back] + slip.format(name[-back]) + name[1 - back :]
    assert surest(propose(form.format(typed))) == (typed, [name])


@seeded(200)
@given(st.lists(st.text(max_size=4) | st.sampled_from([*" ".join(PEOPLE).split(), " ", "D-1", "'s"])).map("".join))
def test_any_question_gives_spans_within_it_and_only_stored_answers(propose, question):
    assert [word.text for word in split(question)] == folded(question)
    proposal = propose(question)
    assert all(0 <= own.start < own.end <= len(question) and len(own.nodes) for own in proposal.mentions)
    scores = np.array([-9.0, *(-9 * own.standing for own in proposal.readings)])
    result = decide(proposal, scores if proposal.readings else None, 0.1)
    stored = proposal.kb.follow(result["subject_id"] or "", "desk", result["inverse"])
    assert set(result["answers"]) == (names(stored) if result["status"] == "answered" else set())

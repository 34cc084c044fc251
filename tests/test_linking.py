import numpy as np
import pytest

from mlta import KnowledgeBase
from mlta.knowledge.readings import MAX_SHARED, Proposer, Standing
from mlta.knowledge.text import locate

ORDINARY = {"slovenia", "daniela", "elizabeth", "zambia", "iraq", "phone", "call", "peter", "aliens"}
NAMES = ["Zoë Åkerlund", "Daniel Marsh", "Elisabeth Quarrie", "Łukasz Orlov", "db-02", "Slovakia", "Gambia", "Iran",
         "The Long Winter Road", "東京タワー", "C++", "C", "v3.10", "Henry VIII", "Hale, Nora",
         "Ida B. Wellcome", "Salt & Tar", "Alien", "Vitamin C"]  # fmt: skip


@pytest.fixture(scope="module")
def propose():
    kb = KnowledgeBase.load([(name, "phone", f"0{index}77") for index, name in enumerate(NAMES)])
    return Proposer(kb, "forgiving", ORDINARY.__contains__)


def found(proposal):
    return {proposal.kb.names[node] for mention in proposal.mentions for node in mention.nodes}


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("ZOE AKERLUND phone", "Zoë Åkerlund"),
        ("what is Zoe\u0308's phone", "Zoë Åkerlund"),
        ("zoes phone", "Zoë Åkerlund"),
        ("phone of akerlund", "Zoë Åkerlund"),
        ("call akrelund", "Zoë Åkerlund"),
        ("lukasz orlov?", "Łukasz Orlov"),
        ("elizabeth quarie phone", "Elisabeth Quarrie"),
        ("phone of DB 02", "db-02"),
        ("phone of db02", "db-02"),
        ("where is long winter road", "The Long Winter Road"),
        ("where is winter road", "The Long Winter Road"),
        ("東京タワーの電話は", "東京タワー"),
        ("who made C++?", "C++"),
        ("who runs salt and tar", "Salt & Tar"),
        ("phone of D. Marsh", "Daniel Marsh"),
        ("what's marsh's phone", "Daniel Marsh"),
        ("who is nora hale", "Hale, Nora"),
        ("who is ida wellcome", "Ida B. Wellcome"),
        ("whose phone is 0377", "0377"),
    ],
)
def test_linking_forgives(propose, question, name):
    assert found(propose(question)) == {name}


@pytest.mark.parametrize(
    "question",
    ["phone of db-03", "phone of db-02-b", "phone of db-021", "phone of Slovenia", "zambia phone", "iraq phone",
     "Peter Marsh phone", "elisabeth marsh phone", "Daniela Marsh phone", "Daniel Brook's phone", "phone of v31.0",
     "phone of henry vii", "whose phone is 377", "who made C#",
     "phone of Will Marsh", "peter marsh phone", "daniel smith phone",
     "A. Marsh phone",
     "phone of Henry I", "phone of aliens", "phone of vitamin d"],
)  # fmt: skip
def test_linking_does_not_forgive_its_way_to_another_thing(propose, question):
    assert found(propose(question)) == set()


def test_spans_point_into_the_question_as_typed(propose):
    proposal = propose("İ  asked: Zoë  Åkerlund's phone?")
    assert [proposal.typed(mention) for mention in proposal.mentions] == ["Zoë  Åkerlund"]


def test_the_papers_rule_takes_substrings_and_drops_nested_names():
    kb = KnowledgeBase.load([("red lake", "r1", "x"), ("lake", "r2", "x"), ("ire", "r3", "x"), ("Red Lake", "r4", "x")])
    rows = {rule: Proposer(kb, rule)("who directed Red Lake").row() for rule in ("paper", "words")}
    assert rows["paper"]["subject_candidates"] == ["ire", "Red Lake"]
    assert rows["paper"]["relation_candidates"] == ["r3", "r1", "r4"]
    assert rows["words"]["subject_candidates"] == ["Red Lake", "Lake"]


def test_rivals_come_from_similar_things_and_are_bounded():
    facts = [("Ann", "desk", "1"), ("Ann", "boss", "Bea"), ("Bea", "desk", "2"), ("Hut", "height", "3")]
    proposal = Proposer(kb := KnowledgeBase.load(facts), "forgiving")("Bea")
    standings = {(kb.relations[own.edge >> 1], own.edge & 1): own.standing for own in proposal.readings}
    assert standings == {("desk", 0): 0, ("boss", 1): 0, ("boss", 0): Standing.ABSENT, ("height", 0): Standing.FOREIGN}
    wide = KnowledgeBase.load([("Ann", "desk", "1"), *(("Bea", f"r{index}", "2") for index in range(500))])
    assert len(Proposer(wide, "forgiving")("Ann").readings) == 41


@pytest.mark.parametrize(
    ("question", "name", "span"),
    [("where is e about", "e", (9, 10)), ("is bobs pub open", "bob's pub", (3, 11)), ("a songs", "song", (2, 6)),
     ("who", "nobody", (-1, -1))],
)  # fmt: skip
def test_locate(question, name, span):
    assert locate(question, name) == span


def test_a_rows_code_is_not_offered_as_the_answer_to_itself(tmp_path):
    (tmp_path / "parts.csv").write_text("name,code,colour\nHinge,P-10,red\nLatch,P-11,blue\n")
    kb = KnowledgeBase.load(tmp_path / "parts.csv")
    stored = [own.edge for own in Proposer(kb, "forgiving")("P-10").readings if own.standing == Standing.STORED]
    assert sorted(stored) == [kb.edge("code", True), kb.edge("colour")]


def test_the_papers_rule_keeps_its_spans_beside_a_letter_that_lower_case_lengthens():
    kb = KnowledgeBase.load([("İpek Su", "born", "1970"), ("Gen", "kind", "prefix")])
    proposal = Proposer(kb, "paper")("the gender of İpek Su")
    assert sorted(map(proposal.typed, proposal.mentions)) == ["gen", "İpek Su"]


def test_everyday_names_come_last():
    kb = KnowledgeBase.load([("Ugo", "birthplace", "Bari"), ("Birthplace", "kind", "song"), ("Ugo", "job", "chef")])
    proposal = Proposer(kb, "forgiving")("the birthplace of Ugo")
    assert list(map(proposal.typed, proposal.mentions)) == ["Ugo", "birthplace"]
    first = proposal.surest(1)
    assert list(first.readings) == [own for own in proposal.readings if own.mention == 0] != list(proposal.readings)


def test_an_everyday_word_with_a_capital_comes_before_one_without():
    kb = KnowledgeBase.load([("Heat", "length", "170"), ("Picture", "kind", "song")])
    proposal = Proposer(kb, "forgiving")("how long is the picture called Heat")
    assert list(map(proposal.typed, proposal.mentions)) == ["Heat", "picture"]


@pytest.mark.parametrize("count", [3, 40])
def test_few_and_many_nodes_give_each_of_their_edges_once(count):
    kb = KnowledgeBase.load([(f"n{number}", f"r{number % 7}", f"n{number * 3 % 50}") for number in range(50)])
    for nodes in (np.arange(count), np.arange(count, dtype=np.int32)[::2]):
        edges = sorted({edge for node in nodes for edge in kb.edges_of(node)})
        assert kb.distinct_edges(nodes) == tuple(edges)
        assert kb.distinct_edges(nodes, False) == tuple(edge for edge in edges if edge % 2 == 0) != tuple(edges)


def test_a_much_shared_name_brings_a_shortlist_with_the_relation_asked_for(tmp_path):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines = [f'<urn:x:{n}> {label} "Quill" .\n<urn:x:{n}> <urn:x:/field{n}> "v" .\n' for n in range(300)]
    rare = '<urn:x:7> <urn:x:/wingspan> "2" .\n<urn:x:8> <urn:x:/common> "v" .\n<urn:x:9> <urn:x:/common> "v" .\n'
    (tmp_path / "kb.nt").write_text("".join(lines) + rare)
    kb = KnowledgeBase.load(tmp_path / "kb.nt")
    row = Proposer(kb, "forgiving")("what is the wingspan of Quill").row()
    assert len(row["relation_candidates"]) == MAX_SHARED and set(row["reading_standings"]) == {Standing.STORED}
    assert {"wingspan", "common"} < set(row["relation_candidates"])

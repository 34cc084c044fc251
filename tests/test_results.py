"""The status that follows from given scores, with no model."""

import numpy as np
import pytest

from mlta import KnowledgeBase
from mlta.knowledge import everyday
from mlta.knowledge.readings import Proposer
from mlta.results import decide

TOWNS = """town,state,mayor,population,twin,coastal
Springfield,Illinois,Ann Reed,114000,Ashby,no
Springfield,Missouri,Bo Lund,169000,,no
Ashby,Illinois,Cy Park,900,,yes
Dover,Ohio,,13000,Ashby,yes
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    path = tmp_path_factory.mktemp("towns") / "towns.csv"
    path.write_text(TOWNS)
    kb = KnowledgeBase.load(path)

    def ask(question, relation, inverse=False, none=-20, threshold=0.5, about=""):
        proposal = Proposer(kb, "forgiving", lambda word: True)(question)
        scores = [
            10 * (own.edge == kb.edge(relation, inverse))
            - 9 * (about not in proposal.typed(proposal.mentions[own.mention]))
            - own.standing
            for own in proposal.readings
        ]  # fmt: skip
        return decide(proposal, np.array([none, *scores], float) if scores else None, threshold)

    return ask


def test_an_answer_has_its_fact_and_source(ask):
    result = ask("who runs ashby?", "mayor")
    assert result.pop("confidence") > 0.99
    assert result == {
        "question": "who runs ashby?",
        "status": "answered",
        "answers": ["Cy Park"],
        "answer_ids": ["Cy Park"],
        "subject": "Ashby",
        "subject_id": "Ashby",
        "mention": "ashby",
        "relation": "mayor",
        "inverse": False,
        "sources": ["towns.csv:4"],
        "reason": None,
        "alternatives": [],
    }


def test_namesakes_are_ambiguous_unless_the_relation_a_qualifier_or_the_answer_settles_it(ask):
    result = ask("mayor of Springfield", "mayor")
    assert (result["status"], result["answers"]) == ("ambiguous", [])
    assert sorted(other["details"]["state"] for other in result["alternatives"]) == [["Illinois"], ["Missouri"]]
    assert ask("twin of Springfield", "twin")["answers"] == ["Ashby"]
    assert ask("Springfield coastal", "coastal")["answers"] == ["no"]
    for question in (
        "mayor of Springfield, Missouri",
        "mayor of springfield (missouri)",
        "Springfield in Missouri mayor",
        "mayor of Missouri's Springfield",
    ):
        assert ask(question, "mayor", about="pringfield")["answers"] == ["Bo Lund"]


def test_each_refusal_and_what_overrules_it(ask):
    assert (
        ask("mayor of Paris", "mayor")["status"]
        == ask("mayor of Paris", "mayor", threshold=0)["status"]
        == "unknown_entity"
    )
    for question, settings, status in [
        ("mayor of Dover", {}, "no_such_fact"),
        ("mayor of Ashby", {"none": 12}, "unsure"),
        ("mayor of Springfield", {}, "ambiguous"),
    ]:
        assert ask(question, "mayor", **settings)["status"] == status
        assert ask(question, "mayor", threshold=0, **settings)["answers"]


@pytest.mark.parametrize(
    ("question", "relation", "inverse", "about"),
    [
        ("population of Ashby in 2010", "population", False, ""),
        ("population of Ashby last year", "population", False, ""),
        ("population of ashby, ohio", "population", False, "ashby"),
        ("population of Ashby in Texas", "population", False, ""),
        ("population of West Ashby", "population", False, ""),
        ("South Ashby population", "population", False, ""),
        ("population of ashby ii", "population", False, ""),
        ("population of Ashby and Dover", "population", False, "Ashby"),
        ("population of Ashby in 900", "population", False, "Ashby"),
        ("who used to be mayor of Ashby", "mayor", False, ""),
        ("which Illinois towns have no twin", "state", True, ""),
        ("hey, do you know if Ashby is in Illinois", "state", False, "Ashby"),
        ("what is Ashby", "mayor", False, ""),
        ("population of the twin of Dover", "population", False, ""),
        ("how many towns are in Illinois", "state", True, ""),
        ("which towns aren't in Illinois", "state", True, ""),
        ("which is the largest town in Illinois", "state", True, ""),
        ("which towns in ohio are twinned with ashby", "twin", True, "ashby"),
        ("is Ashby in Illinois", "state", False, "Ashby"),
        ("does Ashby have more people than Dover", "population", False, "Ashby"),
    ],
)
def test_a_question_beyond_one_fact_gets_no_answer(ask, question, relation, inverse, about):
    result = ask(question, relation, inverse, about=about)
    assert result["status"] == "unsure" and "one fact" in result["reason"]


@pytest.mark.parametrize(
    ("question", "relation", "answer"),
    [
        ("how many people live in Ashby", "population", "900"),
        ("population of Ashby, Illinois", "population", "900"),
        ("Ashby Mayors", "mayor", "Cy Park"),
        ("can you tell me the mayor of Ashby", "mayor", "Cy Park"),
        ("I don't remember the mayor of Ashby", "mayor", "Cy Park"),
        ("Who Is The Mayor Of Ashby Now", "mayor", "Cy Park"),
        ("is Ashby in Ohio or Illinois", "state", "Illinois"),
    ],
)
def test_questions_that_only_look_like_it_are_answered(ask, question, relation, answer):
    assert ask(question, relation, about="Ashby")["answers"] == [answer]


def test_a_name_in_another_case_points_to_the_same_thing():
    kb = KnowledgeBase.load([("Ann", "boss", "Bo Lund"), ("Cy", "boss", "BO  LUND"), ("Bo Lund", "desk", "3")])
    proposal = Proposer(kb, "forgiving")("who reports to bo lund")
    scores = [0, *(10 * (own.edge == kb.edge("boss", True)) for own in proposal.readings)]
    result = decide(proposal, np.array(scores, float), 0.5)
    assert (result["subject"], result["answers"]) == ("Bo Lund", ["Ann", "Cy"])


@pytest.mark.parametrize(("broad", "statuses"), [(False, ["unsure", "unsure"]), (True, ["answered", "unsure"])])
def test_in_a_graph_about_everything_an_everyday_word_is_no_condition_by_itself(broad, statuses):
    facts = [("Jaws", "composer", "Williams"), ("Jaws", "genre", "thriller"), ("Amadeus", "genre", "music")]
    words = sorted(everyday.words())
    kb = KnowledgeBase.load(facts + [(word, "kind", "x1") for word in words[: broad * len(words) // 8]])
    found = []
    for question in ("who wrote the Jaws film music", "who scored Jaws in music"):
        proposal = Proposer(kb, "forgiving", lambda word: True)(question)
        scores = [0, *(20 * (own.mention == 0 and own.edge == kb.edge("composer")) for own in proposal.readings)]
        found.append(decide(proposal, np.array(scores, float), 0.5)["status"])
    assert found == statuses

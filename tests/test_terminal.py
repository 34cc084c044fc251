import re

import numpy as np
import pytest

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.results import decide
from mlta.terminal import render


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("terminal") / "pets.tsv"
    facts = [
        ("Biscuit", "owner", "Ann"),
        ("Biscuit", "story", "Once upon a time " * 20 + "the end"),
        ("Pudding", "owner", "\x1b[31mCy\u202e"),
        ("Pudding", "breed", "Pug"),
        ("Pudding", "friend", "Biscuit"),
        ("بندق", "المالك", "ليلى"),
        *(("Herd", "member", f"Goat {number}") for number in range(150)),
    ]
    path.write_text("subject\trelation\tobject\n" + "".join("\t".join(fact) + "\n" for fact in facts), "utf-8")
    return KnowledgeBase.load(path)


def shown(kb, question, relation, inverse=False, threshold=0.5, score=20):
    """The lines printed when the model favours this relation."""
    proposal = Proposer(kb, "forgiving")(question)
    logits = np.array([0, *(score * (own.edge == kb.edge(relation, inverse)) for own in proposal.readings)], float)
    return render(decide(proposal, logits if proposal.readings else None, threshold), kb).split("\n")


def test_the_answer_comes_first_then_its_fact_and_source(kb):
    assert shown(kb, "who owns Biscuit", "owner") == ["Ann", "  Biscuit → owner → Ann  (pets.tsv:2; confidence 1.00)"]
    assert shown(kb, "what does Ann own", "owner", True)[1].startswith("  Biscuit → owner → Ann")


def test_a_refusal_says_why_and_what_is_known(kb):
    assert shown(kb, "what breed is Biscuit", "breed") == [
        "No answer (no_such_fact): the KB does not have this fact.",
        "  looked for: Biscuit → breed → ?",
        "  Biscuit has: owner; story",
        "  Biscuit is a value of: friend",
    ]
    assert "names such as" in shown(kb, "who owns Rex", "owner")[1]


def test_a_long_list_is_cut_with_a_count(kb):
    answer, _, hint = shown(kb, "who is in Herd", "member")
    assert answer.endswith("Goat 9 and 140 more") and "--json" in hint
    assert "and at least 90 more" in shown(kb, "who is in Herd", "member", threshold=1, score=2)[1]


def test_a_long_value_is_given_whole_once(kb):
    answer, fact = shown(kb, "what is the story of Biscuit", "story")
    assert answer.endswith("the end") and "…" in fact and "the end" not in fact


def test_namesakes_are_told_apart_and_counted(tmp_path):
    path = tmp_path / "staff.csv"
    path.write_text("name,room,team\n" + "".join(f"Sam Lee,R{number},T{number}\n" for number in range(12)))
    lines = shown(KnowledgeBase.load(path), "which room is Sam Lee in", "room")
    assert re.fullmatch(r"  Sam Lee → room → R(\d+)  \(team: T\1; staff.csv:\d+\)", lines[1])
    assert lines[11:] == ["  and 2 more"]


def test_text_cannot_drive_the_terminal_or_turn_a_fact_round(kb):
    assert shown(kb, "who owns Pudding", "owner")[0] == "\\x1b[31mCy\\u202e"
    assert "بندق \u200e→ المالك \u200e→ ليلى" in shown(kb, "who owns بندق", "المالك")[1]

import html
import re

import pytest
from conftest import make_rows, write_lines

from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.training.error_analysis import Analysis
from mlta.training.evaluation import Evaluation
from mlta.training.report import write_report

FACTS = [
    ("Alder", "author", "Ann"),
    ("Alder", "editor", "Ann"),
    ("Alder", "genre", "Drama"),
    ("Alder", "subject", "Rivers"),
    ("Alder", "follows", "Birch"),
    ("Cedar", "follows", "Alder"),
    ("Alder", "precedes", "Cedar"),
    ("Birch", "author", "Bo"),
]
TRAINING = [
    {"question": "What is Oak?", "subject": "Oak", "relation": "genre"},
    {"question": "what is elm tree", "subject": "Elm Tree", "relation": "subject"},
    {"question": "who wrote Oak", "subject": "Oak", "relation": "author"},
]
# A question about Alder with its relation, then the prediction.
CASES = {
    "right": ("who wrote Alder", "author", "Alder", "author", {}),
    "Subject not among the candidates": ("who wrote the sequel to Birch", "author", "Birch", "author", {}),
    "Refused": ("who wrote Alder", "author", "Alder", "author", {"status": "unsure"}),
    "Wrong subject": ("who wrote Alder, after Birch", "author", "Birch", "author", {}),
    "Right name but wrong entity": ("who wrote Alder", "author", "Alder", "author", {"subject_id": "another"}),
    "Relation not among the candidates": ("who printed Alder", "printer", "Alder", "genre", {}),
    "Wrong direction": ("what does Alder follow", "follows", "Alder", "follows", {"inverse": True}),
    "Wrong relation with the same answer": ("who wrote Alder", "author", "Alder", "editor", {}),
    "Pattern with several labels in training": ("what is Alder?", "genre", "Alder", "subject", {}),
    "Wrong relation": ("who wrote Alder", "author", "Alder", "genre", {}),
}


@pytest.fixture(scope="module")
def kb():
    return KnowledgeBase.load(FACTS)


def analyse(kb, cases):
    rows, predictions = [], []
    for place, (question, gold, subject, relation, changes) in enumerate(cases):
        rows.append({"question": question, "subject_id": kb.find("Alder")[0], "relation": gold})
        values = kb.follow(kb.find(subject)[0], relation, "inverse" in changes)
        predicted = {"subject": subject, "subject_id": kb.find(subject)[0], "relation": relation, "status": "answered"}
        predictions.append(
            predicted | {"answer_ids": [own.id for own in values], "confidence": 1 - place / 10} | changes
        )
    return Analysis(rows, predictions, kb, TRAINING, Proposer(kb))


def counts(analysis):
    return {kind.name: len(cases) for kind, cases in analysis.errors() if cases}


def text_of(path):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", path.read_text("utf-8"))).split())


def test_each_error_goes_to_its_own_kind(kb):
    analysis = analyse(kb, CASES.values())
    found = {kind.name: [analysis.cases.index(case) for case in cases] for kind, cases in analysis.errors()}
    assert found == {name: [place] for place, name in enumerate(CASES) if name != "right"}


def test_a_mirrored_relation_is_a_wrong_direction(kb):
    assert counts(analyse(kb, [("what does Alder follow", "follows", "Alder", "precedes", {})])) == {
        "Wrong direction": 1
    }


def test_confusions_unseen_relations_and_coverage(kb):
    analysis = analyse(kb, CASES.values())
    assert analysis.confusions()["follows", "follows (inverse)"] == 1
    assert analysis.confusions().total() == 5
    assert {name: own["joint"]["total"] for name, own in analysis.by_training().items()} == {"seen": 8, "unseen": 2}
    assert [(own["correct"], own["total"]) for own in map(analysis.above, (0, 0.65, 1))] == [(1, 9), (1, 3), (1, 1)]


def test_any_of_several_golds_is_right_and_a_given_subject_is_not_judged():
    row = {"question": "what is <e>", "subject": "<e>", "subject_candidates": ["<e>"], "relation": "a"}
    row |= {"relations": ["a", "b"], "relation_candidates": ["b", "c"]}
    predictions = [{"subject": "<e>", "relation": relation, "confidence": 0.5} for relation in "bc"]
    analysis = Analysis([row, row], predictions, train_rows=[row, row | {"relations": ["b"]}])
    assert counts(analysis) == {"Wrong relation": 1}
    assert next(kind for kind, _ in analysis.errors() if kind.name == "Wrong subject").lacks


def test_questions_with_answers_only_and_markup_in_them(tmp_path):
    question = "<script>alert(1)</script> $x$ \x1b[31m 夜"
    rows = [{"question": question, "answers": answers} for answers in (["a"], [], ["<i>b</i>"], ["a"])]
    answered = {"status": "answered", "answers": ["a"], "subject": "s", "relation": "r", "confidence": 0.9}
    predictions = [answered] * 3 + [answered | {"status": "unsure", "answers": []}]
    assert counts(Analysis(rows, predictions)) == {
        "Answered, though it has no answer": 1,
        "Refused, though it has an answer": 1,
        "Wrong answer": 1,
    }
    write_report(path := tmp_path / "report.html", rows, Evaluation({}, predictions, rows))
    assert not re.search("<script|<i>|\x1b", path.read_text("utf-8"))
    assert "<script>alert(1)</script> $x$ \\x1b[31m 夜" in text_of(path)
    assert "Wrong subject Cannot be shown" in text_of(path)


def test_the_command_reports_what_it_measured(run, tmp_path):
    write_lines(tmp_path / "train.jsonl", make_rows(40, 1))
    write_lines(tmp_path / "test.jsonl", [row | {"subject_candidates": ["who"]} for row in make_rows(3)] + make_rows(9))
    status, out, _ = run("evaluate", "--model", "simplequestions", "--data", tmp_path, "--report", tmp_path / "r.html")
    right = int(re.search(r"joint .* (\d+) of 12", out)[1])
    page = text_of(tmp_path / "r.html")
    assert status == 0 and f"{12 - right} of 12 questions are wrong" in page
    assert "Subject not among the candidates 3 " in page and "Seen Unseen" in page

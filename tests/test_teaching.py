"""Examples that steer the default pipeline. The column X7 holds lockers, which nothing in it says."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from user_files import STAFF, questions, write_table

import mlta

EXAMPLES = [
    {"question": "which locker does Ann Reed use?", "relation": "X7"},
    {"question": "where does Bo Lund keep a coat?", "relation": "x7"},
]
PARAPHRASES = [
    "what locker is Hana Ito using",
    "which locker belongs to Hana Ito?",
    "where does Hana Ito keep her coat",
]


@pytest.fixture(scope="module")
def untaught(general, tmp_path_factory):
    return mlta.pipeline(write_table(tmp_path_factory.mktemp("kb") / "staff.csv", STAFF))


@pytest.fixture
def qa(untaught):
    qa = untaught.with_knowledge_base(untaught.knowledge_base)
    qa.teach(EXAMPLES)
    return qa


def answers(qa, asked):
    return [result["answers"] for result in qa(asked)]


def test_two_examples_make_paraphrases_about_others_work(untaught, qa):
    assert answers(untaught, PARAPHRASES) != answers(qa, PARAPHRASES) == [["K97"]] * 3
    assert answers(pickle.loads(pickle.dumps(qa)), PARAPHRASES) == [["K97"]] * 3


def test_other_columns_are_not_hurt(untaught, qa):
    rows = [row for row in questions("relation", "answer", people=STAFF[5:]) if row["relation"] != "X7"]
    right = [row for row, own in zip(rows, answers(untaught, rows), strict=True) if own == [row["answer"]]]
    assert len(right) > 12 and answers(qa, right) == [[row["answer"]] for row in right]


def test_an_unrelated_question_is_never_captured(untaught, qa):
    asked = ["what is Hana Ito's blood group", "when was Hana Ito born?", "which football team does Hana Ito support"]
    for before, after in zip(untaught(asked), qa(asked), strict=True):
        assert after["answers"] == [] and after["confidence"] == pytest.approx(before["confidence"], abs=1e-3)


def test_an_example_overrules_the_model_and_a_later_one_replaces_it(qa):
    for relation, answer in (("Phone", "555-0177"), ("X7", "K97")):
        qa.teach({"question": "where does Ann Reed work?", "relation": relation})
        assert qa("where does Hana Ito work")["answers"] == [answer]
    assert len(qa.examples) == 3


def test_an_example_sets_the_direction_and_a_frames_empty_cells_are_no_labels(qa):
    backwards = {"question": "who is in the flock of Bo Lund", "relation": "Reports to", "inverse": True}
    qa.teach(pd.DataFrame([backwards, {"question": "who shepherds Bo Lund", "relation": "Reports to"}, EXAMPLES[0]]))
    assert qa("who is in the flock of Cyrus Vale")["answers"] == ["Emil Strand", "Fay Whitlock"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"question": "what about Bo Lund", "relation": "Locker"}, "no relation 'Locker'; it has .*'X7'"),
        ({"question": "which locker does Zed use", "relation": "X7"}, "names nothing"),
        ({"question": "what about Bo Lund"}, "needs a 'relation'"),
        ({"question": "what about Bo Lund", "relation": "X7", "inverse": "maybe"}, "true or false"),
    ],
)
def test_a_bad_example_is_named_and_none_is_taught(qa, row, message):
    with pytest.raises(mlta.InputError, match=f"Example 2: .*{message}"):
        qa.teach([{"question": "how do I ring Bo Lund", "relation": "Phone"}, row])
    assert len(qa.examples) == 2


@pytest.mark.parametrize(("suffix", "model"), [("csv", "general"), ("xlsx", "simplequestions"), ("jsonl", "general")])
def test_the_command_takes_a_file_of_examples(general, run, tmp_path, suffix, model):
    kb, examples = write_table(tmp_path / "staff.csv", STAFF), write_table(tmp_path / f"examples.{suffix}", EXAMPLES)
    out = run("ask", "--kb", kb, "--model", model, "--examples", examples, "--json", "where does Hana Ito keep a coat")
    assert json.loads(out[1])["answers"] == ["K97"]


PAY = [("Ann Reed", "FY23", "41000"), ("Bo Lund", "FY23", "52000"), ("Ann Reed", "office", "Oslo")]


def test_the_taught_wording_overrules_the_rules_and_no_other_does(general):
    qa = mlta.pipeline(PAY, examples=[{"Question": "what did Ann Reed earn in 2023?", "Relation": "FY23"}])
    same, other = qa(["What did Bo Lund earn in 2023", "what did Bo Lund earn in 2022?"])
    assert (same["answers"], other["answers"]) == (["52000"], [])


def test_an_examples_subject_says_which_name_is_meant(general):
    example = {"question": "what does Bo Lund pay Ann Reed?", "subject": "Ann Reed", "relation": "FY23"}
    assert mlta.pipeline(PAY, examples=[example])(example["question"])["answers"] == ["41000"]


def test_threads_that_teach_lose_no_example(general):
    qa = mlta.pipeline(PAY)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(qa.teach, ({"question": f"{'so ' * n}Ann Reed's pay", "relation": "FY23"} for n in range(8))))
    assert len(qa.examples) == 8


def test_pickled_examples_follow_their_relation_when_the_file_gains_a_column(general, tmp_path):
    (path := tmp_path / "people.csv").write_text("Name,X7\nAnn Reed,K20\nBo Lund,K31\n")
    pickled = pickle.dumps(mlta.pipeline(path, examples=[{"question": "which locker is Ann Reed's", "relation": "X7"}]))
    path.write_text("Name,PIN,X7\nAnn Reed,1234,K20\nBo Lund,9876,K31\n")
    mlta.KnowledgeBase.load(path)
    assert pickle.loads(pickled)("which locker is Bo Lund's")["answers"] == ["K31"]

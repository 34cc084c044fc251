"""Users' files of questions, with and without labels, as people and spreadsheets save them."""

import json

import pytest
from user_files import STAFF, questions, write_table

import mlta
from mlta.question_input import from_file
from mlta.training.question_files import read_questions
from mlta.user_tables import find_edges, read_table

ASKED = ["where does José work?", "who is Bo Lund's boss, then?"]
CLEAN = f'question,relation\n{ASKED[0]},Office\n"{ASKED[1]}",Reports to\n'


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("kb") / "staff.csv", STAFF)


def labels(rows):
    return [(row["question"], row["subject"], row["relation"]) for row in rows]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("given", [("subject", "relation"), ("relation",), ("answer",)], ids="+".join)
def test_every_form_gives_the_same_supporting_facts(kb, tmp_path, suffix, given):
    rows = mlta.load_questions(write_table(tmp_path / f"q.{suffix}", questions(*given)), kb)
    assert labels(rows) == [tuple(row.values()) for row in questions("subject", "relation")]


def test_a_direction_comes_from_inverse_or_the_answer_and_a_note_says_when_from_neither(general, kb, tmp_path, caplog):
    def directions(*rows):
        caplog.clear()
        path = write_table(tmp_path / "q.csv", [{"question": "who reports to Bo Lund"} | row for row in rows])
        loaded = mlta.load_questions(path, kb, mlta.MltaProcessor.from_pretrained(general))
        return [
            [row["reading_inverse"][i] for i in row["right_relations"]] for row in loaded
        ], "both ways" in caplog.text

    backwards = [{"relation": "reports_to", "inverse": "Yes"}, {"answer": "Dina Okoro; cyrus vale;"}]
    assert directions(*backwards, {"answer": "Ann Reed"}) == ([[True], [True], [False]], False)
    assert directions({"relation": "Reports to"}) == ([[False]], True)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"Questions;\n\n Question ;RELATIONS\n{ASKED[0]};Office\n;\n{ASKED[1]};Reports to\n".encode("cp1252"),
        f"```csv\n{CLEAN}question,relation\n```\n".encode(),
        f'problem,where,relation,question\nx,y,Office,{ASKED[0]}\nquestion,y,Reports to,"{ASKED[1]}"\n'.encode(),
    ],
    ids=["windows", "spreadsheet", "pasted", "other columns"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "q.csv").write_bytes(content)
    rows = [{name: own for name, own in row.items() if name != "where"} for row in read_table(path)]
    assert rows == [{"question": ASKED[0], "relation": "Office"}, {"question": ASKED[1], "relation": "Reports to"}]
    assert list(from_file(path)) == [ASKED]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,relation\nwho is it, then,Office\na,b\nc,d\n", "line 2: it has more cells than headings"),
        ("question,relation,Relation\nwho,Office,Phone\n", "line 2: it has more than one 'relation'"),
        ("query,relation\nwho,Office\n", "no rows under a 'question' heading"),
    ],
)
def test_a_malformed_table_is_named(tmp_path, text, message):
    (tmp_path / "q.csv").write_text(text)
    with pytest.raises(mlta.InputError, match=message):
        read_questions(tmp_path / "q.csv")


def test_a_relation_that_could_be_two_is_not_guessed():
    kb = mlta.KnowledgeBase.load([("tea", "Price ($)", "2"), ("tea", "Price (€)", "3"), ("tea", "%", "4")])
    assert find_edges(kb, {"relation": "Price (€)", "inverse": False}) == [kb.edge("Price (€)")]
    for name, message in (("price", "could be"), ("#", "no relation")):
        with pytest.raises(mlta.InputError, match=message):
            find_edges(kb, {"relation": name})


def test_questions_to_ask_come_as_a_workbook_or_json_and_a_stray_line_is_no_question(tmp_path):
    records = [{"id": 1, "Question": question} for question in ASKED]
    (tmp_path / "q.json").write_text(json.dumps(records, indent=1))
    for path in (tmp_path / "q.json", *(write_table(tmp_path / name, records) for name in ("q.xlsx", "q.jsonl"))):
        assert list(from_file(path)) == [ASKED]
    path.write_text("# exported today\n" + path.read_text())
    ((stray, *others),) = from_file(path)
    assert isinstance(stray, mlta.InputError) and "line 1" in str(stray) and others == ASKED


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_evaluation_reads_labels_as_training_does(general, run, kb, tmp_path, suffix):
    rows = [
        {"question": "which office is Bo Lund in", "subject": "bo lund", "relation": "OFFICE"},
        {"question": "whose office is in Oslo", "subject": "Oslo", "relation": "Office"},
        {"question": "what is Bo Lund's phone number", "relation": "Phone"},
        {"question": "what is Bo Lund's phone number", "relation": "Office"},
        {"question": "who reports to Bo Lund", "answer": "Cyrus Vale, Dina Okoro"},
        {"question": "which office is Bo Lund in", "answer": "Oslo"},
    ]
    data = write_table(tmp_path / f"q.{suffix}", rows)
    out = run("evaluate", "--model", "general", "--kb", kb, "--data", data, "--json", "--report", tmp_path / "r.html")[
        1
    ]
    counts = {name: (own["correct"], own["total"]) for name, own in json.loads(out).items()}
    assert counts == {"subject": (2, 2), "relation": (3, 4), "joint": (2, 2), "answer": (1, 2)}

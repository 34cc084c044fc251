"""The shipped checkpoints through the pipeline and the command line."""

import io
import json
import pickle
import subprocess
import sys

import pandas as pd
import pytest
import transformers
from datasets import Dataset

import mlta
from mlta import difference

PETS = """Pet,Species,Owner,Weight (kg),Chip no,Mother
Biscuit,dog,Ann Reed,12.50,00417,Nala
Nala,dog,Bo Lund,14.0,00093,
Pudding,cat,\x1b[31mCy,,00550,
"""


@pytest.fixture
def pets(tmp_path):
    (tmp_path / "pets.csv").write_text(PETS)
    return tmp_path / "pets.csv"


@pytest.fixture(scope="module")
def films():
    return mlta.pipeline(model="simplequestions")


def test_the_character_model_answers_over_the_example_kb(run):
    status, out, _ = run("ask", "--model", "simplequestions", "who directed Alien?")
    assert (status, out.splitlines()[0]) == (0, "Ridley Scott")
    assert "Alien → Directed by → Ridley Scott  (films.csv:2" in out


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("who directed Alien?", ["Ridley Scott"]),
        ("when did amelie come out", ["2001"]),
        ("how long is Seven Samurai", ["207"]),
        ("what did hitchcock direct", ["The Birds", "Psycho"]),
        ("who directed Dune (1984)", ["David Lynch"]),
        ("who composed the score for Spirted Away", ["Joe Hisaishi"]),
        ("who directed Dune", "ambiguous"),
        ("who wrote the music for The Birds", "no_such_fact"),
        ("who directed Titanic", "unknown_entity"),
        ("how many films did Ridley Scott direct", "unsure"),
    ],
)
def test_the_default_model_answers_or_says_why_not(general, question, answers):
    result = mlta.pipeline()(question)
    assert (result["status"], result["answers"]) == (
        (answers, []) if isinstance(answers, str) else ("answered", answers)
    )


def test_values_come_back_as_typed_from_any_source(general, pets):
    frame = pd.read_csv(pets, dtype=str)
    for source in (
        pets,
        frame,
        Dataset.from_pandas(frame),
        [("Biscuit", "weight", "12.50"), ("Nala", "colour", "tan")],
    ):
        assert mlta.pipeline(source)("how heavy is Biscuit")["answers"] == ["12.50"]


def test_a_question_scores_alike_alone_and_in_a_batch(general):
    qa, questions = mlta.pipeline(), ["jaws director", "which [MASK] language do they speak in Parasite, please?", "hi"]
    for question, together in zip(questions, qa(questions), strict=True):
        assert qa(question)["confidence"] == pytest.approx(together["confidence"], abs=2e-4)


def test_without_the_base_model_the_message_names_the_other_checkpoint(run, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("MLTA_CACHE", str(tmp_path))
    monkeypatch.setattr(difference, "hf_hub_download", offline)
    status, _, notes = run("ask", "who directed Alien?")
    assert status == 2 and "--model simplequestions" in notes


def test_the_pipeline_takes_lists_generators_and_datasets_and_survives_saving(films, tmp_path):
    questions = ["who directed Jaws", "what language is Amélie in"]
    expected = [["Steven Spielberg"], ["French"]]
    films.save_pretrained(tmp_path)
    reloaded = transformers.pipeline("knowledge-base-qa", model=str(tmp_path), knowledge_base=films.knowledge_base)
    for qa in (films, reloaded, pickle.loads(pickle.dumps(films))):
        for inputs in (questions, iter(questions), Dataset.from_dict({"question": questions})):
            assert [result["answers"] for result in qa(inputs)] == expected
    assert films([]) == []


@pytest.mark.parametrize("question", ["", "  ", None, 7, "why " * 200, {"text": "who"}])
def test_what_is_no_question_is_refused(films, question):
    with pytest.raises(mlta.InputError):
        films(question)


def test_decomposed_accents_and_odd_spaces_change_nothing(films):
    clean, odd = films(["what is the é country of Amélie", "what\xa0is\tthe e\u0301 country of Ame\u0301lie"])
    assert (odd["subject"], odd["confidence"]) == ("Amélie", clean["confidence"])


def test_one_bad_line_loses_no_other_question(run, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.StringIO('who directed Jaws\n\n{"q": 1}\n{"question": "who directed Psycho"}\n')
    )
    status, out, notes = run("ask", "--model", "simplequestions", "--questions", "-", "--json")
    answers = [json.loads(line).get("answers") for line in out.splitlines()]
    assert (status, answers) == (2, [["Steven Spielberg"], None, ["Alfred Hitchcock"]])
    assert "standard input, line 3" in notes


def test_a_kbs_text_cannot_drive_the_terminal(run, pets):
    _, out, _ = run(
        "ask", "--model", "simplequestions", "--kb", pets, "--min-confidence", 0, "who is the owner of Pudding"
    )
    assert "\x1b" not in out and "\\x1b[31mCy" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", " "], "The question is empty"),
        (["ask", "--kb", "gone.csv", "who"], "gone.csv does not exist"),
        (["ask", "--questions", "gone.txt"], "gone.txt"),
        (["ask", "--model", "./gone", "who"], "not a folder"),
        (["evaluate", "--model", "general", "--data", "."], "no 'test' split"),
    ],
)
def test_bad_input_is_one_message(run, arguments, message):
    status, out, notes = run(*arguments)
    assert (status, out) == (2, "") and message in notes.splitlines()[-1]


@pytest.mark.parametrize(
    "imports", ["import mlta, transformers", "import transformers, mlta", "import mlta.tokenization, transformers"]
)
def test_the_auto_classes_know_the_package_in_any_order_of_import(imports):
    code = f"{imports}; assert type(transformers.AutoConfig.for_model('mlta')).__name__ == 'MltaConfig'"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_forwards_only_model_refuses_a_question_that_is_worded_backwards(films):
    qa = films.with_knowledge_base([("Ann", "influenced by", "Bo"), ("Bo", "influenced by", "Cy")])
    forwards, backwards = qa(["who was Bo influenced by", "who was influenced by Bo"])
    assert forwards["answers"] == ["Cy"]
    assert (backwards["status"], backwards["answers"]) == ("unsure", []) and "backwards" in backwards["reason"]


def test_a_qualifier_beside_a_unique_name_is_not_taken_for_the_subject(general):
    facts = [("Bill Stone", "company", "Zorbex"), ("Bill Stone", "phone", "555"), ("Zorbex", "phone", "900")]
    qa = mlta.pipeline(facts)
    questions = ["what is the phone of Bill Stone at Zorbex", "what is the phone of Zorbex"]
    assert [result["answers"] for result in qa(questions)] == [["555"], ["900"]]
    assert qa.with_knowledge_base(None)("who wrote the music for Ridley Scott's Alien?")["answers"] == [
        "Jerry Goldsmith"
    ]


def test_a_question_of_too_many_tokens_loses_no_other(general, run, tmp_path):
    (tmp_path / "asked.txt").write_text(f"Alien {'감독은 ' * 70}\nwho directed Alien?\n", "utf-8")
    status, out, notes = run("ask", "--questions", tmp_path / "asked.txt")
    assert status == 2 and "line 1" in notes and "Ridley Scott" in out


def test_a_list_names_its_bad_question_and_takes_any_case_of_heading(films):
    with pytest.raises(mlta.InputError, match="Question 2: A question must be text"):
        films(pd.DataFrame({"Question": ["who directed Alien?", None]}), num_workers=0)


def test_the_default_model_runs_in_half_precision(general):
    qa = transformers.pipeline("knowledge-base-qa", model=general, dtype="bfloat16")
    assert qa("who directed Alien?")["answers"] == ["Ridley Scott"]

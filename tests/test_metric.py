import json
import sys

import evaluate
import pytest
from conftest import write_lines

import mlta
from mlta.locations import EXAMPLE_KB

FACTS = [
    {"question": "who directed Alien?", "subject": "Alien", "relation": "Directed by"},
    {"question": "what genre is Aliens?", "subject": "Aliens", "relation": "Country"},
    {"question": "who directed Ulysses?", "subject": "Alien", "relation": "Directed by"},
]
ANSWERS = [
    {"question": "who directed Alien?", "answers": ["Ridley Scott"]},
    {"question": "what genre is Aliens?", "answers": ["Comedy"]},
    {"question": "who directed Ulysses?", "answers": []},
]


@pytest.fixture
def metric(tmp_path):
    return mlta.KnowledgeBaseQAMetric(cache_dir=str(tmp_path))


def counts(results):
    return {name: (own["correct"], own["total"]) for name, own in results.items()}


def test_evaluate_loads_the_module_without_the_network(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("the network was used")

    monkeypatch.setattr("socket.socket.connect", refuse)
    monkeypatch.setattr("socket.getaddrinfo", refuse)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", str(tmp_path))
    metric = evaluate.load(mlta.METRIC_PATH, cache_dir=str(tmp_path))
    metric.add(prediction=None, reference={"relation": "genre"})
    metric.add_batch(predictions=[{"relation": "genre"}], references=[{"relations": ["kind", "genre"]}])
    assert metric.compute() == {"relation": {"accuracy": 0.5, "correct": 1, "total": 2}}


@pytest.mark.parametrize(
    ("references", "options", "expected"),
    [
        (FACTS, {"min_confidence": 0}, {"subject": (2, 3), "relation": (1, 3), "joint": (1, 3)}),
        (ANSWERS, {}, {"answerable": (1, 2), "precision": (1, 2), "refused": (1, 1)}),
    ],
)
def test_the_metric_counts_what_the_command_counts(general, metric, run, tmp_path, references, options, expected):
    results = metric.compute(predictions=mlta.pipeline(**options)(references), references=references)
    assert counts(results) == expected
    path = write_lines(tmp_path / "questions.jsonl", references)
    printed = json.loads(run("evaluate", "--model", "general", "--kb", EXAMPLE_KB, "--data", path, "--json")[1])
    assert {name: printed[name] for name in expected} == results


def test_each_kind_of_reference_has_its_own_measures(metric):
    fact = {"subject": "Alien", "relation": "sequel"}
    pairs = [
        (fact | {"subject": "ALIEN"}, fact),
        (fact | {"inverse": True}, fact),
        (None, fact),
        ({"subject_id": "/m/1", "relation": "sequel"}, {"subject_id": "/m/1", "relation": "sequel"}),
        ({"answers": ["Toto", "Brian Eno"]}, {"answer": "toto"}),
        ({"answers": "Toto"}, {"answer": "Toto"}),
        ({"answers": ["1979"]}, {"answer": 1979}),
        ({"answers": []}, {"answer": "Toto"}),
    ]
    predictions, references = map(list, zip(*pairs, strict=True))
    results = metric.compute(predictions=predictions, references=references)
    assert counts(results) == {"subject": (3, 4), "relation": (2, 4), "joint": (2, 4), "answer": (3, 4)}


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (["Toto"], [{"answer": "Toto"}], "is a mapping"),
        ([None], [{"question": "who?"}], "A reference needs"),
        ([None, None], [{"answer": "Toto"}], "2 predictions for 1 references"),
    ],
)
def test_bad_input_to_the_metric_is_one_message(metric, predictions, references, message):
    with pytest.raises(mlta.InputError, match=message):
        metric.compute(predictions=predictions, references=references)

"""Every shortcut of the answering path gives what the plain model gives, in any batch and from any thread."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st

import mlta
from mlta.hardware import has_int8
from mlta.modeling_mlta.checked import IMPOSSIBLE
from mlta.scoring import Scorer

FORMS = ["who directed {}?", "{} genre", "in which year did the film {} come out, roughly", "how long is {} in English"]
QUESTIONS = [form.format(name) for form in FORMS for name in ("Alien", "Jaws", "Dune", "seven samurai", "Nothing")]
PRECISIONS = ["fp32", pytest.param("int8", marks=pytest.mark.skipif(not has_int8(), reason="needs an x86 CPU"))]


@pytest.fixture(scope="module")
def qa(general):
    return mlta.pipeline()


@pytest.fixture(scope="module")
def readings(qa):
    return [own.row(qa.processor.evidence) for own in qa.answerer.propose(QUESTIONS) if own.readings]


def plain_scores(model, processor, row):
    with torch.no_grad():
        return model(**processor([row])).logits[0].numpy()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_unpadded_encoder_gives_the_models_scores(qa, readings, precision):
    for row, own in zip(readings, Scorer(qa.model, qa.processor, precision)(readings), strict=True):
        expected = plain_scores(qa.model, qa.processor, row)
        if precision == "fp32":
            np.testing.assert_allclose(own.readings, expected, atol=2e-4)
        else:
            assert 1e-3 < np.abs(own.readings - expected).mean() < 0.4
            assert own.readings.argmax() == expected.argmax()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_no_score_depends_on_its_batch(qa, readings, precision):
    scorer = Scorer(qa.model, qa.processor, precision)
    alone = [Scorer(qa.model, qa.processor, precision)([readings[0]])[0], *(scorer([row])[0] for row in readings[1:])]

    @settings(max_examples=12, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(range(len(readings))), min_size=2, max_size=40))
    def check(chosen):
        for index, own in zip(chosen, scorer([readings[index] for index in chosen]), strict=True):
            np.testing.assert_allclose(own.readings, alone[index].readings, atol=2e-4)

    check()


def test_changed_weights_reach_the_unpadded_encoder(general, readings):
    qa = mlta.pipeline()
    scorer = Scorer(qa.model, qa.processor, "fp32")
    (before,) = scorer(readings[:1])
    with torch.no_grad():
        qa.model.encoder.model.encoder.layer[2].output.dense.weight.mul_(0.5)
    (after,) = scorer(readings[:1])
    assert not np.allclose(before.readings, after.readings, atol=0.01)
    np.testing.assert_allclose(after.readings, plain_scores(qa.model, qa.processor, readings[0]), atol=2e-4)


def test_int8_is_refused_for_a_character_model(run, data):
    status, _, notes = run("evaluate", "--model", "simplequestions", "--data", data, "--precision", "int8")
    assert status == 2 and "int8 needs a model with a BERT encoder" in notes


def test_further_mentions_are_read_only_where_the_first_is_in_doubt(qa):
    facts = [("Harbour Lights", "director", "Ann Reed"), ("Harbour Lights", "kind", "film"), ("Go", "director", "Bo")]
    other = qa.with_knowledge_base([*facts, ("Go", "kind", "documentary"), ("Bo", "job", "director")])
    questions = ["who directed the film Harbour Lights", "who is the director of the documentary Go"]
    proposals = other.answerer.propose(questions)
    sure, doubtful = other.answerer.score(proposals)
    assert (sure.subjects > IMPOSSIBLE).tolist() == [True, False]
    assert len(doubtful.subjects) > 1 and (doubtful.subjects > IMPOSSIBLE).all()
    assert (other.answerer.score(proposals, beam_size=12)[0].subjects > IMPOSSIBLE).all()
    assert [own["answers"] for own in other(questions)] == [["Ann Reed"], ["Bo"]]


@pytest.mark.parametrize("model", ["general", "simplequestions"])
def test_threads_that_share_a_pipeline_get_the_same_answers(general, model):
    def brief(result):
        return result["status"], result["answers"], pytest.approx(result["confidence"], abs=2e-4)

    expected, threads = list(map(brief, mlta.pipeline(model=model)(QUESTIONS))), torch.get_num_threads()
    shared = mlta.pipeline(model=model)
    jobs = [QUESTIONS * 4, *([question] for question in QUESTIONS), QUESTIONS[::-1]]
    with ThreadPoolExecutor(4) as pool:
        for job, results in zip(jobs, pool.map(shared, jobs), strict=True):
            found = [(own["status"], own["answers"], own["confidence"]) for own in results]
            assert found == [expected[QUESTIONS.index(question)] for question in job]
    assert torch.get_num_threads() == threads


def test_asking_makes_no_network_request(general):
    code = """
import sys, mlta.cli
events = []
sys.addaudithook(lambda name, _: name in ("socket.connect", "socket.getaddrinfo") and events.append(name))
assert mlta.cli.main(["ask", "who directed Alien?"]) == 0 and not events, events
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).startswith("Ridley Scott")


def test_a_fused_optimizers_step_reaches_the_scorer(rows):
    model, processor = tiny_model(rows)
    scorer = Scorer(model, processor)
    (before,) = scorer(rows[:1])
    model(**processor(rows)).loss.backward()
    torch.optim.AdamW(model.parameters(), 0.1, fused=True).step()
    (after,) = scorer(rows[:1])
    assert not np.allclose(before.readings, after.readings, atol=0.01)
    np.testing.assert_allclose(after.readings, plain_scores(model, processor, rows[0]), atol=2e-4)

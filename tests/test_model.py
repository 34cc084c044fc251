import json

import pytest
import torch
from conftest import tiny_model
from reference import PlainMlta
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoProcessor, AutoTokenizer

import mlta
from mlta.modeling_mlta.modeling_mlta import IMPOSSIBLE
from mlta.scoring import Scorer

BEST = {"span_linking": True, "level_fusion": "scores"}
SETTINGS = [
    {},
    BEST,
    {"linking_pooling": "mean", "relation_pooling": "mean"},
    {"linking_pooling": "inner", "relation_pooling": "inner"},
    {"linking_heads": 3, "relation_pooling": "structure", "relation_heads": 5},
    {"relation_levels": ["word"]},
    {"relation_levels": ["relation", "character"]},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_outputs_and_gradients_equal_the_plain_equations(rows, settings, form):
    model, processor = tiny_model(rows, **settings)
    output = model(**processor(rows))
    output.loss.backward()
    tuned = {name: weight.grad for name, weight in model.named_parameters()}
    model.zero_grad()
    plain = PlainMlta(model, processor)
    loss = plain.loss(rows)
    loss.backward()

    torch.testing.assert_close(output.loss, loss, atol=1e-5, rtol=0)
    for name, weight in model.named_parameters():
        torch.testing.assert_close(tuned[name], weight.grad, atol=1e-5, rtol=1e-4, msg=name)
    for logits, (subjects, relations, none) in zip(output.logits, plain(rows), strict=True):
        expected = torch.cat([none[None], (subjects[:, None] + relations).flatten()])
        torch.testing.assert_close(logits[: len(expected)], expected, atol=1e-5, rtol=0)
        assert (logits[len(expected) :] == IMPOSSIBLE).all()


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@torch.no_grad()
def test_scores_depend_neither_on_the_batch_nor_on_the_order_of_candidates(rows, settings):
    model, processor = tiny_model(rows, **settings)
    for row, together in zip(rows, model(**processor(rows)).logits, strict=True):
        reverse = {name: row[name][::-1] for name in ("subject_candidates", "relation_candidates")}
        alone = model(**processor({"question": row["question"], **reverse})).logits[0, 1:]
        torch.testing.assert_close(alone.flip(0), together[1 : 1 + len(alone)], atol=1e-5, rtol=0)


@torch.no_grad()
def test_the_shipped_model_is_independent_of_its_batch(rows):
    folder = mlta.checkpoint("simplequestions")
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    assert model.dtype == torch.float32
    for row, together in zip(rows, model(**processor(rows)).logits, strict=True):
        alone = model(**processor(row)).logits[0]
        torch.testing.assert_close(alone, together[: len(alone)], atol=1e-5, rtol=0)


@torch.no_grad()
def test_greedy_search_keeps_one_subject_and_a_beam_keeps_more(rows):
    model, processor = tiny_model(rows)
    row = {
        "question": "who directed red lake",
        "subject_candidates": ["who", "red lake", "lake"],
        "relation_candidates": ["/film/film/genre", "/film/film/language", "/film/film/directed_by"],
        "reading_subjects": [0, 1, 2],
    }
    for size in (1, 2, 3):
        output = model(**processor(row), beam_size=size)
        kept = (output.logits[0, 1:] > IMPOSSIBLE).nonzero()[:, 0]
        assert sorted(output.subject_logits[0].topk(size).indices.tolist()) == kept.tolist()
        if size == 1:  # Its pool is one relation, so only the linker's probability is left.
            torch.testing.assert_close(output.logits.max(), output.subject_logits.log_softmax(1).max())


@torch.no_grad()
def test_unseen_relations_are_told_apart_and_empty_lists_are_harmless(rows):
    model, processor = tiny_model(rows, **BEST)
    unseen = {"question": "who?", "subject_candidates": ["who"], "relation_candidates": ["birthPlace", "film genre"]}
    empty = {"question": "what", "subject_candidates": [], "relation_candidates": None}
    logits = model(**processor([unseen, empty])).logits
    assert logits.isfinite().all() and abs(logits[0, 1] - logits[0, 2]) > 1e-3
    assert model(**processor(empty)).logits.argmax() == 0


@torch.no_grad()
def test_attention_covers_exactly_the_question(rows, form):
    model, processor = tiny_model(rows, linking_heads=2)
    output = model(**processor(rows), output_attentions=True)
    for index, row in enumerate(rows):
        length, subjects = len(row["question"]), len(row["subject_candidates"])
        readings = output.relation_attention[index, : subjects * len(row["relation_candidates"]), :, :length]
        torch.testing.assert_close(readings.sum(2), torch.ones(len(readings), 3))
        torch.testing.assert_close(
            output.linking_attention[index, :subjects, :, :length].sum(2), torch.ones(subjects, 2)
        )


def test_bf16_stays_near_fp32_and_trains(rows):
    model, processor = tiny_model(rows, **BEST)
    exact = model(**processor(rows))
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model(**processor(rows))
    mixed.loss.backward()
    torch.testing.assert_close(mixed.logits, exact.logits, atol=0.15, rtol=0)
    assert not torch.equal(mixed.logits, exact.logits)
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_a_saved_model_loads_through_the_auto_classes_unchanged(rows, tmp_path):
    model, processor = tiny_model(rows, **BEST)
    model.match_bias.data += 1
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    again, reloaded = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    assert torch.equal(again(**reloaded(rows)).logits, model(**processor(rows)).logits)
    assert isinstance(AutoTokenizer.from_pretrained(tmp_path), mlta.CharacterTokenizer)

    weights = load_file(tmp_path / "model.safetensors")
    del weights["encoder.upper.bias"]
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(OSError, match=r"encoder\.upper\.bias"):
        AutoModel.from_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade"):
        AutoModel.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    "settings",
    [{"linking_pooling": "max"}, {"relation_levels": []}, {"relation_levels": ["words"]}, {"hidden_size": 7},
     {"beam_size": 0}, {"dropout": 1.5}, {"linking_heads": "2"}],
    ids=str,
)  # fmt: skip
def test_a_bad_config_value_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        mlta.MltaConfig(**settings)


def test_the_scorer_equals_the_model_across_threads_and_after_a_change_of_weights(rows):
    model, processor = tiny_model(rows, **BEST)
    scorer, threads = Scorer(model, processor), torch.get_num_threads()
    for _ in range(2):
        expected = model(**processor(rows)).logits.detach()
        for index, scores in enumerate(scorer(rows * 150 * threads)):
            assert abs(scores.readings - expected[index % len(rows), : len(scores.readings)].numpy()).max() < 1e-5
        with torch.no_grad():
            model.encoder.level_embeddings[1].weight.mul_(2)
    assert torch.get_num_threads() == threads

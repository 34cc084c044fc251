"""The instance-based model: the vote, the matchers, the pool and its search."""

import json
import random
from collections import Counter

import pytest
import torch
from conftest import PHRASES, make_rows, use_gpu_forms
from torch.nn import functional
from transformers import AutoModel, AutoProcessor, AutoTokenizer

import mlta
from mlta.modeling_mlta.checked import IMPOSSIBLE
from mlta.modeling_mlta.configuration_matchpyramid import MATCHERS
from mlta.modeling_mlta.voting import vote
from mlta.training.evaluation import load_scorer
from mlta.training.relation_detection import relation_row

DIRECTOR, GENRE, LANGUAGE, BIRTHPLACE = PHRASES
LABELLED = [relation_row(row) for row in make_rows(40)]
ASKED = [
    {"question": "who directed <e>", "relation_candidates": [GENRE, DIRECTOR]},
    {"question": "<e>", "relation_candidates": [BIRTHPLACE]},
    {"question": "in what blorp tongue do they speak in Low Tide, then?", "mention": "low tide"},
    {"question": "what is <e>", "relation_candidates": ["/never/seen/before", LANGUAGE, GENRE]},
]


def tiny(rows=LABELLED, **settings):
    torch.manual_seed(0)
    sizes = {"embedding_size": 12, "lstm_size": 8, "kernels": 4, "mlp_size": 16}
    model, processor = mlta.new_matchpyramid(rows, None, **sizes | settings)
    return model.eval(), processor


def fit(model, processor, rows, steps):
    batch, optimizer = processor(rows), torch.optim.Adam(model.train().parameters(), 0.02)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(model(**batch).loss)
        losses[-1].backward()
        optimizer.step()
    model.eval()
    return [loss.item() for loss in losses]


@torch.no_grad()
def best(model, processor, row):
    return processor.candidates(row)[model(**processor(row)).logits[0, 1:].argmax()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, (model, processor) = tmp_path_factory.mktemp("instance"), tiny(neighbours=3)
    fit(model, processor, [row | {"relation_candidates": None} for row in LABELLED], 40)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("k", [1, 2, 4, 50])
def test_the_vote_is_the_majority_of_the_k_best_with_ties_broken_by_score(k):
    rng, ties = random.Random(k), 0
    matches = [(rng.uniform(-3, 3), rng.randrange(40), rng.randrange(4), rng.randint(1, 3)) for _ in range(240)]
    scores, questions, candidates, votes = map(torch.tensor, zip(*matches, strict=True))
    result = vote(scores, questions * 4 + candidates, votes, (40, 4), k)
    for question in range(40):
        own = [(score, which) for score, asked, which, times in matches if asked == question for _ in range(times)]
        counts = Counter(which for _, which in sorted(own, reverse=True)[:k])
        tops = {which: score for score, which in sorted(own)}
        ranking = sorted(tops, key=lambda which: (-counts[which], -tops[which]))
        assert result.votes[question].tolist() == [counts[which] for which in range(4)]
        assert result.shares[question].argsort(descending=True).tolist()[: len(ranking)] == ranking
        assert (result.shares[question] > IMPOSSIBLE).sum() == len(ranking)
        ties += len(ranking) > 1 and counts[ranking[0]] == counts[ranking[1]]
    assert ties or k == 1


def test_two_fair_matches_outvote_one_far_better():
    scores, ones = torch.tensor([90.0, 1.0, 0.5]), torch.ones(3, dtype=torch.long)
    winners = [vote(scores, torch.tensor([0, 1, 1]), ones, (1, 2), k).shares.argmax().item() for k in (1, 2, 3)]
    assert winners == [0, 0, 1]


@torch.no_grad()
def test_merged_duplicates_vote_as_they_would_apart():
    model, processor = tiny(neighbours=9)
    model.out.bias += 5  # So that examples, and no stand-ins, cast the votes.
    assert sum(sum(own.values()) for own in processor.pool.values()) == 40 and len(processor.examples.patterns) == 7
    merged = dict(processor(ASKED))
    apart = merged["matches"].repeat_interleave(merged["matches"][:, 3], 0)
    apart[:, 3] = 1
    together, single = model(**merged), model(**merged | {"matches": apart})
    assert together.match_votes.max() > 1 and torch.equal(together.votes, single.votes)
    torch.testing.assert_close(*(own.logits[:, 1:].softmax(1) for own in (together, single)))


def test_the_operations_for_a_gpu_give_the_same_gradients(monkeypatch):
    def gradients():
        model, processor = tiny()
        model(**processor(LABELLED)).loss.backward()
        return {name: own.grad for name, own in model.named_parameters()}

    expected = gradients()
    use_gpu_forms(monkeypatch)
    torch.testing.assert_close(gradients(), expected)


@pytest.mark.parametrize("channels", [["cosine"], ["indicator"], ["cosine", "indicator"]], ids="+".join)
@torch.no_grad()
def test_matchpyramid_equals_a_plain_convolution(channels, form):
    model, processor = tiny(channels=channels, relation_network=False, mlp_size=256)
    inputs, kernels = processor(ASKED), model.matcher.pyramid.kernels
    kernels.bias.normal_()
    expected = []
    for question, _, example, _, _ in inputs["matches"].tolist():
        left, right = (ids[ids >= 0] for ids in inputs["input_ids"][[question, example]])
        size = model.config.vocab_size
        a, b = (torch.stack([model.words.weight[i] if i < size else torch.zeros(12) for i in s]) for s in (left, right))
        matrices = {"cosine": torch.cosine_similarity(a[:, None], b, dim=2), "indicator": left[:, None] == right}
        image = torch.stack([matrices[name].float() for name in channels])
        maps = functional.conv2d(image, kernels.weight.view(4, 3, 3, -1).permute(0, 3, 1, 2), kernels.bias, padding=1)
        pooled = functional.adaptive_max_pool2d(maps.relu(), 3).permute(1, 2, 0).flatten()
        expected.append(model.out(model.hidden(pooled).relu()))
    torch.testing.assert_close(model(**inputs).match_scores, torch.cat(expected))


@torch.no_grad()
def test_an_unknown_word_matches_itself_and_no_other():
    model, processor = tiny()
    ids = torch.tensor([processor.tokenizer.word_ids(own) for own in (["who", "blorp"], ["blorp", "snark"])])
    matrices = model.matching_matrices(ids)
    assert matrices["indicator"].tolist() == [[0, 0], [1, 0]] and not matrices["cosine"].any()


@torch.no_grad()
def test_a_match_scores_the_weighted_matcher_plus_the_scaled_cosine():
    model, processor = tiny()
    plain = tiny(relation_network=False)[0]
    plain.load_state_dict(model.state_dict(), strict=False)
    inputs = processor(ASKED)
    output, (questions, columns) = model(**inputs), inputs["matches"][:, :2].T
    relations = model.encode_relations(inputs["relation_input_ids"])[inputs["candidates"][questions, columns]]
    cosines = torch.cosine_similarity(output.wordings[questions], relations)
    torch.testing.assert_close(output.match_scores, 0.5 * plain(**inputs).match_scores + 16 * cosines)


def test_a_relation_without_examples_can_win(trained):
    model, processor = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained)
    del processor.pool[BIRTHPLACE]
    assert best(model, processor, {"question": "where was <e> born"}) == BIRTHPLACE
    assert best(model, processor, {"question": "what genre is <e>"}) == GENRE
    processor = type(processor)(processor.tokenizer, processor.relations)
    assert best(model, processor, {"question": "who directed <e>"}) == DIRECTOR


def test_in_training_a_question_is_not_its_own_example():
    model, processor = tiny(LABELLED[:1], relation_network=False)
    batch = processor(LABELLED[:1])
    assert model.train()(**batch).match_scores <= IMPOSSIBLE < model.eval()(**batch).match_scores


@pytest.mark.parametrize("matcher", MATCHERS)
def test_each_matcher_learns_from_the_pool_alone(matcher):
    model, processor = tiny(matcher=matcher, relation_network=False, neighbours=1)
    rows = [*{row["question"]: row | {"relation_candidates": None} for row in LABELLED}.values()]
    losses = fit(model, processor, rows, 30)
    assert losses[-1] < losses[0] / 2 and all(weight.grad.any() for weight in model.matcher.parameters())
    assert [best(model, processor, row) for row in rows] == [row["relation"] for row in rows]


@pytest.mark.parametrize("matcher", MATCHERS)
@pytest.mark.parametrize("shortlist", [None, 3])
@torch.no_grad()
def test_scores_depend_neither_on_the_batch_nor_on_the_order_of_candidates(matcher, shortlist):
    model, processor = tiny(matcher=matcher)
    processor.shortlist = shortlist
    for row, together in zip(ASKED, model(**processor(ASKED)).logits, strict=True):
        alone = model(**processor(row | {"relation_candidates": processor.candidates(row)[::-1]})).logits[0]
        torch.testing.assert_close(alone[1:].flip(0), together[1 : len(alone)], atol=1e-4, rtol=0)
        assert (together[len(alone) :] == IMPOSSIBLE).all()


def test_the_shortlist_keeps_the_nearest_examples_and_the_exhaustive_answer(trained):
    model, processor = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained)
    processor.add_examples(
        {"question": f"{opening} {phrase.format('<e>')} {ending}", "relation": relation}
        for relation, phrases in PHRASES.items()
        for phrase in phrases
        for opening in ("", "so", "tell me", "and")
        for ending in ("", "again", "exactly")
    )
    rows = [{"question": f"tell me {phrase.format('<e>')} again"} for phrases in PHRASES.values() for phrase in phrases]
    answers = {}
    for processor.shortlist in (None, 8):
        answers[processor.shortlist] = [best(model, processor, row) for row in rows]
        for row in rows:
            inputs = processor(row)
            assert len(inputs["matches"]) == (processor.shortlist or 84)
            assert (inputs["input_ids"][1:] == inputs["input_ids"][0]).all(1).any()
    assert answers[8] == answers[None] == [relation for relation, phrases in PHRASES.items() for _ in phrases]


def test_the_pool_is_saved_and_the_glove_file_is_not_needed_again(tmp_path):
    (glove := tmp_path / "glove.txt").write_text("who 1 2 3\nrare 4 5 6\n")
    model, processor = mlta.new_matchpyramid(LABELLED, str(glove))
    processor.add_examples([{"question": "who helmed 夜の海", "mention": "夜の海", "relation": "new"}])
    model.save_pretrained(tmp_path / "m")
    processor.save_pretrained(tmp_path / "m")
    glove.unlink()
    again, reloaded = AutoModel.from_pretrained(tmp_path / "m"), AutoProcessor.from_pretrained(tmp_path / "m")
    assert reloaded.pool == processor.pool and reloaded.pool["new"] == {"who helmed <e>": 1}
    assert torch.equal(again(**reloaded(ASKED)).logits, model.eval()(**processor(ASKED)).logits)
    assert again.words.weight[AutoTokenizer.from_pretrained(tmp_path / "m")("Rare")["input_ids"]].tolist() == [
        [4, 5, 6]
    ]


def test_one_call_ranks_all_relations_or_the_candidates(trained):
    classify = mlta.RelationClassifier(trained)
    ranked = classify("Who directed Blue Fern?", "blue fern")
    assert ranked[0]["relation"] == DIRECTOR and {own["relation"] for own in ranked} == set(PHRASES)
    shares = [own["confidence"] for own in ranked]
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(1, abs=1e-3)
    assert [own["relation"] for own in classify("what genre is Up", "Up", [LANGUAGE, GENRE])] == [GENRE, LANGUAGE]
    for arguments in (("who directed Up", "Down"), ("", "Up"), ("who directed Up", "Up", [])):
        with pytest.raises(mlta.InputError):
            classify(*arguments)


def test_added_examples_count_without_retraining(tmp_path):
    model, processor = tiny(relation_network=False, neighbours=1, channels=["indicator"])
    fit(model, processor, [row | {"relation_candidates": None} for row in LABELLED], 40)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    classify = mlta.RelationClassifier(tmp_path)
    assert classify("how loud does Up get", "Up")[0]["relation"] != "volume"
    classify.add_examples([{"question": "how loud does Jaws get?", "mention": "Jaws", "relation": "volume"}])
    classify.save_pretrained(tmp_path / "more")
    for own in (classify, mlta.RelationClassifier(tmp_path / "more")):
        assert own("how loud does Up get", "Up")[0]["relation"] == "volume"
        assert own("who directed Up", "Up")[0]["relation"] == DIRECTOR


@pytest.mark.parametrize(
    "settings", [{"matcher": "dssm"}, {"channels": []}, {"kernel_size": 2}, {"neighbours": 0}], ids=str
)
def test_a_bad_config_value_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        mlta.MatchPyramidConfig(**settings)


@pytest.fixture
def benchmark(tmp_path):
    """The layout of the SimpleQuestions relation benchmark."""
    (folder := tmp_path / "relations").mkdir()
    (folder / "relation.2M.list").write_text("\n".join(PHRASES) + "\n")
    numbers = {relation: str(number) for number, relation in enumerate(PHRASES, 1)}
    for split, rows in (("train", LABELLED), ("valid", LABELLED[:10])):
        lines = [
            f"{numbers[row['relation']]}\t{' '.join(map(numbers.get, row['relation_candidates']))}\t{row['question']}\n"
            for row in rows
        ]
        (folder / f"{split}.replace_ne.withpool").write_text("".join(lines).replace("<e>", "#head_entity#"))
    return folder


def test_the_relation_benchmark_loads(benchmark):
    sets = mlta.load_relation_detection(benchmark)
    assert list(sets) == ["train", "valid"] and sets["train"].to_list() == LABELLED
    (benchmark / "valid.replace_ne.withpool").write_text("1\tnoNegativeAnswer\ta\n2\t\tb\n")
    assert list(mlta.load_relation_detection(benchmark)["valid"]["relation_candidates"]) == [[DIRECTOR], None]
    (benchmark / "valid.replace_ne.withpool").write_text("1\t2\ta\n1\t9\tb\n")
    with pytest.raises(mlta.InputError, match=r"line 2: the list of relations has no line '9'"):
        mlta.load_relation_detection(benchmark)


def test_webqsp_has_several_right_relations_and_any_counts(run, trained, tmp_path):
    (tmp_path / "relations.txt").write_text("\n".join(PHRASES))
    lines = "2 1\t3\t$ARG1 who directed <e> $ARG2\n3\t1 2\t$ARG1 what genre is <e> $ARG2\n"
    (tmp_path / "WebQSP.RE.test.with_boundary.withpool.dlnlp.txt").write_text(lines)
    first = mlta.load_relation_detection(tmp_path)["test"][0]
    assert (first["question"], first["relations"]) == ("who directed <e>", [GENRE, DIRECTOR])
    scores = json.loads(run("evaluate", "--model", trained, "--data", tmp_path, "--json")[1])
    assert scores == {"relation": {"accuracy": 0.5, "correct": 1, "total": 2}}


def test_the_same_form_is_derived_from_questions_and_a_kb():
    kb = [("Red Lake", "maker", "Al"), ("Red Lake", "year", "1990"), ("Al", "maker", "Eve")]
    forwards, partly, backwards = mlta.derive_relation_detection(
        [
            {"question": "Who made red lake?", "subject_id": "Red Lake", "relation": "maker"},
            {"question": "when is Lake from", "subject": "Red Lake", "relation": "year"},
            {"question": "what did Al make", "subject": "Al", "relation": "maker", "inverse": True},
        ],
        kb,
    )
    assert (forwards["question"], forwards["relation_candidates"]) == ("Who made <e>?", ["maker", "year"])
    assert (partly["question"], partly["relations"]) == ("when is <e> from", ["year"])
    assert backwards["relation_candidates"] == ["maker"] != backwards["relations"]


def test_the_papers_recipe_searches_exhaustively_and_both_families_stand_in_one_table(run, benchmark, trained):
    folder = benchmark.with_name("paper")
    flags = ["--glove", "none", "--set", "embedding_size=8", "--max_steps", 1, "--output-dir", folder]
    assert run("train", "matchpyramid-paper", "--data", benchmark, *flags)[0] == 0
    config = mlta.MatchPyramidConfig.from_pretrained(folder)
    assert (config.lstm_size, config.mlp_size, AutoProcessor.from_pretrained(folder).shortlist) == (64, 256, None)

    def confidences(*flags):
        path = benchmark.with_name("p.jsonl")
        out = run("evaluate", *flags, "--data", benchmark, "--split", "valid", "--json", "--predictions", path)[1]
        assert json.loads(out)["relation"]["total"] == 10
        return [json.loads(line)["confidence"] for line in path.read_text().splitlines()]

    instance, character = confidences("--model", folder), confidences("--model", "simplequestions")
    assert confidences("--model", folder, "--model", "simplequestions") not in (instance, character)
    searches = [
        load_scorer(str(own), search=search) for own, search in ((folder, "shortlist"), (trained, "exhaustive"))
    ]
    assert [scorer.processor.shortlist for scorer in searches] == [24, None]

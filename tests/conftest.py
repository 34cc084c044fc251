import json
import random

import pytest
import torch

import mlta
from mlta.cli import main
from mlta.modeling_mlta import matchers, pooling, recurrence
from mlta.training.labelling import label

PHRASES = {
    "/film/film/directed_by": ["who directed {}", "who is the director of {}"],
    "/film/film/genre": ["what genre is {}", "what kind of film is {}"],
    "/film/film/language": ["what language is {} in", "what do they speak in {}"],
    "/people/person/place_of_birth": ["where was {} born"],
}
NAMES = ["red lake", "night owl", "zürich blues", "iron gate", "paper moth", "low tide", "夜の海", "glass hill"]


def make_rows(count, seed=0):
    """Invented candidate sets."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        relation, name = rng.choice(list(PHRASES)), rng.choice(NAMES)
        question = rng.choice(PHRASES[relation]).format(name)
        others = rng.sample([word for word in question.split() if word not in name], rng.randint(0, 2))
        pool = {relation, *rng.sample(list(PHRASES), rng.randint(1, 4))}
        rows.append(
            {
                "question": question,
                "subject_id": f"/m/{NAMES.index(name)}",
                "subject": name,
                "relation": relation,
                "subject_candidates": rng.sample([name, *others], 1 + len(others)),
                "relation_candidates": rng.sample(sorted(pool), len(pool)),
            }
        )
    return rows


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tiny_model(rows, **settings):
    torch.manual_seed(0)
    config = {"hidden_size": 16, "linking_attention_size": 12, "relation_attention_size": 10} | settings
    levels = config.get("relation_levels", ["relation", "word", "character"])
    processor = mlta.MltaProcessor.from_data([row["question"] for row in rows], list(PHRASES), levels)
    return mlta.MltaForKnowledgeBaseQA(mlta.MltaConfig(**config, **processor.vocabulary_sizes())).eval(), processor


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLTA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def general(private_cache):
    try:
        return mlta.checkpoint("general")
    except mlta.InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("the base model is neither cached nor reachable")


def use_gpu_forms(monkeypatch):
    """The operations that a GPU is given also run on a CPU."""
    for module in (matchers, pooling, recurrence):
        monkeypatch.setattr(module, "in_small_steps", lambda tensor: False)
    for module in (matchers, pooling):
        monkeypatch.setattr(module, "GPU_CELLS", 500)


@pytest.fixture(params=["CPU", "GPU"])
def form(request, monkeypatch):
    if request.param == "GPU":
        use_gpu_forms(monkeypatch)


@pytest.fixture
def rows():
    return [label(row) for row in make_rows(12)]


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    for seed, (split, count) in enumerate({"train": 160, "valid": 24, "test": 30}.items()):
        write_lines(folder / f"{split}.jsonl", make_rows(count, seed))
    return folder


@pytest.fixture
def run(capsys):
    """Runs the command line, and returns its exit status, output and notes."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run

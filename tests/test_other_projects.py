import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import GeneratorType

import datasets
import pytest
import torch
import transformers
from hub_server import OWNER, stand_in
from safetensors.torch import load_file, save_file
from tiny_runs import KINDS, tiny_commands
from transformers import AutoConfig, AutoModel, AutoProcessor, AutoTokenizer
from transformers.pipelines.pt_utils import KeyDataset

import mlta
from mlta.cli import main
from mlta.shipped import load

TASK = "knowledge-base-qa"
ROWS = [
    {
        "question": question,
        "mention": name,
        "subject_candidates": [name, "what"],
        "relation_candidates": ["/film/film/genre", "/film/film/directed_by", "never seen"],
    }
    for question, name in [("What genre is Zürich Blues?", "Zürich Blues"), ("who directed 夜の海", "夜の海")]
]
FACTS = [("Red Lake", "genre", "Drama"), ("Red Lake", "directed_by", "Ann Reed"), ("Low Tide", "genre", "Comedy")]
QUESTIONS = ["who directed Red Lake?", "what genre is low tide", "who wrote Ulysses", "what kind of film is red lake"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    for kind, command in tiny_commands(root).items():
        assert main([*command, "--max_steps", "2", "--save_strategy", "no", "--output-dir", str(root / kind)]) == 0
    return {kind: root / kind for kind in KINDS}


@pytest.fixture(params=KINDS)
def folder(request, folders):
    return folders[request.param]


@pytest.fixture
def qa(folder):
    return transformers.pipeline(TASK, model=str(folder), knowledge_base=FACTS, min_confidence=0)


def logits(model, processor):
    with torch.no_grad():
        return model(**processor(ROWS)).logits


def alike(results):
    """The results, with room for the rounding that depends on the batch."""
    return [(own["status"], own["answers"], pytest.approx(own["confidence"], abs=2e-3)) for own in results]


def test_the_auto_classes_load_a_folder_and_saving_it_changes_nothing(folder, tmp_path):
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    loaded = [model, processor, AutoConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)]
    assert list(map(type, loaded)) == list(map(type, [*load(folder), model.config, processor.tokenizer]))
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    assert torch.equal(logits(*load(tmp_path)), logits(model, processor))
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".py", ".safetensors"}


def test_a_checkpoint_runs_on_its_own_code_without_the_package(folders, general, tmp_path):
    sources = {kind: str(folder) for kind, folder in folders.items()}
    for name in ("simplequestions", "general"):
        sources[name] = str(tmp_path / f"saved-{name}")
        for auto in (AutoModel, AutoProcessor):
            auto.from_pretrained(mlta.checkpoint(name)).save_pretrained(sources[name])
    with stand_in(tmp_path / "home"):
        for kind, folder in folders.items():
            mlta.push_to_hub(*load(folder), kind)
            sources[f"{kind}-on-hub"] = f"{OWNER}/{kind}"
        (tmp_path / "request.json").write_text(json.dumps([sources, ROWS]))
        subprocess.run([sys.executable, Path(__file__).with_name("without_package.py")], cwd=tmp_path, check=True)

    found = load_file(tmp_path / "found.safetensors")
    for name in sources:
        model, processor = load(folders.get(name.removesuffix("-on-hub"), name))
        expected = logits(model, processor)
        torch.testing.assert_close(found[f"{name}/logits"], expected)
        assert found[f"{name}/ids"].tolist() == processor.tokenizer(ROWS[0]["question"])["input_ids"]
        assert torch.equal(logits(*load(tmp_path / name)), expected), "saved again by the other process"


def test_with_the_package_a_checkpoints_code_is_not_run(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    for path in copy.glob("*.py"):
        path.write_text("raise AssertionError('the copy of the code ran')")
    for options in ({}, {"trust_remote_code": True}):
        qa = transformers.pipeline(TASK, model=str(copy), knowledge_base=FACTS, **options)
        assert qa(QUESTIONS) == mlta.pipeline(FACTS, folder)(QUESTIONS)


@pytest.mark.parametrize(
    "part", ["config.json", "model.safetensors", "processor_config.json", "tokenizer.json", "tokenizer_config.json"]
)
def test_a_missing_file_is_an_error_that_names_it(folder, tmp_path, part):
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns(part))
    with pytest.raises(mlta.InputError, match=part):
        mlta.pipeline(FACTS, copy)
    with pytest.raises((OSError, ValueError), match=part):
        transformers.pipeline(TASK, model=str(copy), knowledge_base=FACTS)


def test_missing_weights_and_pickled_ones_are_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    weights = load_file(copy / "model.safetensors")
    save_file({name: own for name, own in weights.items() if name != max(weights)}, copy / "model.safetensors")
    with pytest.raises(OSError, match=f"lacks weights.*{max(weights)}"):
        AutoModel.from_pretrained(copy)
    (copy / "model.safetensors").unlink()
    torch.save(weights, copy / "pytorch_model.bin")
    with pytest.raises(OSError, match=r"model\.safetensors"):
        AutoModel.from_pretrained(copy)


def test_parts_of_different_checkpoints_are_refused(folders):
    processor = AutoProcessor.from_pretrained(mlta.checkpoint("simplequestions"))
    for folder in folders.values():
        with pytest.raises(ValueError, match="does not fit the model"):
            transformers.pipeline(TASK, model=AutoModel.from_pretrained(folder), processor=processor)


def test_a_pipeline_takes_lists_generators_and_datasets(qa):
    expected = alike(map(qa, QUESTIONS))
    assert [status for status, _, _ in expected] == ["answered", "answered", "unknown_entity", "answered"]
    table = datasets.Dataset.from_dict({"question": QUESTIONS})
    for given in (QUESTIONS, table, table["question"], table.to_iterable_dataset(), KeyDataset(table, "question")):
        assert [(own["status"], own["answers"], own["confidence"]) for own in qa(given, batch_size=3)] == expected

    remaining = iter(QUESTIONS)
    results = qa((question for question in remaining), batch_size=3)
    assert isinstance(results, GeneratorType) and next(results)["question"] == QUESTIONS[0]
    assert list(remaining) == QUESTIONS[3:]


def test_a_pipeline_survives_saving_pickling_and_worker_processes(qa, tmp_path):
    expected = qa(QUESTIONS)
    qa.save_pretrained(tmp_path / "saved")
    saved = transformers.pipeline(TASK, model=str(tmp_path / "saved"), knowledge_base=FACTS, min_confidence=0)
    assert saved(QUESTIONS) == expected
    unpickled = pickle.loads(pickle.dumps(qa))
    assert unpickled(QUESTIONS) == expected and unpickled.knowledge_base.folder == qa.knowledge_base.folder

    def answer(questions):
        return {"answers": ["; ".join(own["answers"]) for own in qa(questions)], "process": [os.getpid()] * 2}

    table = datasets.Dataset.from_dict({"question": QUESTIONS})
    table = table.map(answer, input_columns="question", batched=True, num_proc=2)
    assert list(table["answers"]) == ["; ".join(own["answers"]) for own in expected]
    assert os.getpid() not in table["process"] and qa(QUESTIONS) == expected


IMPORTING = """
import os, sys

events = []
watched = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.putenv", "os.unsetenv", "subprocess.Popen")
sys.addaudithook(lambda event, arguments: events.append((event, arguments)) if event in watched else None)
import mlta

assert not events and not {"torch", "transformers"} & sys.modules.keys(), events
import transformers

assert transformers.AutoConfig.for_model("matchpyramid").neighbours and transformers.AutoConfig.for_model("mlta")
assert "knowledge-base-qa" in transformers.pipelines.get_supported_tasks()
import mlta.training.train, mlta.training.evaluation, mlta.commands

assert "evaluate" not in sys.modules
assert not [own for own in events if own[0].startswith("socket")], events
"""


def test_importing_is_light_and_quiet_and_still_registers(tmp_path):
    subprocess.run([sys.executable, "-c", IMPORTING], cwd=tmp_path, check=True)

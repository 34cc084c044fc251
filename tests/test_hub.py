import hashlib
import io
import json
import shlex
import zipfile

import pytest
import transformers
from hub_server import OWNER, TOKEN, Repository, stand_in
from huggingface_hub import ModelCard
from tiny_runs import KINDS, tiny_commands

import mlta
from mlta.shipped import load
from mlta.training import glove

NAME = f"{OWNER}/model"
FILES = {"README.md", "config.json", "model.safetensors", "processor_config.json"}
FILES |= {"tokenizer.json", "tokenizer_config.json"}
QUESTIONS = ["who directed Alien?", "what genre is Aliens?"]


@pytest.fixture
def hub(tmp_path):
    with stand_in(tmp_path / "home") as hub:
        yield hub


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    return tiny_commands(tmp_path_factory.mktemp("inputs"))


def card(hub, name=NAME):
    return ModelCard(hub.repositories[name].files["README.md"].decode())


@pytest.mark.parametrize("kind", KINDS)
def test_training_pushes_a_private_checkpoint_that_loads_by_its_id(hub, run, commands, tmp_path, kind):
    out = tmp_path / "model"
    out.mkdir()
    (out / "notes.py").write_text("private = True")
    assert run(*commands[kind], "--output-dir", out, "--push-to-hub", "--hub-token", TOKEN)[0] == 0

    repository = hub.repositories[NAME]
    assert repository.private and "notes.py" not in repository.files
    assert {name for name in repository.files if not name.endswith(".py")} == FILES
    assert not any(str(tmp_path.parent).encode() in content for content in repository.files.values())
    assert not any(TOKEN.encode() in path.read_bytes() for path in out.rglob("*.*"))
    by_id = transformers.pipeline("knowledge-base-qa", model=NAME)
    assert by_id(QUESTIONS) == mlta.pipeline(model=NAME)(QUESTIONS) == mlta.pipeline(model=out)(QUESTIONS)

    written, results = card(hub), json.loads((out / "train_results.json").read_text())
    assert repository.files["README.md"] == (out / "README.md").read_bytes()
    measured = {own.metric_name: own.metric_value for own in written.data.eval_results}
    assert measured["relation accuracy"] == results["eval_relation_accuracy"] or kind == "encoder"
    assert f"| relation | {measured['relation accuracy']:.1%} | 21 |" in written.text
    assert written.text.split()[:2] == ["#", "model"]
    assert f'model="{NAME}"' in written.text and "on 64 questions" in written.text
    assert written.data.license is None and written.data.base_model is None and "red lake" not in written.text


@pytest.mark.parametrize(
    ("token", "message"), [(None, "hf auth login"), ("hf_expired", "Check the name and the token")]
)
def test_a_missing_or_wrong_token_is_found_before_training(hub, run, commands, tmp_path, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token or "")
    status, _, notes = run(*commands["character"], "--output-dir", tmp_path / "out", "--push-to-hub")
    assert status == 2 and message in notes
    assert not hub.repositories and not list(tmp_path.glob("out/checkpoint-*"))


def test_an_existing_repository_is_checked_before_training(hub, run, commands, tmp_path):
    hub.repositories[NAME] = Repository(private=False)
    command = [*commands["character"], "--output-dir", tmp_path / "model", "--push-to-hub"]
    assert "exists and is public" in run(*command, "--hub-private-repo", "true")[2]
    hub.read_only = True
    assert "may only read" in run(*command)[2]
    assert not hub.repositories[NAME].files and not list(tmp_path.glob("model/checkpoint-*"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stock_trainer_pushes_its_whole_folder_unlike_this_package(hub, run, commands, data, tmp_path, kind):
    run(*commands[kind], "--max_steps", 1, "--output-dir", tmp_path / "start")
    model, processor = load(tmp_path / "start")
    options = {"max_steps": 1, "learning_rate": 0.1, "remove_unused_columns": False, "use_cpu": True}
    arguments = transformers.TrainingArguments(str(tmp_path / "stock"), **options)
    rows, collator = mlta.load_candidate_sets(data)["valid"], mlta.MltaDataCollator(processor)
    trainer = transformers.Trainer(model, arguments, collator, rows, processing_class=processor)
    trainer.train()
    trainer.push_to_hub()
    mlta.push_to_hub(model, processor, NAME)

    stock, own = hub.repositories[f"{OWNER}/stock"], hub.repositories[NAME]
    assert (stock.private, own.private) == (False, True)
    assert stock.files.keys() == own.files.keys() | {"training_args.bin"}
    results = [mlta.pipeline(model=source)(QUESTIONS) for source in (f"{OWNER}/stock", NAME, tmp_path / "start")]
    assert results[0] == results[1] != results[2]
    assert "No results are recorded" in card(hub).text


def test_a_copy_of_a_shipped_checkpoint_keeps_its_credits(hub, tmp_path):
    mlta.pipeline(model="simplequestions").save_pretrained(tmp_path / "copy")
    mlta.pipeline(model=tmp_path / "copy").push_to_hub(NAME)
    assert "Bordes" in card(hub).text


def test_a_failed_upload_loses_nothing_and_its_advice_works(hub, run, commands, tmp_path):
    hub.refuses_commits = True
    flags = ["--push-to-hub", "--hub-model-id", "team/open", "--hub-private-repo", "false"]
    status, _, notes = run(*commands["instance"], "--output-dir", tmp_path / "it's here", *flags)
    assert status == 2 and "Storage limit reached" in notes and hub.repositories["team/open"] == Repository(False)

    hub.refuses_commits = False
    exec(shlex.split(notes.splitlines()[-1])[-1], {})
    assert card(hub, "team/open").data.eval_results

    classifier = mlta.RelationClassifier("team/open")
    classifier.add_examples([{"question": "who scored it", "mention": "it", "relation": "music_by"}])
    classifier.push_to_hub("taught")
    assert hub.repositories[f"{OWNER}/taught"].private and not card(hub, f"{OWNER}/taught").data.eval_results
    assert mlta.RelationClassifier(f"{OWNER}/taught")("who scored Up", "Up") == classifier("who scored Up", "Up")


def test_a_card_credits_the_data_of_the_shipped_checkpoint_it_started_from(hub, run, commands, tmp_path):
    data = commands["character"][commands["character"].index("--data") + 1]
    flags = ["--model", "simplequestions", "--data", data, "--max_steps", 1, "--bf16", "false"]
    assert run("train", "finetune", *flags, "--output-dir", tmp_path / "out", "--pack", tmp_path / "packed")[0] == 0
    assert "Bordes" in (tmp_path / "out" / "README.md").read_text()
    assert {path.name for path in (tmp_path / "packed").iterdir()} == FILES - {"README.md"}
    assert not any("auto_map" in path.read_text() for path in (tmp_path / "packed").glob("*.json"))
    load(tmp_path / "packed")


def test_the_stock_methods_are_private_unless_told_otherwise(hub, run, commands, tmp_path):
    run(*commands["instance"], "--output-dir", tmp_path / "out")
    model, processor = load(tmp_path / "out")
    for name, part in {"model": model, "processor": processor, "tokenizer": processor.tokenizer}.items():
        part.push_to_hub(name)
        part.save_pretrained(str(tmp_path / f"{name}-saved"), push_to_hub=True)
        part.push_to_hub(f"{name}-public", private=False)
    assert [own.private for own in hub.repositories.values()] == [True, True, False] * 3

    with pytest.raises(mlta.InputError, match=r"processor_config\.json"):
        load(NAME)
    processor.push_to_hub(NAME)
    assert mlta.pipeline(model=NAME)(QUESTIONS) == mlta.pipeline(model=tmp_path / "out")(QUESTIONS)


def test_glove_comes_from_the_hub_and_its_checksum_is_checked(hub, monkeypatch):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for width in (50, 100):
            archive.writestr(f"glove.6B.{width}d.txt", f"film{' 0.5' * width}\n")
    hub.repositories["stanfordnlp/glove"] = Repository(files={"glove.6B.zip": content.getvalue()})
    with pytest.raises(mlta.InputError, match="wrong checksum"):
        glove.read_glove("glove.6B.50d", {"film"}, 0)
    monkeypatch.setitem(glove.SHA256, "glove.6B.zip", hashlib.sha256(content.getvalue()).hexdigest())
    assert glove.read_glove("glove.6B.50d", {"film"}, 0)["film"].tolist() == [0.5] * 50

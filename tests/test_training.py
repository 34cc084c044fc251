import json
import random
import shutil

import numpy as np
import pytest
import torch
from conftest import NAMES, PHRASES, make_rows, tiny_model, write_lines
from safetensors.torch import load_file
from transformers import BertConfig, BertModel, BertTokenizer, EvalPrediction, Trainer, TrainingArguments

import mlta
from mlta.knowledge import everyday
from mlta.knowledge.readings import Proposer
from mlta.locations import EXAMPLE_KB
from mlta.shipped import load
from mlta.training import schema_files
from mlta.training.synthetic import World

SMALL = ["--set", "hidden_size=24", "--set", "linking_attention_size=8", "--set", "relation_attention_size=8"]
QUICK = [*SMALL, "--per_device_train_batch_size", 16, "--bf16", "false"]


def test_training_learns_and_evaluation_counts_every_question(run, data, tmp_path):
    model, packed = tmp_path / "model", tmp_path / "packed"
    flags = ["--learning-rate", 0.02, "--num_train_epochs", 8, "--pack", packed]
    assert run("train", "mlta", "--data", data, "--output-dir", model, *QUICK, *flags)[:2] == (0, "")
    assert json.loads((model / "train_results.json").read_text())["eval_joint_accuracy"] > 0.9

    rows = make_rows(10, 5)
    rows[0] |= {"subject_candidates": []}
    rows[1] |= {"relation_candidates": None}
    rows[2] |= {"subject": None}
    write_lines(data / "test.jsonl", rows)
    _, out, _ = run("evaluate", "--model", packed, "--data", data, "--json", "--predictions", tmp_path / "p.jsonl")
    counts = {name: (own["correct"], own["total"]) for name, own in json.loads(out).items()}
    assert counts == {"subject": (8, 10), "relation": (9, 9), "joint": (7, 10)}
    predictions = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert [own["question"] for own in predictions] == [row["question"] for row in rows]
    assert (predictions[0]["subject"], predictions[0]["relation"]) == (None, rows[0]["relation"])
    assert "already holds a model" in run("train", "mlta", "--data", data, "--output-dir", model)[2]


def test_an_unfinished_run_resumes_to_the_same_weights(run, data, tmp_path):
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    command = ["train", "mlta", "--data", data, *QUICK, "--num_train_epochs", 2, "--load_best_model_at_end", "false"]
    run(*command, "--output-dir", whole)
    shutil.copytree(whole / "checkpoint-10", resumed / "checkpoint-10")
    shutil.copy(whole / "command.json", resumed)
    assert "other settings" in run(*command, "--set", "dropout=0", "--output-dir", resumed)[2]
    assert (
        "already holds"
        in run(*command, "--resume_from_checkpoint", resumed / "checkpoint-10", "--output-dir", whole)[2]
    )
    assert "Resuming" in run(*command, "--output-dir", resumed)[2]
    torch.testing.assert_close(*(load_file(folder / "model.safetensors") for folder in (whole, resumed)))


def test_the_papers_recipe_runs_from_raw_questions_and_stops_early(run, tmp_path):
    for split in ("train", "valid", "test"):
        lines = [f"{row['subject_id']}\t{row['relation']}\t/m/v\t{row['question']}\n" for row in make_rows(16)]
        (tmp_path / f"annotated_fb_data_{split}.txt").write_text("".join(lines), "utf-8")
    facts = [f"/m/{index}\t{relation}\t/m/v\n" for index in range(len(NAMES)) for relation in PHRASES]
    (tmp_path / "facts.tsv").write_text("subject\trelation\tobject\n" + "".join(facts))
    (tmp_path / "names.tsv").write_text("id\tname\n" + "".join(f"/m/{i}\t{n}\n" for i, n in enumerate(NAMES)), "utf-8")
    inputs = ["--data", tmp_path, "--kb", tmp_path / "facts.tsv", "--kb", tmp_path / "names.tsv"]
    assert run("train", "mlta-paper", *inputs, *SMALL, "--learning_rate", 1e-9, "--output-dir", tmp_path / "m")[0] == 0
    assert json.loads((tmp_path / "m" / "train_results.json").read_text())["epoch"] == 4
    scores = json.loads(run("evaluate", "--model", tmp_path / "m", *inputs, "--candidates", "paper", "--json")[1])
    assert {name: own["total"] for name, own in scores.items()} == dict.fromkeys(
        ["subject", "relation", "joint", "id", "answer"], 16
    )
    assert scores["subject"]["correct"] == scores["answer"]["correct"] == 16
    assert scores["id"]["correct"] == scores["relation"]["correct"] < 16


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "linking_pooling=max"], "linking_pooling must be"),
        (["--set", "hiden_size=4"], "hiden_size"),
        (["--learning_rate", "fast"], "learning_rate"),
        (["--no-such-flag"], "no-such-flag"),
        (["--kb", "gone.tsv"], "gone.tsv does not exist"),
        (["--data", "gone"], "gone does not exist"),
        (["--resume_from_checkpoint", "gone"], "gone is not a checkpoint"),
    ],
)
def test_bad_training_input_is_one_message(run, data, tmp_path, flags, message):
    status, _, notes = run("train", "mlta", "--data", data, "--output-dir", tmp_path / "m", *flags)
    assert status == 2 and message in notes and len(notes.splitlines()) == 1


def test_a_stock_trainer_takes_the_loader_collator_and_metric(data, tmp_path):
    sets = mlta.load_candidate_sets(data)
    model, processor = tiny_model(make_rows(50))
    arguments = TrainingArguments(
        tmp_path, learning_rate=0.02, remove_unused_columns=False, use_cpu=True, save_strategy="no"
    )
    collator = mlta.MltaDataCollator(processor)
    trainer = Trainer(model, arguments, collator, sets["train"], sets["valid"], compute_metrics=mlta.compute_metrics)
    before = trainer.evaluate()
    trainer.train()
    assert trainer.evaluate()["eval_joint_accuracy"] > before["eval_joint_accuracy"] + 0.3


def test_the_metric_ignores_padding_and_counts_a_missing_subject_as_wrong():
    logits = np.array([[9, -500, -100], [0, 1, 2], [5, 1, 2]], float)
    labels = np.array([[0, 3, -100], [0, 0, 2], [3, 1, 1]])
    scores = mlta.compute_metrics(EvalPrediction(logits, labels))
    assert scores == {"subject_accuracy": 2 / 3, "relation_accuracy": 1, "joint_accuracy": 2 / 3}


def test_general_and_distil_take_any_encoder_and_their_differences_rebuild_them(run, data, tmp_path):
    torch.manual_seed(0)
    base, letters = tmp_path / "base", "abcdefghijklmnopqrstuvwxyz:"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(base)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(base)
    settings = ["--set", "schemas=2", "--set", "tables=10", "--set", "rank=2", "--pack", tmp_path / "packed"]
    settings += ["--save_strategy", "no"]
    assert run("train", "general", "--model", base, "--data", data, "--output-dir", tmp_path / "m", *settings)[0] == 0

    trained, rebuilt = load(tmp_path / "m")[0], load(tmp_path / "packed")[0]
    torch.testing.assert_close(trained.state_dict(), rebuilt.state_dict())
    name = "encoder.layer.0.output.dense.weight"
    assert not torch.equal(trained.state_dict()[f"encoder.model.{name}"], load_file(base / "model.safetensors")[name])

    def distil(name, *flags):
        command = ["train", "distil", "--model", tmp_path / "m", "--data", data, "--output-dir", tmp_path / name]
        return run(*command, "--set", "schemas=2", "--set", "tables=30", "--set", f"encoder={base}", *flags)

    imitating = ["--set", "layers=2", "--set", "state_weight=1000000", "--learning_rate", 2e-4]
    assert "more than 4 layers" in distil("deep")[2]
    assert distil("still", "--set", "layers=2", "--learning_rate", 1e-12)[0] == 0
    assert distil("student", *imitating, "--pack", tmp_path / "small")[0] == 0
    (still, processor), (student, _) = load(tmp_path / "still"), load(tmp_path / "student")
    torch.testing.assert_close(student.state_dict(), load(tmp_path / "small")[0].state_dict())
    layers = trained.encoder.model.encoder.layer
    for own, original in zip(still.encoder.model.encoder.layer, (layers[0], layers[2]), strict=True):
        torch.testing.assert_close(own.state_dict(), original.state_dict(), atol=1e-3, rtol=0)
    ids = processor.encode_relations([(name, False, "zebra") for name in ("unseen words", "quay", "vex", "jumbo fig")])
    wanted, before, after = (own.encode_relations(ids) for own in (trained, still, student))
    assert (after - wanted).norm() < (before - wanted).norm()

    (base / "tokenizer.json").write_text("{}")
    (tmp_path / "packed" / "base.json").write_text((tmp_path / "packed" / "base.json").read_text() + " ")
    with pytest.raises(mlta.InputError, match="wrong checksum"):
        load(tmp_path / "packed")


def test_every_schema_is_well_formed():
    for path in schema_files.FOLDER.glob("*.toml"):
        schema = schema_files.read_schema(path)
        for column in schema.columns.values():
            assert column.subject in schema.names and (column.object in schema.names or column.values), path
            assert all("{s}" in text for text in column.ask) and all("{o}" in text for text in column.ask_inverse), path


def test_the_everyday_words_are_those_of_the_schemas():
    assert everyday.WORDS.read_text().split() == schema_files.everyday_words()


def test_generated_tables_mix_directions_empty_cells_and_refusals():
    schema = schema_files.read_schema(schema_files.FOLDER / "family_tree.toml")
    world, rng = World(schema, "0", lambda kb: Proposer(kb, "forgiving"), "kind"), random.Random(0)
    kinds = set()
    for row in (row for _ in range(10) for row in world.table(24, rng)):
        right = [index for index in row["right_relations"] if row["reading_subjects"][index] in row["right_subjects"]]
        assert row["unanswerable"] == (not right)
        kinds |= {(row["reading_inverse"][index], row["reading_standings"][index] == 0) for index in right} or {None}
    assert kinds == {None, (False, False), (False, True), (True, False), (True, True)}


@pytest.mark.parametrize("name", ["README.md", "rows.py"])
def test_training_overwrites_no_file_of_the_users(run, data, tmp_path, name):
    (tmp_path / name).write_text("mine")
    status, _, notes = run("train", "mlta", "--data", data, "--output-dir", tmp_path, "--max_steps", 1)
    assert (status, (tmp_path / name).read_text()) == (2, "mine") and "would overwrite" in notes


def test_a_report_passes_over_unusable_training_rows_and_predictions_shadow_no_split(run, tmp_path):
    rows = "question,subject,relation\nwho directed Alien?,Alien,Directed by\n"
    (tmp_path / "test.csv").write_text(rows)
    (tmp_path / "train.csv").write_text(rows + "who directed Jaws?,,\n")
    command = "evaluate", "--model", "simplequestions", "--data", tmp_path, "--kb", EXAMPLE_KB
    assert run(*command, "--report", tmp_path / "errors.html")[0] == 0 and (tmp_path / "errors.html").exists()
    assert run(*command, "--predictions", tmp_path / "test.jsonl")[0] == 2 and not (tmp_path / "test.jsonl").exists()

"""Training on a user's own questions: by the command, a stock Trainer and an Accelerate loop."""

import copy
import json
import re

import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from conftest import make_rows, tiny_model
from tiny_runs import settings, tiny_commands
from torch.utils.data import DataLoader
from transformers import Trainer, TrainingArguments
from user_files import STAFF, questions, write_table

import mlta
from mlta.shipped import load
from mlta.training.recipes import RECIPES, for_few_questions
from mlta.training.splits import hold_out

CHARACTER = settings(hidden_size=16, linking_attention_size=8, relation_attention_size=8)
INSTANCE = {"embedding_size": 16, "lstm_size": 8, "kernels": 4, "mlp_size": 8}
UNEVALUATED = ["--eval_strategy", "no", "--save_strategy", "no", "--bf16", "false"]


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("kb") / "staff.csv", STAFF)


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    """An untrained model of each kind that knows nothing of the staff list."""
    folder = tmp_path_factory.mktemp("starts")
    torch.manual_seed(0)
    tiny_commands(folder)
    for name, parts in {"character": tiny_model(make_rows(20)), "instance": instance(make_rows(20))}.items():
        for part in parts:
            part.save_pretrained(folder / name)
    return folder


@pytest.fixture(autouse=True)
def fresh_accelerator():
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def train(run, kb, tmp_path):
    """Trains into `tmp_path / "m"` on rows that it writes to a file, and returns the output and the notes."""

    def train(recipe, rows, *flags, suffix="csv", kb=kb, status=0):
        data = write_table(tmp_path / f"questions.{suffix}", rows)
        result = run("train", recipe, "--kb", kb, "--data", data, "--output-dir", tmp_path / "m", *UNEVALUATED, *flags)
        assert result[0] == status, result[2]
        return result[1:]

    return train


def instance(rows):
    return mlta.new_matchpyramid(rows, None, **INSTANCE)


def share_right(model, kb):
    """Of questions about people whom no training question names."""
    rows = questions("answer", people=STAFF[6:])
    results = mlta.pipeline(kb, model)(rows)
    return sum(own["answers"] == [row["answer"]] for row, own in zip(rows, results, strict=True)) / len(rows)


@pytest.mark.parametrize(
    ("start", "labels", "suffix", "flags"),
    [
        ("simplequestions", ["answer"], "xlsx", ["--num_train_epochs", 5]),
        ("instance", ["subject", "relation"], "jsonl", ["--learning_rate", 0.02]),
        ("base", ["answer"], "csv", ["--learning_rate", 0.02, "--num_train_epochs", 15]),
    ],
)
def test_finetuning_learns_the_users_wordings_and_prints_before_and_after(
    train, kb, starts, tmp_path, start, labels, suffix, flags
):
    model = start if start == "simplequestions" else starts / start
    out, _ = train("finetune", questions(*labels), "--model", model, *flags, suffix=suffix)
    before, after = map(float, re.search(r"relation +([\d.]+)% +([\d.]+)%  of 5 questions", out).groups())
    assert before < after == 100 and share_right(tmp_path / "m", kb) > 0.85


def test_the_default_model_learns_a_meaningless_heading_and_keeps_both_directions(general, train, kb, tmp_path):
    rows = [row for row in questions("subject", "relation", people=STAFF[:4]) if row["relation"] == "X7"]
    train("finetune", rows, "--num_train_epochs", 6, "--learning_rate", 1e-3)
    asked = ["where does Hana Ito keep a coat?", "who reports to Bo Lund?", "who does Bo Lund report to?"]
    assert mlta.pipeline(kb)(asked[0])["answers"] != ["K97"]
    answers = [result["answers"] for result in mlta.pipeline(kb, tmp_path / "m")(asked)]
    assert answers == [["K97"], ["Cyrus Vale", "Dina Okoro"], ["Ann Reed"]]


@pytest.mark.parametrize("recipe", ["mlta-paper", "matchpyramid", "matchpyramid-paper", "general"])
def test_the_other_recipes_take_the_same_files(train, starts, tmp_path, recipe):
    flags = {"mlta-paper": CHARACTER, "general": ["--model", starts / "base", *settings(schemas=2, rank=2)]}
    train(recipe, questions("answer"), "--max_steps", 1, *flags.get(recipe, ["--glove", "none", *settings(**INSTANCE)]))
    assert json.loads((tmp_path / "m" / "train_results.json").read_text())["train_loss"] > 0
    assert load(tmp_path / "m")[0].config.model_type == ("matchpyramid" if "pyramid" in recipe else "mlta")


def test_a_language_without_spaces_is_learnt_from_scratch(run, train, tmp_path):
    names = ["王小明", "李华", "张伟", "刘芳", "陈静", "杨光", "赵磊", "黄敏"]
    table = [
        {"姓名": name, "城市": "京沪津渝"[n % 4] + "市", "电话": f"139{n}", "年龄": f"3{n}"}
        for n, name in enumerate(names)
    ]
    wordings = {
        "城市": ["{}住在哪里？", "{}的家在什么地方"],
        "电话": ["怎么联系{}？", "{}的号码是什么"],
        "年龄": ["请问{}几岁了？"],
    }
    rows = [
        {"question": wording.format(person["姓名"]), "answer": person[column]}
        for person in table[:7]
        for column in wordings
        for wording in wordings[column]
    ]
    kb = write_table(tmp_path / "员工.csv", table)
    train("mlta", rows, *CHARACTER, kb=kb)
    asked = ["黄敏住在哪里？", "怎么联系黄敏", "请问黄敏几岁了？"]
    out = run("ask", "--kb", kb, "--model", tmp_path / "m", "--json", *asked)[1]
    assert [json.loads(line)["answers"] for line in out.splitlines()] == [["渝市"], ["1397"], ["37"]]


def test_only_few_questions_get_a_longer_schedule():
    for recipe in (RECIPES["mlta"], RECIPES["matchpyramid"]):
        assert for_few_questions(recipe, None) is for_few_questions(recipe, 75_000) is recipe
        arguments = for_few_questions(recipe, 200).arguments
        assert 200 / arguments["per_device_train_batch_size"] * arguments["num_train_epochs"] >= 300


def test_rows_that_cannot_be_used_are_counted_shown_and_listed(train, starts, tmp_path):
    bad = {
        "names nothing": {"question": "where does Zed work?", "answer": "Oslo"},
        "no fact about what it names has the answer 'Rome'": {"question": "where is Bo Lund", "answer": "Rome"},
        "no relation 'Age'": {"question": "how old is Bo Lund", "subject": "Bo Lund", "relation": "Age"},
        "does not name 'Ann Reed'": {"question": "where is Bo Lund", "subject": "Ann Reed", "relation": "Office"},
        "forwards only": {"question": "who reports to Bo Lund", "answer": "Cyrus Vale; Dina Okoro"},
        "neither a relation nor an answer": {"question": "where is Bo Lund"},
        "empty": {"answer": "Oslo"},
    }
    _, notes = train(
        "finetune", [*bad.values(), *questions("answer")], "--model", starts / "character", "--max_steps", 1
    )
    listed = [json.loads(line) for line in (tmp_path / "m" / "rejected.jsonl").read_text().splitlines()]
    assert "7 of 53 rows cannot be used" in notes
    for line, (problem, row) in enumerate(zip(bad, listed, strict=True), 2):
        assert problem in row["problem"] and f"questions.csv, line {line}: {row['problem']}" in notes
    assert "'Reports to' can be followed both ways in this KB, but this model follows relations forwards only" in notes


def test_two_questions_are_enough_and_fewer_get_a_message(train, starts):
    flags, rows = ["--model", starts / "character", "--max_steps", 1], questions("answer")
    assert "at least two different" in train("finetune", rows[:1] * 3, *flags, status=2)[1]
    assert "None of the 1" in train("finetune", [{"question": "who?", "answer": "x"}], *flags, status=2)[1]
    out, notes = train("finetune", rows[:2], *flags)
    assert "of 1 question" in out and "both ways" not in notes


@pytest.mark.parametrize("setting", ["neighbours=3", "shortlist=8"])
def test_a_setting_that_the_checkpoint_would_ignore_is_refused(train, starts, setting):
    notes = train("finetune", questions("answer"), "--model", starts / "instance", "--set", setting, status=2)[1]
    assert "keeps its config and processor" in notes


def test_own_questions_mix_with_candidate_sets(train, starts):
    flags = ["--model", starts / "character", "--data", starts / "data", "--max_steps", 1]
    assert "of 26 questions" in train("finetune", questions("answer"), *flags)[0]


def test_copies_of_a_question_are_held_out_together():
    rows = [{"question": form} for n in range(30) for form in (f"what is {n}", f"What is {n}?")]
    kept, held = hold_out(rows, 0)
    assert (len(kept), len(held)) == (54, 6) and len({row["question"].lower().strip("?") for row in held}) == 3


@pytest.mark.parametrize("start", ["character", "instance", "general"])
def test_new_tokens_extend_the_vocabularies_and_keep_the_old_weights(request, starts, tmp_path, start):
    model, processor = load(request.getfixturevalue(start) if start == "general" else starts / start)
    old, weights = processor.tokenizer.get_vocab(), copy.deepcopy(model.state_dict())
    row = {"question": "谁 鑫鑫 犇犇", "subject_candidates": ["谁"], "relation_candidates": ["犇 zone"]}
    grown = mlta.extend_vocabularies(model, processor, [row])
    assert min(grown.values()) > 0 and old.items() < processor.tokenizer.get_vocab().items()
    for name, weight in weights.items():
        assert torch.equal(model.state_dict()[name][tuple(map(slice, weight.shape))], weight), name
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    again, reloaded = load(tmp_path)
    assert len({reloaded.tokenizer.unk_token_id, *reloaded.tokenizer.convert_tokens_to_ids(["鑫", "犇"])}) == 3
    assert torch.equal(again(**reloaded(row)).logits, model(**processor(row)).logits)


@pytest.fixture(params=["character", "instance"])
def parts(request, starts, kb, tmp_path):
    """A model, its processor and a user's questions."""
    torch.manual_seed(0)
    rows = mlta.load_questions(write_table(tmp_path / "questions.csv", questions("answer")), kb)
    if request.param == "instance":
        return *instance(rows), rows
    model, processor = load(starts / "character")
    mlta.extend_vocabularies(model, processor, rows)
    return model, processor, rows


def test_a_stock_trainer_is_enough(parts, kb, tmp_path):
    model, processor, rows = parts
    options = {"learning_rate": 0.02, "num_train_epochs": 10, "use_cpu": True, "save_strategy": "no"}
    options |= {"per_device_train_batch_size": 16, "per_device_eval_batch_size": 64, "lr_scheduler_type": "constant"}
    arguments = TrainingArguments(tmp_path / "m", remove_unused_columns=False, **options)
    collator = mlta.MltaDataCollator(processor)
    trainer = Trainer(model, arguments, collator, rows, rows, processor, compute_metrics=mlta.compute_metrics)
    before = trainer.evaluate()["eval_joint_accuracy"]
    trainer.train()
    trainer.save_model()
    assert before < 0.8 < trainer.evaluate()["eval_joint_accuracy"] and share_right(tmp_path / "m", kb) > 0.8


def test_a_plain_accelerate_loop_is_enough(parts, kb, tmp_path):
    model, processor, rows = parts
    accelerator, optimizer = Accelerator(cpu=True), torch.optim.AdamW(model.train().parameters(), 0.02)
    loader = DataLoader(rows, 16, shuffle=True, collate_fn=mlta.MltaDataCollator(processor))
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    for batch in (batch for _ in range(10) for batch in loader):
        accelerator.backward(model(**batch).loss)
        optimizer.step()
        optimizer.zero_grad()
    for part in (accelerator.unwrap_model(model), processor):
        part.save_pretrained(tmp_path / "m")
    assert share_right(tmp_path / "m", kb) > 0.8

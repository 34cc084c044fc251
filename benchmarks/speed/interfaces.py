"""Loader, processor, model, pipeline and training of each kind of model, on one question and on many."""

import contextlib
import io

import torch

import mlta
from benchmarks.runs import mlta as command
from benchmarks.speed import workload
from benchmarks.speed.timing import median_seconds, timed
from mlta.training.relation_detection import relation_row

MANY, BATCH = 1024, 64
RECIPES = {"general": ["finetune"], "character": ["mlta"], "instance": ["matchpyramid", "--glove", "none"]}


def show(name, work, inputs):
    work(inputs[:BATCH])
    one = 1000 * median_seconds(work, ([own] for own in inputs[:50]))
    print(f"  {name}: {one:.2f} ms for one, {len(inputs) / timed(work, inputs)[0]:,.0f}/s for many", flush=True)


def in_batches(work):
    return lambda rows: [work(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]


def time_family(folder, table, data, texts):
    qa = mlta.pipeline(table, folder)
    seconds, rows = timed(lambda: list(mlta.load_questions(data, table, qa.processor)))
    print(f"  load_questions: {len(rows) / seconds:,.0f}/s")
    if isinstance(qa.processor, mlta.MatchPyramidProcessor):
        rows = list(map(relation_row, rows))
    show("processor", in_batches(qa.processor), rows)
    with torch.inference_mode():
        show("processor and model", in_batches(lambda own: qa.model(**qa.processor(own))), rows)
    show("pipeline", qa, texts)


def run(args, scratch):
    rows = workload.table(10_000, seed=4)
    asked = workload.questions(rows, 2 * MANY, seed=4)
    table = workload.write_csv(scratch / "staff.csv", rows)
    data = workload.write_training(scratch / "questions.csv", asked[:MANY])
    for name, recipe in RECIPES.items():
        flags = ["--kb", table, "--data", data, "--num_train_epochs", 1, "--disable_tqdm", "true"]
        with contextlib.redirect_stderr(io.StringIO()):
            seconds, _ = timed(command, "train", *recipe, *flags, "--output-dir", scratch / name)
        print(f"{name}\n  mlta train {recipe[0]}, one epoch over {MANY:,} questions: {seconds:.1f} s")
        time_family(scratch / name, table, data, [row["question"] for row in asked[MANY:]])
    loaders = {mlta.load_candidate_sets: args.candidate_sets, mlta.load_relation_detection: args.relation_benchmark}
    for loader, folder in loaders.items():
        if folder:
            seconds, splits = timed(loader, folder)
            print(f"{loader.__name__}: {sum(map(len, splits.values())):,} questions in {seconds:.1f} s")

"""Training and evaluating on a GPU, in questions a second. Batches that are built beforehand show what input costs."""

import contextlib
import io
import random
import time
from dataclasses import replace

import torch

from benchmarks.speed.timing import timed
from mlta.hardware import best_device
from mlta.training.data_collator import MltaDataCollator
from mlta.training.evaluation import evaluate, load_scorer
from mlta.training.jobs import CharacterJob, InstanceJob
from mlta.training.question_files import find_split, read_questions
from mlta.training.recipes import RECIPES
from mlta.training.trainer import parse_arguments, run_trainer

STEPS, WARM_STEPS, WORKERS = 60, 12, 6


def training_rate(setup, recipe, size, folder, workers=0):
    """Through Trainer, after the first steps."""
    times = []
    flags = {"max_steps": STEPS, "per_device_train_batch_size": size, "dataloader_num_workers": workers}
    flags |= {"eval_strategy": "no", "save_strategy": "no", "disable_tqdm": "true"}
    arguments = parse_arguments(recipe, str(folder), [f"--{name}={value}" for name, value in flags.items()])
    clock = setup.model.register_forward_pre_hook(lambda *_: times.append(time.perf_counter()))
    with clock, contextlib.redirect_stderr(io.StringIO()):
        run_trainer(setup, recipe, arguments, None)
    return size * (STEPS - 1 - WARM_STEPS) / (times[STEPS - 1] - times[WARM_STEPS])


def ready_rate(setup, recipe, size, folder):
    class Ready(MltaDataCollator):
        def __call__(self, items):
            return dict(rng.choice(batches)) if len(items) == size else setup.collator(items)

    rng = random.Random(0)
    batches = [setup.collator(rng.choices(setup.train, k=size)) for _ in range(6)]
    return training_rate(replace(setup, collator=Ready(setup.processor)), recipe, size, folder)


def run(args, scratch):
    if not torch.cuda.is_available():
        print("There is no GPU.")
        return
    print(torch.cuda.get_device_name(best_device()))
    for name, job, data in (
        ("mlta", CharacterJob, args.candidate_sets),
        ("matchpyramid", InstanceJob, args.relation_benchmark),
    ):
        recipe, rows = RECIPES[name], read_questions(find_split(data, "train"))
        setup = job(recipe).prepare([rows], rows[:16], 0)
        for size in (128, 1024):
            alone, helped = (training_rate(setup, recipe, size, scratch, workers) for workers in (0, WORKERS))
            print(f"{name}, batch {size}: {alone:,.0f}, with {WORKERS} workers {helped:,.0f}", end=", ")
            print(f"with ready batches {ready_rate(setup, recipe, size, scratch):,.0f}", flush=True)
    rows = read_questions(find_split(args.candidate_sets, "test"))
    for name in ("simplequestions", "general"):
        for precision in ("bf16", "fp32"):
            scorer = load_scorer(name, precision)
            evaluate(scorer, rows[:500])
            seconds, evaluation = timed(evaluate, scorer, rows)
            counts = {own: value["correct"] for own, value in evaluation.accuracies.items()}
            print(f"evaluate {name} in {precision}: {len(rows) / seconds:,.0f}, right: {counts}", flush=True)

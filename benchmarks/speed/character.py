"""The character model beside its plain form. Both get the same rows, pools and weights, at the paper's widths.

Imports and loading the weights are left out. The plain form evaluates every tenth question, as its rate is constant.
"""

import random
from dataclasses import replace

import torch

from benchmarks.speed.timing import median_seconds, target, timed
from mlta.hardware import tune_process_memory
from mlta.shipped import load
from mlta.training.evaluation import evaluate, load_scorer
from mlta.training.jobs import CharacterJob
from mlta.training.labelling import label
from mlta.training.question_files import find_split, read_questions
from mlta.training.recipes import RECIPES
from mlta.training.trainer import parse_arguments, run_trainer
from tests.reference import PlainMlta

PLAIN_BATCH = 16


def batches(rows):
    return [rows[start : start + PLAIN_BATCH] for start in range(0, len(rows), PLAIN_BATCH)]


def matrix_rate():
    """The processor's fp32 operations a second."""
    square = torch.randn(1024, 1024)
    return 2 * 1024**3 / median_seconds(square.mm, [square] * 21)


def operations(config, rows):
    """Those of the matrix products that the questions and their names need, with every relation encoded already."""
    width, levels = config.hidden_size, len(config.relation_levels)
    recurrent, upper = 2 * width * 2 * width, 2 * width * 4 * width
    keys = 2 * width * (config.linking_attention_size + levels * config.relation_attention_size)
    names = sum(len(name) for row in rows for name in row["subject_candidates"])
    return sum(len(row["question"]) for row in rows) * (2 * recurrent + upper + keys) + names * recurrent


def time_training(data, count, whole_pools, folder):
    """On the rows that have an entity's whole pool, as in the paper, or on the thinner pools that the recipe draws."""
    recipe, rows = RECIPES["mlta"], read_questions(find_split(data, "train"))
    setup = CharacterJob(recipe, *load("simplequestions")).prepare([rows], rows[:16], 0)
    rng, collator = random.Random(0), replace(setup.collator, refusal_share=0)
    if whole_pools:
        setup.train = [row for row in setup.train if len(row["relation_candidates"]) > 1]
        collator.max_negatives = None
    setup.train = [collator.draw(row, collator.negatives, False, rng) for row in rng.sample(setup.train, count)]
    setup.collator = replace(collator, negatives=None)
    print(f"{count:,} training rows, {sum(len(row['relation_candidates']) for row in setup.train) / count:.1f} a pool")

    def plain(rows):
        reference, optimizer = PlainMlta(setup.model, setup.processor), torch.optim.AdamW(setup.model.parameters())
        for batch in batches(rows):
            reference.loss(batch).backward()
            optimizer.step()
            optimizer.zero_grad()

    flags = ["--num_train_epochs", "1", "--eval_strategy", "no", "--save_strategy", "no", "--disable_tqdm", "true"]
    tuned = count / timed(run_trainer, setup, recipe, parse_arguments(recipe, str(folder), flags), None)[0]
    return len(setup.train[::10]) / timed(plain, setup.train[::10])[0], tuned


def time_evaluation(data):
    scorer, path = load_scorer("simplequestions"), find_split(data, "test")

    @torch.inference_mode()
    def plain(rows):
        reference = PlainMlta(scorer.model, scorer.processor)
        return [reference(batch) for batch in batches(list(map(label, rows)))]

    seconds, evaluation = timed(lambda: evaluate(scorer, read_questions(path)))
    rows = evaluation.rows
    done, possible = operations(scorer.model.config, rows) / seconds, matrix_rate()
    print(f"evaluate: {done / 1e9:.0f} GFLOP/s, {done / possible:.0%} of the fp32 matrix rate of {possible / 1e9:.0f}")
    return len(rows[::10]) / timed(plain, rows[::10])[0], len(rows) / seconds


def run(args, scratch):
    tune_process_memory()
    rates = {
        "evaluate": (*time_evaluation(args.candidate_sets), 20),
        "training, whole pools": (*time_training(args.candidate_sets, 1920, True, scratch), 15),
        "training, drawn pools": (*time_training(args.candidate_sets, 3840, False, scratch), 15),
    }
    for name, (plain, tuned, floor) in rates.items():
        print(f"{name}: plain {plain:,.1f}/s, tuned {tuned:,.0f}/s")
        target(name, tuned / plain, at_least=floor)

"""Times the character model beside its plain form, in one run, and fails if a ratio is below its target.

    python benchmarks/character_speed.py CANDIDATE_SETS

Both forms get the same rows, pools and weights, at the paper's widths. Imports and loading the weights are left out.
"""

import argparse
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch

from mlta.hardware import prefers_bf16, tune_process_memory
from mlta.scoring import Scorer
from mlta.shipped import load
from mlta.training import character
from mlta.training.evaluation import evaluate
from mlta.training.labelling import label
from mlta.training.question_files import find_split, read_questions
from mlta.training.recipes import RECIPES
from mlta.training.trainer import parse_arguments, run_trainer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference import PlainMlta

TARGETS = {"training, whole pools": 8, "training, drawn pools": 8, "evaluate": 12}
PLAIN_BATCH = 16


def batches(rows):
    return [rows[start : start + PLAIN_BATCH] for start in range(0, len(rows), PLAIN_BATCH)]


def rate(work):
    start = time.perf_counter()
    count = work()
    return count / (time.perf_counter() - start)


def time_training(data, count, whole_pools):
    """On the rows that have an entity's whole pool, as in the paper, or on the thinner pools that the recipe draws."""
    recipe = RECIPES["mlta"]
    rows = read_questions(find_split(data, "train"))
    setup = character.prepare(recipe, load("simplequestions"), rows, rows[:16], 0)
    rng, collator = random.Random(0), replace(setup.collator, refusal_share=0)
    if whole_pools:
        setup.train = [row for row in setup.train if len(row["relation_candidates"]) > 1]
        collator.max_negatives = None
    setup.train = [collator.draw(row, collator.negatives, False, rng) for row in rng.sample(setup.train, count)]
    print(f"{count:,} training rows, {sum(len(row['relation_candidates']) for row in setup.train) / count:.1f} a pool")

    def plain():
        reference, optimizer = PlainMlta(setup.model, setup.processor), torch.optim.AdamW(setup.model.parameters())
        for batch in batches(setup.train):
            reference.loss(batch).backward()
            optimizer.step()
            optimizer.zero_grad()
        return count

    with tempfile.TemporaryDirectory() as folder:
        flags = ["--num_train_epochs", "1", "--eval_strategy", "no", "--save_strategy", "no", "--disable_tqdm", "true"]
        arguments = parse_arguments(recipe, folder, flags)
        tuned = rate(lambda: run_trainer(setup, recipe, arguments, None) and count)
    return rate(plain), tuned


def time_evaluation(data, split):
    model, processor = load("simplequestions")
    path = find_split(data, split)

    @torch.inference_mode()
    def plain():
        reference, rows = PlainMlta(model, processor), [label(row) for row in read_questions(path)]
        right = 0
        for batch in batches(rows):
            for row, (_, relations, _) in zip(batch, reference(batch), strict=True):
                right += len(relations) > 0 and int(relations.argmax()) in row["right_relations"]
        print(f"plain: {right:,} relations right")
        return len(rows)

    def tuned():
        evaluation = evaluate(Scorer(model, processor, prefers_bf16(model.device)), read_questions(path))
        print(f"tuned: {evaluation.accuracies['relation']['correct']:,} relations right")
        return len(evaluation.predictions)

    tuned_rate = rate(tuned)
    return rate(plain), tuned_rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", default="test")
    parser.add_argument("--training-rows", type=int, default=1280, help="whole pools take a third as many")
    parser.add_argument("--only", choices=["training", "evaluate"])
    args = parser.parse_args()
    tune_process_memory()
    rates = {} if args.only == "training" else {"evaluate": time_evaluation(args.data, args.split)}
    for name in () if args.only == "evaluate" else ("whole", "drawn"):
        rates[f"training, {name} pools"] = time_training(
            args.data, args.training_rows // (3 if name == "whole" else 1), name == "whole"
        )
    for name, (plain, tuned) in rates.items():
        print(f"{name}: plain {plain:,.0f}/s, tuned {tuned:,.0f}/s, {tuned / plain:.1f}x (target {TARGETS[name]}x)")
    return any(tuned / plain < TARGETS[name] for name, (plain, tuned) in rates.items())


if __name__ == "__main__":
    sys.exit(main())

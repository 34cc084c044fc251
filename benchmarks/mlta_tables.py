"""Tables 1 to 4 of Wang, Ling and Hu, and greedy against beam search. Run it again to go on after an interruption.

With `--candidate-sets`, Tables 1, 3 and 4 use those, and the KB serves only to compare the searches. Without them,
candidates come from the KB by the paper's rule, and Table 2's row is printed too.
"""

import argparse
import json
import statistics
from pathlib import Path

import mlta
from benchmarks.runs import measured, print_table, settings, trained
from mlta.training.download import freebase_sources
from mlta.training.labelling import label
from mlta.training.question_files import SPLITS, find_split, read_questions

SMALL = [
    *settings({"hidden_size": 100, "linking_attention_size": 200, "relation_attention_size": 100}),
    *settings({"span_linking": False, "level_fusion": "probabilities", "cosine_scale": 12, "dropout": 0}),
    *settings({"refusal_share": 0, "unseen_share": 0}),
    *["--max_steps", 400, "--per_device_train_batch_size", 64, "--learning_rate", 0.01, "--eval_strategy", "no"],
]
BUDGETS = {"small": ["mlta", *SMALL], "paper": ["mlta-paper"]}
MEASURES = ("joint", "subject", "relation")
# Each row's config, and its published joint, subject and relation accuracy.
TABLE_3 = {
    "Mean pooling": ({"linking_pooling": "mean"}, "81.85 / 92.21 / 82.00"),
    "Inner-sentence attention": ({"linking_pooling": "inner"}, "82.19 / 92.12 / 82.35"),
    "Structure attention, K=1": ({}, "82.29 / 92.15 / 82.44"),
    "Structure attention, K=3": ({"linking_heads": 3}, "81.82 / 92.23 / 81.96"),
    "Structure attention, K=5": ({"linking_heads": 5}, "81.99 / 92.12 / 82.14"),
}
TABLE_4 = {
    "MLTA: relation, word, character": ({}, "82.29 / 92.15 / 82.44"),
    "MLTA: relation, word": ({"relation_levels": ["relation", "word"]}, "81.92 / 92.16 / 82.04"),
    "MLTA: relation, character": ({"relation_levels": ["relation", "character"]}, "82.07 / 92.12 / 82.23"),
    "MLTA: word, character": ({"relation_levels": ["word", "character"]}, "81.85 / 92.09 / 82.01"),
    "MLTA: relation": ({"relation_levels": ["relation"]}, "80.52 / 91.92 / 80.67"),
    "MLTA: word": ({"relation_levels": ["word"]}, "81.68 / 92.09 / 81.79"),
    "MLTA: character": ({"relation_levels": ["character"]}, "81.83 / 92.14 / 81.99"),
    "Mean pooling": ({"relation_pooling": "mean"}, "81.74 / 91.98 / 81.94"),
    "Inner-sentence attention": ({"relation_pooling": "inner"}, "81.40 / 91.94 / 81.62"),
    "Structure attention, K=1": ({"relation_pooling": "structure"}, "81.29 / 92.04 / 81.47"),
    "Structure attention, K=3": ({"relation_pooling": "structure", "relation_heads": 3}, "81.61 / 92.02 / 81.75"),
    "Structure attention, K=5": ({"relation_pooling": "structure", "relation_heads": 5}, "81.74 / 92.05 / 81.88"),
}


def generate(args, splits) -> Path:
    """Candidate sets by the paper's rule, written once."""
    folder = args.out / "candidates"
    folder.mkdir(parents=True, exist_ok=True)
    for split in splits:
        if not (path := folder / f"{split}.jsonl").exists():
            questions = mlta.load_simplequestions(args.questions, [split])[split]
            rows = mlta.generate_candidate_sets(questions, args.kb or freebase_sources(), "paper")
            path.with_suffix(".part").write_text("".join(json.dumps(row) + "\n" for row in rows))
            path.with_suffix(".part").rename(path)
    return folder


def candidate_statistics(data: Path, split: str) -> list:
    """As in the paper, a relation is missing only where the subject was found, and is counted once in a pool."""
    rows = [label(row) for row in read_questions(find_split(data, split))]
    pooled = [row for row in rows if row["relation_candidates"]]
    return [
        split,
        len(rows),
        sum(not row["right_subjects"] for row in rows),
        len(rows) - len(pooled),
        sum(bool(row["right_subjects"]) and not row["right_relations"] for row in pooled),
        statistics.fmean(len(row["subject_candidates"]) for row in rows),
        statistics.fmean(len(set(row["relation_candidates"])) for row in pooled),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", help="SimpleQuestions' folder (default: download it)")
    parser.add_argument("--kb", action="append", help="FB2M or FB5M, and its names (default: download FB5M)")
    parser.add_argument("--candidate-sets", type=Path)
    parser.add_argument("--budget", choices=BUDGETS, default="small")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    generated = generate(args, ["test"] if args.candidate_sets else SPLITS)
    data = args.candidate_sets or generated

    def model(config, seed=1):
        name = "-".join(["".join(filter(str.isalnum, f"{key}{value}")) for key, value in config.items()] or ["main"])
        recipe = [*BUDGETS[args.budget], *settings(config), "--data", data, "--seed", seed]
        return trained(args.out / f"{name}-{seed}", *recipe)

    def scores(config, seed=1):
        own = measured(model(config, seed), "test", "--data", data, "--beam-size", 1)
        return [own[measure] for measure in MEASURES]

    header = ["Split", "Questions", "Subject missing", "No pool", "Relation missing", "Subjects", "Relations"]
    print_table("Table 1", header, (candidate_statistics(data, split) for split in SPLITS))
    measures = [measure.capitalize() for measure in MEASURES]
    print_table("The main row, by seed", ["Seed", *measures], ([seed, *scores({}, seed)] for seed in (1, 2, 3)))
    beams = {size: measured(model({}), f"beam-{size}", "--data", generated, "--beam-size", size) for size in (1, 3, 99)}
    print_table("Search", ["Beam", *measures], ([size, *map(own.get, MEASURES)] for size, own in beams.items()))
    if not args.candidate_sets:
        print_table("Table 2", ["Joint", "Published"], [[scores({})[0], "82.1 on FB2M, 82.29 on FB5M"]])
    for title, table in (("Table 3: the linker's pooling", TABLE_3), ("Table 4: the relation detector", TABLE_4)):
        rows = ([name, *scores(config), published] for name, (config, published) in table.items())
        print_table(title, ["Row", *measures, "Published"], rows)


if __name__ == "__main__":
    main()

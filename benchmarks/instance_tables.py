"""Tables 1 to 3 of Abolghasemi and Momtazi, at one budget. Run it again to go on after an interruption."""

import argparse
from pathlib import Path

from benchmarks.runs import measured, print_table, settings, trained

ALONE = {"relation_network": False}
ROWS = {
    "1: ARC-I": (ALONE | {"matcher": "arc-i"}, 89.35),
    "1: ARC-II": (ALONE | {"matcher": "arc-ii"}, 88.44),
    "1: BiMPM": (ALONE | {"matcher": "bimpm"}, 90.73),
    "1, 2: MatchPyramid, cosine channel": (ALONE | {"channels": ["cosine"]}, 91.75),
    "2: MatchPyramid, indicator channel": (ALONE | {"channels": ["indicator"]}, 90.71),
    "2: MatchPyramid, both channels": (ALONE, 92.30),
    "3: Both channels and the question-relation network": ({}, 93.41),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of the SimpleQuestions relation benchmark")
    parser.add_argument("--glove", default="glove.6B")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", default=1)
    args = parser.parse_args()
    budget = ["--num_train_epochs", args.epochs, "--learning_rate", 5e-3, "--per_device_train_batch_size", 128]
    budget += ["--eval_strategy", "no", *settings({"shortlist": 24, "training_shortlist": 16})]

    def rows():
        for number, (name, (config, published)) in enumerate(ROWS.items()):
            inputs = ["--data", args.data, "--glove", args.glove]
            model = trained(args.out / f"row-{number}", "matchpyramid-paper", *inputs, *settings(config), *budget)
            yield name, measured(model, "test", "--data", args.data)["relation"], published

    print_table("Test accuracy (%)", ["Table and row", "Measured", "Published"], rows())


if __name__ == "__main__":
    main()

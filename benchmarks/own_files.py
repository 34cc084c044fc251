"""Accuracy and speed of the default model over people's own files, beside sentence-transformers retrieval.

    python -m benchmarks.own_files benchmarks/kbs/test [MORE FOLDERS]

Each folder holds one subfolder for each KB, with `kb.*` and `questions.jsonl`. Settings are the defaults, and an
answer is right only if it is exactly the labelled set.
"""

import argparse
import statistics
import time
from pathlib import Path

import mlta
from mlta.training.judging import judge
from mlta.training.metrics import accuracies
from mlta.training.question_files import read_questions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--precision", choices=["fp32", "int8"])
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--errors", action="store_true", help="list mlta's wrong results")
    args = parser.parse_args()
    systems = {"mlta": lambda kb: mlta.pipeline(kb, args.model, precision=args.precision)}
    if not args.no_baseline:
        from benchmarks.retrieval import Retrieval

        systems["retrieval"] = Retrieval
    for folder in args.folders:
        for name, make in systems.items():
            outcomes, seconds = [], []
            for path in sorted(folder.glob("*/kb.*")):
                system, rows = make(mlta.KnowledgeBase.load(path)), read_questions(path.with_name("questions.jsonl"))
                system([row["question"] for row in rows])
                for row in rows:
                    start = time.perf_counter()
                    (result,) = system([row["question"]])
                    seconds.append(time.perf_counter() - start)
                    outcomes.append(judge(row, result))
                    if args.errors and name == "mlta" and not all(outcomes[-1].values()):
                        shown = [result[key] for key in ("status", "mention", "relation", "inverse", "confidence")]
                        print(f"  {row['question']!r} {row['answers'][:2]}:", *shown, result["reason"] or "")
            counts = [
                f"{key} {own['accuracy']:.1%} of {own['total']}" for key, own in sorted(accuracies(outcomes).items())
            ]
            median, slow = (1000 * statistics.quantiles(seconds, n=20)[index] for index in (9, 18))
            print(f"{folder.name}, {name}: {', '.join(counts)}; {median:.1f} ms a question, {slow:.1f} at p95")


if __name__ == "__main__":
    main()

"""The default model over a public graph, without and with refusals, beside two baselines.

python -m benchmarks.graphs QUESTIONS --kb FILE [--kb FILE] [--train QUESTIONS] [--retrieval]
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import mlta
from mlta.training.judging import has_answer
from mlta.training.metrics import accuracies
from mlta.training.question_files import read_questions


def most_frequent_relation(kb, train, rows):
    """Given the right entity, the relation that training questions most often ask for where their subject has it."""

    def pool(row):
        return kb.edges_of(kb.node(row["subject_id"]))

    asked = Counter(kb.edge(row["relation"], bool(row.get("inverse"))) for row in train)
    held = Counter(edge for row in train for edge in pool(row))
    for row in rows:
        edge = max(pool(row), key=lambda edge: asked[edge] / (held[edge] + 1))
        yield {"answer_ids": [value.id for value in kb.values(kb.node(row["subject_id"]), edge)]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--kb", action="append", required=True)
    parser.add_argument("--model", default="general")
    parser.add_argument("--train", type=Path)
    parser.add_argument("--retrieval", action="store_true")
    args = parser.parse_args()
    kb = mlta.KnowledgeBase.load(args.kb)
    qa = mlta.pipeline(kb, args.model)
    systems = {"mlta": partial(qa, min_confidence=0), "mlta, with refusals": qa}
    if args.retrieval:
        from benchmarks.retrieval import Retrieval

        systems["retrieval"] = Retrieval(kb)
    for path in args.questions:
        rows = read_questions(path)
        results = {name: system([row["question"] for row in rows]) for name, system in systems.items()}
        if args.train:
            results["most frequent relation"] = most_frequent_relation(kb, read_questions(args.train), rows)
        for name, own in results.items():
            found = [result["answer_ids"] for result in own]
            score = accuracies({name: has_answer(*pair)} for pair in zip(rows, found, strict=True))[name]
            counts = f"{score['correct']:,} of {score['total']:,}, {sum(map(bool, found)):,} answered"
            print(f"{path.name}, {name}: {score['accuracy']:.1%} ({counts})")


if __name__ == "__main__":
    main()

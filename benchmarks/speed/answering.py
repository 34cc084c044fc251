"""The default model beside sentence-transformers retrieval, from a new 35,000-fact file to 10,000 answers."""

import json
import os
import sys
from pathlib import Path

import mlta
from benchmarks.speed import workload
from benchmarks.speed.timing import median_seconds, python, target, timed

FACTS, QUESTIONS, ONE_BY_ONE = 35_000, 10_000, 200


def read(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def retrieve(table, questions, vectors):
    """The baseline's whole process. It leaves its index for the timings that follow."""
    import numpy as np

    from benchmarks.retrieval import Retrieval

    system = Retrieval(mlta.KnowledgeBase.load(table))
    for result in system([row["question"] for row in read(questions)]):
        print(json.dumps(result))
    np.save(vectors, system.vectors)


def run(args, scratch):
    import numpy as np

    from benchmarks.retrieval import Retrieval

    rows = workload.table(FACTS, seed=1)
    asked, questions, vectors = workload.questions(rows, QUESTIONS, seed=1), scratch / "q.jsonl", scratch / "index.npy"
    questions.write_text("".join(json.dumps(row) + "\n" for row in asked), "utf-8")
    os.environ["MLTA_CACHE"] = str(scratch / "cache")
    mlta.checkpoint("general")  # Neither system's download is timed.
    # A copy each, so that neither finds the other's KB in the cache.
    tables = [workload.write_csv(scratch / f"{name}.csv", rows) for name in ("a", "b")]
    commands = {
        "mlta": ["-m", "mlta", "ask", "--kb", tables[0], "--questions", questions, "--json"],
        "retrieval": ["-m", __name__, tables[1], questions, vectors],
    }
    whole = {}
    for name, command in commands.items():
        with (scratch / "answers").open("w") as output:
            whole[name], _ = python(*command, stdout=output)
        right = sum(own["answers"] == row["answers"] for own, row in zip(read(output.name), asked, strict=True))
        print(f"{name}, whole process: {whole[name]:.1f} s, {right / QUESTIONS:.1%} right")
    target("whole process", whole["retrieval"] / whole["mlta"], at_least=4)

    kb = mlta.KnowledgeBase.load(tables[0])
    systems = {"mlta": mlta.pipeline(kb), "retrieval": Retrieval(kb, np.load(vectors))}
    texts = [row["question"] for row in asked[:2048]]
    repeated = [row["question"] for row in workload.questions(rows, len(texts), seed=2, plain=True)]
    figures = {}
    for name, system in systems.items():
        system(texts[:100])
        figures[name] = [len(own) / timed(system, own)[0] for own in (texts, repeated)]
        figures[name].append(1000 * median_seconds(system, ([text] for text in texts[:ONE_BY_ONE])))
        print("{}, indexed: {:,.0f}/s, {:,.0f}/s with 40 wordings, {:.1f} ms for one".format(name, *figures[name]))
    ours, theirs = figures.values()
    target("questions a second", ours[0] / theirs[0], at_least=2)
    target("questions a second, with 40 wordings", ours[1] / theirs[1], at_least=2)
    target("one question", theirs[2] / ours[2], at_least=1)


if __name__ == "__main__":
    retrieve(*sys.argv[1:])

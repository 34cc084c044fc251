"""How long the command line takes to start."""

import statistics

from benchmarks.speed import workload
from benchmarks.speed.timing import python, target

LIBRARIES = "import torch; from transformers import AutoTokenizer, BertModel, Pipeline, ProcessorMixin"


def run(args, scratch):
    rows = workload.table(35_000)
    table, kb = workload.write_csv(scratch / "staff.csv", rows), scratch / "kb"
    print(f"mlta index, 35,000 facts: {python('-m', 'mlta', 'index', table, '--out', kb)[0]:.2f} s")
    ask = ["-m", "mlta", "ask", "--kb", kb, workload.questions(rows, 1)[0]["question"]]
    commands = {"help": ["-m", "mlta", "--help"], "imports": ["-c", LIBRARIES], "ask": ask}
    commands["ask, character model"] = [*ask, "--model", "simplequestions"]
    rounds = [[python(*command)[0] for command in commands.values()] for _ in range(4)][1:]
    seconds = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print(", ".join(f"{name} {own:.2f} s" for name, own in seconds.items()))
    target("mlta --help", seconds["help"], " s", at_most=0.3)
    target("mlta ask, over the libraries' imports", seconds["ask"] - seconds["imports"], " s", at_most=1)

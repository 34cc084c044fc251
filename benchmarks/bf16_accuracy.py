"""The character model's accuracy in fp32 and in bf16. Fails if they differ by more than 0.1 point.

    python -m benchmarks.bf16_accuracy CANDIDATE_SETS

A CPU without bf16 instructions emulates them: inputs and outputs of the projections are rounded to bf16, and the sums
between are fp32, as in the hardware.
"""

import sys
from contextlib import nullcontext
from operator import itemgetter
from unittest import mock

import torch
from torch.nn.functional import linear

from mlta.hardware import prefers_bf16
from mlta.scoring import Scorer
from mlta.shipped import load
from mlta.training.evaluation import evaluate
from mlta.training.question_files import find_split, read_questions


def emulated(*tensors):
    with torch.autocast("cpu", enabled=False):
        return linear(*(tensor.bfloat16().float() for tensor in tensors if tensor is not None)).bfloat16()


def main():
    rows, (model, processor) = read_questions(find_split(sys.argv[1], "test")), load("simplequestions")
    exact = evaluate(Scorer(model, processor), rows)
    with nullcontext() if prefers_bf16(model.device) else mock.patch("torch.nn.functional.linear", emulated):
        rounded = evaluate(Scorer(model, processor, "bf16"), rows)
    choice, pairs = itemgetter("subject", "relation"), zip(exact.predictions, rounded.predictions, strict=True)
    print(sum(choice(a) != choice(b) for a, b in pairs), "predictions differ")
    exact, rounded = exact.accuracies, rounded.accuracies
    for name, own in exact.items():
        print(f"{name}: {own['correct']:,} in fp32 and {rounded[name]['correct']:,} in bf16, of {own['total']:,}")
    return any(abs(own["accuracy"] - rounded[name]["accuracy"]) > 0.001 for name, own in exact.items())


if __name__ == "__main__":
    sys.exit(main())

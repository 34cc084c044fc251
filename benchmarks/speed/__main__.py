"""Times every interface on small and large inputs beside its peer, and fails if a target is missed."""

import argparse
import importlib
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed import timing

PARTS = {
    "start": (),
    "answering": (),
    "readers": (),
    "interfaces": (),
    "memory": (),
    "size": (),
    "graph": ("graph", "graph_questions"),
    "character": ("candidate_sets",),
    "search": ("relation_benchmark", "instance_model"),
    "gpu": ("candidate_sets", "relation_benchmark"),
}
"""Each part, and the options that it cannot run without."""


def run(part, args):
    with tempfile.TemporaryDirectory() as scratch:
        importlib.import_module(f"benchmarks.speed.{part}").run(args, Path(scratch))
    return timing.MISSED


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all whose data is given)")
    parser.add_argument("--candidate-sets", metavar="DIR")
    parser.add_argument("--relation-benchmark", metavar="DIR")
    parser.add_argument("--instance-model", metavar="DIR", help="made by `mlta train matchpyramid` on that benchmark")
    parser.add_argument("--graph", metavar="FILE")
    parser.add_argument("--graph-questions", metavar="FILE", type=Path)
    parser.add_argument("--facts", type=int, default=22_000_000, help="of the largest generated KB")
    args = parser.parse_args()
    possible = [part for part, needs in PARTS.items() if all(getattr(args, need) for need in needs)]
    if impossible := [part for part in args.parts if part not in possible]:
        parser.error(f"{impossible[0]} is no part, or its data is not given")
    missed = []
    for part in args.parts or possible:
        print(f"\n## {part}", flush=True)
        # A process for each part, so that none inherits another's caches or allocator settings.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            missed += pool.submit(importlib.import_module("benchmarks.speed.__main__").run, part, args).result()
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery target is met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())

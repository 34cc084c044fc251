"""Indexes a generated KB in Freebase's formats, and times look-ups in it beside those in a small one.

python benchmarks/large_kb.py [--facts 22000000]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mlta import KnowledgeBase
from mlta.knowledge.readings import Proposer


def generate(folder, facts):
    """FB5M's proportions, with skewed words, degrees and relations. Returns some of the names."""
    rng, entities = np.random.default_rng(0), facts * 5 // 22

    def skewed(count, size, power=3):
        return (count * rng.random(size) ** power).astype(int)

    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
    words = ["".join(syllables[i] for i in row) for row in rng.integers(80, size=(max(500, entities // 5), 4)).tolist()]
    names = []
    with (folder / "names.txt").open("w") as file:
        for start in range(0, entities, 100_000):
            chosen = skewed(len(words), (min(100_000, entities - start), 4)).tolist()
            names = [" ".join(words[i] for i in row[: (1, 2, 2, 2, 3, 4)[n % 6]]) for n, row in enumerate(chosen)]
            file.writelines(
                f'<fb:m.0{start + n:x}>\t<fb:type.object.name>\t"{name}"\t.\n' for n, name in enumerate(names)
            )
    site = "www.freebase.com"
    with (folder / "facts.txt").open("w") as file:
        for start in range(0, facts, 200_000):
            size = min(200_000, facts - start) // 2
            columns = skewed(entities, size, 1.5), skewed(7500, size), skewed(entities, size, 6), skewed(entities, size)
            file.writelines(
                f"{site}/m/0{s:x}\t{site}/domain/type/relation_{r}\t{site}/m/0{a:x} {site}/m/0{b:x}\n"
                for s, r, a, b in zip(*(column.tolist() for column in columns), strict=True)
            )
    return names[:500]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=22_000_000)
    for facts in (22_000, parser.parse_args().facts):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            names = generate(folder, facts)
            start = time.perf_counter()
            sources = [folder / "facts.txt", folder / "names.txt"]
            subprocess.run([sys.executable, "-m", "mlta", "index", *sources, "--out", folder / "kb"], check=True)
            built = time.perf_counter()
            propose = Proposer(KnowledgeBase(folder / "kb"))
            opened, seconds = time.perf_counter(), []
            for name in names:
                before = time.perf_counter()
                propose(f"where was the author of {name} born?")
                seconds.append(time.perf_counter() - before)
            memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
            print(
                f"{facts:,} facts: indexed in {built - start:.0f} s and {memory:.1f} GB, opened in "
                f"{opened - built:.2f} s; candidates take {1000 * np.median(seconds):.2f} ms"
            )


if __name__ == "__main__":
    main()

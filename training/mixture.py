"""The training data of the `general` recipe: tables of questions that share their relations."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from mlta.errors import InputError
from mlta.training.data_collator import MltaDataCollator
from mlta.training.labelling import for_training, thinned
from mlta.training.negatives import HardNegatives
from mlta.user_tables import Row

Table = Callable[[random.Random], list[Row]]
"""Draws questions that share most of their relations, so that encoding those is paid for once."""
TABLE_SIZE = 24


class Mixture:
    """A dataset of tables. Each is drawn from its position alone, so a resumed run sees the same ones."""

    def __init__(self, sources: Sequence[tuple[Table, float]], length: int, seed: int) -> None:
        self.sources, self.length, self.seed = sources, length, seed

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> list[Row]:
        if not 0 <= index < self.length:
            raise IndexError(index)
        rng = random.Random(f"{self.seed}/{index}")
        tables, weights = zip(*self.sources, strict=True)
        table: Table = rng.choices(tables, weights)[0]
        return table(rng)


def pooled_tables(rows: list[Row], collator: MltaDataCollator) -> Table:
    """Tables from candidate sets, each from one Freebase domain. Frequent relations get few more turns than rare."""
    rows = [own for row in rows if (own := for_training(row, True))["subject_candidates"]]
    if not rows:
        raise InputError("No training question holds the name of its subject.")
    negatives = HardNegatives(rows)
    domains: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        domains[row["relation"].lstrip("/").partition("/")[0]][row["relation"]].append(row)
    groups = [list(domain.values()) for domain in domains.values()]
    turns = [[min(len(own), 400) ** 0.7 for own in group] for group in groups]

    def table(rng: random.Random) -> list[Row]:
        drawn: list[Row] = []
        while len(drawn) < TABLE_SIZE:
            (domain,) = rng.choices(range(len(groups)), list(map(sum, turns)))
            count = min(TABLE_SIZE // 2, len(groups[domain]))
            drawn += [rng.choice(own) for own in rng.choices(groups[domain], turns[domain], k=count)]
        bare = rng.random() < 0.6
        return [collator.draw(_with_one_rival(row, rng), negatives, bare, rng) for row in drawn[:TABLE_SIZE]]

    return table


def _with_one_rival(row: Row, rng: random.Random) -> Row:
    """Each subject costs one pass of the encoder, so most rows keep the right one alone."""
    kept = list(dict.fromkeys([row["right_subjects"][0], rng.randrange(len(row["subject_candidates"]))]))
    kept = [index for index in kept[: 1 + (rng.random() < 0.3)] if row["subject_spans"][index][0] >= 0]
    return row | {
        **{name: [row[name][index] for index in kept] for name in ("subject_candidates", "subject_spans")},
        "right_subjects": [0],
    }


def graph_tables(rows: list[Row]) -> Table:
    """Tables from questions over a KB, each with a few of its wrong mentions and of its rival relations."""
    rows = [row for row in rows if row["right_subjects"] and row["right_relations"]]
    if not rows:
        raise InputError("The KB holds the subject and relation of none of the training questions.")

    return lambda rng: [thinned(row, rng) for row in rng.choices(rows, k=TABLE_SIZE)]

"""Hard negatives for training: relations that occur together with the right one."""

import random
from collections import defaultdict
from collections.abc import Iterable

from mlta.user_tables import Row

THIN = 6
"""A pool with fewer rivals than this is topped up."""


class HardNegatives:
    """Lends a question the pool of another entity that has its relation."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.asked: dict[str, list[list[str]]] = defaultdict(list)
        self.holding: dict[str, list[list[str]]] = defaultdict(list)
        self.relations: list[str] = []
        for row in rows:
            self.relations.append(row["relation"])
            pool = row.get("relation_candidates") or []
            if len(pool) > 1:
                self.asked[row["relation"]].append(pool)
                for relation in pool:
                    self.holding[relation].append(pool)
        self.by_type: dict[str, list[str]] = defaultdict(list)
        for relation in sorted({*self.relations, *self.holding}):
            self.by_type[relation.rpartition("/")[0]].append(relation)

    def draw(self, relation: str, pool: list[str], most: int | None, rng: random.Random) -> list[str]:
        """Rivals for `relation`: its own pool, topped up if that is thin, and cut to `most`."""
        rivals = [other for other in pool if other != relation]
        if len(rivals) < THIN:
            asked = self.asked.get(relation, [])
            lenders = asked if len(asked) >= 3 else self.holding.get(relation)
            rivals += rng.choice(lenders) if lenders else []
            siblings = self.by_type.get(relation.rpartition("/")[0], [])
            rivals += rng.sample(siblings, min(len(siblings), 2 if lenders else THIN))
            # One stranger teaches what "none of these" looks like across types.
            rivals.append(rng.choice(self.relations))
            rivals = [other for other in dict.fromkeys(rivals) if other != relation]
        return rivals if most is None or len(rivals) <= most else rng.sample(rivals, most)

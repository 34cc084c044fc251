"""Runs the instance-based model over the same rows as MLTA."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.modeling_mlta import MatchPyramidForRelationClassification
from mlta.modeling_mlta.checked import IMPOSSIBLE
from mlta.scoring import Row, Scorer, Scores
from mlta.tokenization import MatchPyramidProcessor

_BATCH_MATCHES = 12_000


class Neighbour(NamedTuple):
    """An example of the pool, as matched with a question."""

    words: list[str]
    relation: str
    seen: int
    """How many labelled questions it stands for."""
    votes: int
    """The votes that it cast, of the config's `neighbours`. Those that no example cast went to stand-ins."""
    score: float
    matrices: dict[str, NDArray[np.float32]]
    """"cosine" and "indicator": [the question's words, the example's words]."""


class InstanceScorer(Scorer):
    """The model has no linker, so each mention is masked in turn, and the pattern that fits best wins."""

    model: MatchPyramidForRelationClassification
    processor: MatchPyramidProcessor

    def __call__(self, rows: Sequence[Row], beam_size: int | None = None) -> list[Scores]:
        plans = [_by_mention(row) for row in rows]
        scored = iter(super().__call__([own for plan in plans for own, places in plan if places]))
        results = []
        for plan in plans:
            readings = np.full(1 + sum(len(places) for _, places in plan), IMPOSSIBLE, np.float32)
            subjects = np.full(len(plan), IMPOSSIBLE, np.float32)
            readings[0], wordings = 0, None
            for mention, (_, places) in enumerate(plan):
                if places:
                    scores = next(scored)
                    logits, wording = scores.readings, np.asarray(scores.wordings)
                    wordings = np.zeros((len(plan), wording.size), np.float32) if wordings is None else wordings
                    wordings[mention] = wording
                    readings[places] = logits[1:] - logits[0]
                    subjects[mention] = logits[1:].max() - logits[0]
            results.append(Scores(readings, subjects, wordings))
        return results

    def neighbours(self, row: Row, most: int = 5) -> list[Neighbour]:
        """The best matches of a row of the processor's kind (`question`, `mention`, `relation_candidates`)."""
        inputs = self.processor({name: row.get(name) for name in ("question", "mention", "relation_candidates")})
        pool, names = self.processor.examples, self.processor.candidates(row)
        ((examples, columns),) = pool.search([self.processor.words(row)], [names], self.processor.shortlist)
        found = []
        with torch.inference_mode():
            output = self.model.train(False)(**inputs.to(self.model.device))
            scores, votes = output.match_scores.tolist(), output.match_votes.tolist()
            for match in sorted(range(len(scores)), key=lambda match: (-scores[match], -votes[match]))[:most]:
                matrices = self.model.matching_matrices(inputs["input_ids"][[0, int(inputs["matches"][match, 2])]])
                words, seen = pool.patterns[pool.texts[examples[match]]].split(" "), int(pool.votes[examples[match]])
                arrays = {name: matrix.cpu().numpy() for name, matrix in matrices.items()}
                found.append(Neighbour(words, names[columns[match]], seen, votes[match], scores[match], arrays))
        return found

    def _weight(self, row: Row) -> float:
        names = row["relation_candidates"]
        matches = self.processor.shortlist or sum(len(self.processor.pool.get(name, ())) for name in names)
        return (matches + len(names)) / _BATCH_MATCHES

    def _score(self, rows: list[Row], beam_size: int | None) -> list[Scores]:
        output = self._forward(rows)[1]
        parts = (part.float().cpu().numpy() for part in (output.logits, output.wordings))
        return [
            Scores(own[: 1 + len(row["relation_candidates"])], own[:0], wording)
            for row, own, wording in zip(rows, *parts, strict=True)
        ]


def _by_mention(row: Row) -> list[tuple[Row, list[int]]]:
    """For each subject, a row for the processor, and the columns of its readings."""
    names, owners = row["relation_candidates"] or [], row.get("reading_subjects")
    plan: list[tuple[Row, list[int]]] = []
    for subject, span in enumerate(row["subject_spans"] or [(-1, -1)]):
        own = [index for index in range(len(names)) if owners is None or owners[index] == subject]
        first = 1 + subject * len(names) if owners is None else 1
        pattern = {"question": row["question"], "mention": span if span[0] >= 0 else None}
        plan.append((pattern | {"relation_candidates": [names[i] for i in own]}, [first + index for index in own]))
    return plan

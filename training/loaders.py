"""`datasets` loaders for SimpleQuestions, candidate sets, relation detection and users' own questions."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict, Features, List, Value

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.scoring import proposer_for
from mlta.training.download import simplequestions_folder
from mlta.training.labelling import candidate_set
from mlta.training.question_files import SPLITS, StrPath, find_split, read_questions
from mlta.training.relation_detection import relation_row
from mlta.training.user_questions import label_questions
from mlta.user_tables import read_table

_TEXT, _TEXTS, _NUMBERS = Value("string"), List(Value("string")), List(Value("int32"))
_QUESTIONS = dict.fromkeys(("question", "subject_id", "relation", "answer_id"), _TEXT)
_CANDIDATES = {
    **dict.fromkeys(("question", "subject_id", "subject", "relation"), _TEXT),
    **dict.fromkeys(("subject_candidates", "relation_candidates"), _TEXTS),
}
_RELATIONS = {name: kind for name, kind in _CANDIDATES.items() if name != "subject_id"} | {"relations": _TEXTS}
_GENERATED = {
    "subject_spans": List(_NUMBERS),
    "reading_inverse": List(Value("bool")),
    **dict.fromkeys(("subject_matches", "reading_subjects", "reading_standings"), _NUMBERS),
    **dict.fromkeys(("right_subjects", "right_relations"), _NUMBERS),
}


def load_simplequestions(folder: StrPath | None = None, splits: Sequence[str] = SPLITS) -> DatasetDict:
    """SimpleQuestions from a folder in the official layout or, without one, from the downloaded archive."""
    return _load(simplequestions_folder() if folder is None else folder, splits, _QUESTIONS)


def load_candidate_sets(folder: StrPath, splits: Sequence[str] = SPLITS) -> DatasetDict:
    """Questions with their subject and relation candidates, from `train`, `valid` and `test.jsonl[.gz]`."""
    return _load(folder, splits, _CANDIDATES)


def generate_candidate_sets(
    questions: Iterable[Mapping[str, Any]], knowledge_base: Any, rule: str = "words"
) -> Dataset:
    """The candidates of labelled questions in any KB, by the rule "words", "paper" or "forgiving".

    Every question is kept, whether or not its subject is found.
    """
    proposer = Proposer(KnowledgeBase.load(knowledge_base), rule)
    return _dataset([candidate_set(proposer(row["question"]), row) for row in questions], _CANDIDATES | _GENERATED)


def load_relation_detection(folder: StrPath, splits: Sequence[str] | None = None) -> DatasetDict:
    """The SimpleQuestions or WebQSP relation benchmark, with `<e>` for the mention. By default, every split."""
    present = [split for split in SPLITS if any(Path(folder).glob(f"*{split}.*withpool*"))]
    return _load(folder, splits or present or SPLITS, _RELATIONS)


def derive_relation_detection(questions: Iterable[Mapping[str, Any]], knowledge_base: Any) -> Dataset:
    """The same form from questions with `subject_id` or `subject`. Each one's pool is its subject's relations."""
    kb = KnowledgeBase.load(knowledge_base)
    return _dataset([relation_row(dict(row), kb) for row in questions], _RELATIONS)


def load_questions(path: StrPath, knowledge_base: Any, processor: Any = None) -> Dataset:
    """A user's table or JSON lines, as the candidate sets that a model with this processor meets in the KB.

    Without a processor, they are those of a character or instance-based model. Rows that cannot be used are left
    out, and each is logged with the reason.
    """
    rows, kb = read_table(path), KnowledgeBase.load(knowledge_base)
    proposer = Proposer(kb) if processor is None else proposer_for(processor, kb)
    labelled = label_questions(rows, proposer, getattr(processor, "evidence", "none"))
    for row in labelled.rejected:
        logging.getLogger("mlta").warning("%s is left out: %s", row["where"], row["problem"])
    return _dataset(labelled.rows, _CANDIDATES | _GENERATED | {"reading_evidence": _TEXTS})


def _load(folder: StrPath, splits: Sequence[str], features: dict[str, Any]) -> DatasetDict:
    loaded = DatasetDict()
    for split, path in {split: find_split(folder, split) for split in splits}.items():
        rows = read_questions(path)
        needed = next(name for name in ("relations", "subject_candidates", "subject_id") if name in features)
        if needed not in rows[0]:
            raise InputError(f"{path} has no {needed!r} field.")
        loaded[split] = _dataset(rows, features | (_GENERATED if "reading_subjects" in rows[0] else {}))
    return loaded


def _dataset(rows: list[dict[str, Any]], features: dict[str, Any]) -> Dataset:
    return Dataset.from_dict({name: [row.get(name) for row in rows] for name in features}, Features(features))

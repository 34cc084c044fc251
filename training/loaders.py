"""`datasets` loaders for SimpleQuestions and for candidate sets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from datasets import Dataset, DatasetDict, Features, List, Value

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.training.download import simplequestions_folder
from mlta.training.labelling import candidate_set
from mlta.training.question_files import SPLITS, StrPath, find_split, read_questions

_TEXT, _TEXTS, _NUMBERS = Value("string"), List(Value("string")), List(Value("int32"))
_QUESTIONS = dict.fromkeys(("question", "subject_id", "relation", "answer_id"), _TEXT)
_CANDIDATES = {
    **dict.fromkeys(("question", "subject_id", "subject", "relation"), _TEXT),
    **dict.fromkeys(("subject_candidates", "relation_candidates"), _TEXTS),
}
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


def _load(folder: StrPath, splits: Sequence[str], features: dict[str, Any]) -> DatasetDict:
    loaded = DatasetDict()
    for split, path in {split: find_split(folder, split) for split in splits}.items():
        rows = read_questions(path)
        needed = "subject_candidates" if "subject_candidates" in features else "subject_id"
        if needed not in rows[0]:
            raise InputError(f"{path} has no {needed!r} field.")
        loaded[split] = _dataset(rows, features | (_GENERATED if "reading_subjects" in rows[0] else {}))
    return loaded


def _dataset(rows: list[dict[str, Any]], features: dict[str, Any]) -> Dataset:
    return Dataset.from_dict({name: [row.get(name) for row in rows] for name in features}, Features(features))

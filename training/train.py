"""`mlta train`: from a recipe's name and data to a saved checkpoint."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash
from transformers import TrainingArguments, set_seed

from mlta import card, shipped
from mlta.errors import InputError
from mlta.knowledge import ReadOptions
from mlta.knowledge.readings import Proposer
from mlta.scoring import proposer_for, scorer_for
from mlta.tokenization import MatchPyramidProcessor
from mlta.training.distillation import DistilJob
from mlta.training.encoder_jobs import BASE_MODEL, EncoderJob, GeneralJob
from mlta.training.evaluation import evaluate
from mlta.training.glove import DEFAULT_GLOVE, check_glove
from mlta.training.jobs import CharacterJob, InstanceJob, Job
from mlta.training.metrics import Accuracy
from mlta.training.processes import process_group, quieten_all_but_first
from mlta.training.publishing import describe, save, take_repository, upload
from mlta.training.recipes import FINETUNING, RECIPES, Recipe, for_few_questions
from mlta.training.relation_detection import relation_row
from mlta.training.resuming import find_resume_point
from mlta.training.splits import Splits, hold_out
from mlta.training.trainer import parse_arguments, run_trainer
from mlta.user_tables import Row

_JOBS: dict[str, type[Job]] = {"character": CharacterJob, "instance": InstanceJob, "encoder": EncoderJob}

logger = logging.getLogger("mlta")


@dataclass(frozen=True)
class Request:
    """The command's arguments.

    Args:
        data: Files of questions, or folders of splits. Without any, SimpleQuestions is downloaded.
        kb: The KB for questions that come without candidates.
        model: A checkpoint to go on from or, for `general` and `finetune`, an encoder to start from. For `distil`,
            the teacher.
        glove: Word vectors for a new instance-based model, or "none".
        settings: `NAME=VALUE` for the recipe.
        flags: Those of `TrainingArguments`.
        pack: A folder for the compact form in which checkpoints ship.
    """

    recipe: str
    output_dir: str
    data: Sequence[str] = ()
    kb: Sequence[str] = ()
    model: str | None = None
    glove: str | None = None
    settings: Sequence[str] = ()
    flags: Sequence[str] = ()
    pack: str | None = None
    read_options: ReadOptions | None = None


def train(request: Request) -> None:
    """Run a recipe. Every input is checked before the first training step. Under a launcher, one process writes."""
    quieten_all_but_first()
    _check(request)
    recipe, start = _starting_point(request)
    credits = _credits(request, recipe, start)
    splits = Splits(request.data, request.kb, request.read_options)
    if start is None:
        recipe = for_few_questions(recipe, splits.own_questions)
    with process_group():
        arguments = parse_arguments(recipe, request.output_dir, request.flags)
        main = arguments.process_index == 0
        set_seed(arguments.seed)
        job = _job(request, recipe, start)
        resume = find_resume_point(arguments, _command(request, splits))
        repository = take_repository(arguments)
        train_rows, valid = _rows(job, splits, arguments)
        before = _measure(job, valid) if request.recipe == "finetune" and main else None
        setup = job.prepare(train_rows, valid, arguments.seed)
        metrics = run_trainer(setup, recipe, arguments, resume)
        run = describe(setup, arguments, metrics)
        run.update(recipe=request.recipe, credits=credits)
    if not main:
        return
    job.finish(valid)
    if before:
        run["accuracies"] = after = _measure(job, valid)
        _compare(before, after)
    save(job, run, Path(request.output_dir), repository)
    logger.info("Saved the model in %s", request.output_dir)
    if request.pack:
        Path(request.pack).mkdir(parents=True, exist_ok=True)
        job.pack(Path(request.pack))
        shipped.strip(Path(request.pack))
    if repository:
        upload(Path(request.output_dir), repository)


def _command(request: Request, splits: Splits) -> dict[str, Any]:
    """What a run must have in common with the one that it resumes."""
    questions = [[(row.get("question"), row.get("relation")) for row in rows] for rows in splits.train]
    return {
        "recipe": request.recipe,
        "model": request.model,
        "glove": request.glove,
        "data": [*map(os.path.abspath, (*request.data, *request.kb))],
        "questions": xxhash.xxh3_64_hexdigest(ascii(questions).encode()),
        "set": list(request.settings),
    }


def _credits(request: Request, recipe: Recipe, start: tuple[Any, Any] | None) -> list[str]:
    """The public data behind the model. Nothing is known of the files that a user gives."""
    credits = card.inherited_credits(start[0]) if start else []
    if not request.data:
        credits.append(card.SIMPLEQUESTIONS)
    if recipe.kind == "schemas":
        credits.append("The model-written schemas of mlta, Apache 2.0.")
    if recipe.kind == "instance" and not start and request.glove != "none" and not Path(request.glove or "").is_file():
        credits.append("GloVe word vectors, by Pennington, Socher and Manning (2014).")
    return list(dict.fromkeys(credits))


def _check(request: Request) -> None:
    pack = request.pack and Path(request.pack)
    if pack and pack.exists() and (pack.is_file() or any(pack.iterdir())):
        raise InputError(f"{pack} is not empty. Choose another folder for --pack.")
    if missing := [path for path in (*request.kb, *request.data) if not Path(path).exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    if request.recipe == "finetune" and not request.data:
        raise InputError("finetune needs your questions: give --data FILE and --kb FILE.")
    if request.recipe == "distil" and not request.model:
        raise InputError("distil needs its teacher: give --model, a checkpoint that `mlta train general` made.")
    if request.glove and (request.model or not request.recipe.startswith("matchpyramid")):
        raise InputError("--glove starts a new instance-based model: use a matchpyramid recipe, without --model.")
    if request.glove not in (None, "none"):
        check_glove(str(request.glove))


def _starting_point(request: Request) -> tuple[Recipe, tuple[Any, Any] | None]:
    """The recipe, and the checkpoint that it goes on from, if any."""
    tuning = request.recipe == "finetune"
    name = request.model or (shipped.DEFAULT_MODEL if tuning else None)
    if (
        not name
        or request.recipe in ("general", "distil")
        or (tuning and shipped.find(name)[1] not in shipped.FAMILIES)
    ):
        recipe = (FINETUNING["encoder"] if tuning else RECIPES[request.recipe]).overruled(request.settings)
        if recipe.kind in ("character", "instance"):
            recipe.make_config()
        return recipe, None
    model, processor = shipped.load(name)
    kind = "instance" if isinstance(processor, MatchPyramidProcessor) else "character"
    kind = "encoder" if processor.reads_directions else kind
    plain = FINETUNING[kind] if tuning else RECIPES[request.recipe]
    if plain.kind != kind:
        raise InputError(f"The {request.recipe} recipe trains {plain.kind} models, unlike {name!r}. Use finetune.")
    recipe, kept = plain.overruled(request.settings), ("evidence", "shortlist", "frequent_words")
    if any(own.partition("=")[0] in (*kept, *recipe.config) for own in request.settings):
        raise InputError("A checkpoint keeps its config and processor, so --set cannot change those with --model.")
    return recipe, (model, processor)


def _job(request: Request, recipe: Recipe, start: tuple[Any, Any] | None) -> Job:
    if request.recipe == "distil":
        return DistilJob.from_teacher(recipe, str(request.model))
    if start is None and recipe.kind in ("schemas", "encoder"):
        kind = GeneralJob if recipe.kind == "schemas" else EncoderJob
        return kind.from_encoder(recipe, request.model or BASE_MODEL)
    job = _JOBS[recipe.kind](recipe, *start or ())
    if isinstance(job, InstanceJob) and request.glove != "none":
        job.glove = request.glove or DEFAULT_GLOVE
    return job


def _rows(job: Job, splits: Splits, arguments: TrainingArguments) -> tuple[list[list[Row]], list[Row]]:
    """Each data set's training rows, and all the validation rows, with their candidates."""

    def with_candidates(rows: list[Row]) -> list[Row]:
        if not rows or "subject_candidates" in rows[0]:
            return rows
        if isinstance(job, InstanceJob) and "where" not in rows[0]:
            return [relation_row(row, splits.kb) for row in rows]
        if job.processor is None:
            return splits.with_candidates(rows, Proposer(splits.kb, job.recipe.candidates or "words"), "none")
        proposer = proposer_for(job.processor, splits.kb, job.recipe.candidates)
        return splits.with_candidates(rows, proposer, job.processor.evidence)

    train_rows, valid = list(map(with_candidates, splits.train)), []
    for index, given in enumerate(() if isinstance(job, GeneralJob) else splits.valid):
        if given:
            valid += with_candidates(given)
        else:
            train_rows[index], held = hold_out(train_rows[index], arguments.seed)
            valid += held
    if arguments.should_save:
        splits.report(Path(arguments.output_dir or "."))
    return train_rows, valid


def _measure(job: Job, valid: list[Row]) -> dict[str, Accuracy]:
    return evaluate(scorer_for(job.model, job.processor), valid).accuracies


def _compare(before: dict[str, Accuracy], after: dict[str, Accuracy]) -> None:
    print(f"{'held out':<11}{'before':>8}{'after':>9}")
    for name, own in after.items():
        print(f"{name:<11}{before[name]['accuracy']:>8.1%}{own['accuracy']:>9.1%}  of {own['total']:,} questions")

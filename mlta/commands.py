"""What each command does. Each returns its exit status."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from mlta import question_input, terminal
from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.limits import check_question
from mlta.locations import check_model_name

if TYPE_CHECKING:
    from mlta.question_answering import KnowledgeBaseQAPipeline

logger = logging.getLogger("mlta")


def _read_options(args: Namespace) -> ReadOptions:
    return ReadOptions(
        args.shape,
        args.name_column,
        tuple(args.alias_column),
        args.separator,
        args.encoding,
        args.header,
        args.language,
    )


def _start_torch() -> None:
    from transformers.utils.logging import disable_progress_bar

    from mlta.hardware import tune_process_memory

    tune_process_memory()
    disable_progress_bar()


def index(args: Namespace) -> int:
    kb = KnowledgeBase.build(args.source, args.out, _read_options(args))
    print(f"{len(kb):,} facts, {kb.entity_count:,} entities and {len(kb.relations):,} relations are in {args.out}")
    return 0


def ask(args: Namespace) -> int:
    check_model_name(args.model)
    ready: list[question_input.Chunk] = [[check_question(question) for question in args.question]]
    more: Iterator[question_input.Chunk] = iter(())
    echo = len(args.question) > 1 or bool(args.questions)
    if args.questions and args.questions != "-":
        more = question_input.from_file(Path(args.questions))
        ready.append(next(more))  # A bad file is reported before any long work.
    elif args.questions or not args.question:
        more = question_input.from_prompt() if sys.stdin.isatty() else question_input.from_standard_input()
        echo = not sys.stdin.isatty()
    kb = KnowledgeBase.load(args.kb or None, _read_options(args))
    _start_torch()
    from mlta.question_answering import pipeline

    qa = pipeline(kb, args.model, min_confidence=args.min_confidence, beam_size=args.beam_size)
    return _print_answers(qa, chain(ready, more), args.json, echo)


def _print_answers(
    qa: "KnowledgeBaseQAPipeline", chunks: Iterator[question_input.Chunk], as_json: bool, echo: bool
) -> int:
    status = 0
    for chunk in chunks:
        results = iter(qa([question for question in chunk if isinstance(question, str)]))
        for question in chunk:
            if isinstance(question, InputError):
                logger.error("mlta: %s", question)
                status = 2
                if as_json:
                    print(json.dumps({"question": None, "error": str(question)}))
            elif as_json:
                print(json.dumps(next(results)))
            else:
                text = terminal.render(next(results), qa.knowledge_base)
                print(f"{terminal.plain(question)}\n{text}\n" if echo else text)
        sys.stdout.flush()
    return status


def train(args: Namespace) -> int:
    _start_torch()
    from mlta.training.train import train

    train(
        args.recipe,
        args.output_dir,
        args.data,
        args.kb,
        args.model,
        args.set,
        args.flags,
        args.pack,
        _read_options(args),
    )
    return 0


def evaluate(args: Namespace) -> int:
    from mlta.training import download, question_files

    check_model_name(args.model)
    path = question_files.find_split(args.data or download.simplequestions_folder(), args.split)
    rows = question_files.read_questions(path)
    if args.predictions:
        target = Path(args.predictions)
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"{target} cannot be written: it is a folder, or its folder does not exist.")
        if target.resolve() in (Path(source).resolve() for source in (path, *args.kb)):
            raise InputError(f"{target} is an input of this command. Choose another file for --predictions.")
    sources = args.kb or (None if args.data else download.freebase_sources())
    kb = KnowledgeBase.load(sources, _read_options(args)) if sources else None
    _start_torch()
    from mlta.hardware import best_device, prefers_bf16
    from mlta.scoring import Scorer
    from mlta.shipped import load
    from mlta.training.evaluation import evaluate

    model, processor = load(args.model)
    model.to(best_device())
    scorer = Scorer(model, processor, args.precision == "bf16" if args.precision else prefers_bf16(model.device))
    evaluation = evaluate(scorer, rows, kb, args.min_confidence, args.beam_size, args.candidates)
    if args.predictions:
        with Path(args.predictions).open("w") as file:
            file.writelines(f"{json.dumps(prediction)}\n" for prediction in evaluation.predictions)
    if args.json:
        print(json.dumps(evaluation.accuracies))
    else:
        for name, own in evaluation.accuracies.items():
            print(f"{name:<11}{own['accuracy']:>8.2%}  {own['correct']:,} of {own['total']:,}")
    return 0

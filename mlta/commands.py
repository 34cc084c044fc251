"""What each command does. Each returns its exit status."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from mlta import terminal
from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.limits import check_question
from mlta.locations import EXAMPLE_KB
from mlta.question_input import read_question_lines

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

    from mlta.hardware import keep_freed_memory

    keep_freed_memory()
    disable_progress_bar()


def index(args: Namespace) -> int:
    kb = KnowledgeBase.build(args.source, args.out, _read_options(args))
    print(f"{len(kb):,} facts, {kb.entity_count:,} entities and {len(kb.relations):,} relations are in {args.out}")
    return 0


def ask(args: Namespace) -> int:
    questions: Iterator[str | InputError] = iter([check_question(question) for question in args.question])
    source = args.questions or (None if args.question or sys.stdin.isatty() else "-")
    if source:
        lines = read_question_lines(source)
        opening = [] if source == "-" else list(islice(lines, 1))  # A missing file is reported before any long work.
        if source != "-" and not opening:
            raise InputError(f"{source} holds no questions.")
        questions = chain(questions, opening, lines)
    kb = KnowledgeBase.load(args.kb or EXAMPLE_KB, _read_options(args))
    _start_torch()
    from mlta.question_answering import CHUNK, pipeline

    qa = pipeline(kb, args.model, min_confidence=args.min_confidence, beam_size=args.beam_size)
    if not args.question and not source:
        _print_answers(qa, _prompted(), 1, args.json, echo=False)
        return 0
    size = 1 if source == "-" and sys.stdin.isatty() else CHUNK
    return _print_answers(qa, questions, size, args.json, echo=bool(source) or len(args.question) > 1)


def _prompted() -> Iterator[str | InputError]:
    print("Type a question. An empty line ends.\n> ", end="", file=sys.stderr, flush=True)
    while line := sys.stdin.readline().strip():
        try:
            yield check_question(line)
        except InputError as error:
            yield error
        print("> ", end="", file=sys.stderr, flush=True)


def _print_answers(
    qa: "KnowledgeBaseQAPipeline", questions: Iterator[str | InputError], size: int, as_json: bool, echo: bool
) -> int:
    status = 0
    while chunk := list(islice(questions, size)):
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
    model.to(best_device())  # type: ignore[arg-type]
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

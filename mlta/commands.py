"""What each command does. Each returns its exit status."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlta import question_input, terminal
from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase, ReadOptions
from mlta.limits import check_question
from mlta.locations import check_model_name
from mlta.user_tables import read_table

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
        more = question_input.from_file(Path(args.questions), args.encoding)
        ready.append(next(more))  # A bad file is reported before any long work.
    elif args.questions or not args.question:
        more = question_input.from_prompt() if sys.stdin.isatty() else question_input.from_standard_input()
        echo = not sys.stdin.isatty()
    qa = _pipeline(args, min_confidence=args.min_confidence, beam_size=args.beam_size, precision=args.precision)
    return _print_answers(qa, chain(ready, more), args.json, echo)


def _pipeline(args: Namespace, **options: Any) -> "KnowledgeBaseQAPipeline":
    examples = read_table(args.examples, _read_options(args)) if args.examples else None
    kb = KnowledgeBase.load(args.kb or None, _read_options(args))
    _start_torch()
    from mlta.question_answering import pipeline

    return pipeline(kb, args.model, examples=examples, **options)


def explain(args: Namespace) -> int:
    from mlta.explaining import check_output

    check_model_name(args.model)
    check_question(args.question)
    check_output(args.out)
    _pipeline(args).explain(args.question).save(args.out)
    logger.info("Wrote %s", args.out)
    return 0


def demo(args: Namespace) -> int:
    check_model_name(args.model)
    kb = KnowledgeBase.load(args.kb or None, _read_options(args))
    _start_torch()
    from mlta.demo import launch

    launch(kb, args.model, args.port, args.examples)
    return 0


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
    from mlta.training.train import Request, train

    inputs = args.data, args.kb, args.model, args.glove, args.set, args.flags, args.pack, _read_options(args)
    train(Request(args.recipe, args.output_dir, *inputs))
    return 0


def _check_outputs(outputs: list[str | None], inputs: list[str | Path]) -> None:
    taken = {Path(source).resolve() for source in inputs}
    for target in map(Path, filter(None, outputs)):
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"{target} cannot be written: it is a folder, or its folder does not exist.")
        if target.resolve() in taken:
            raise InputError(
                f"{target} is an input or another output of this command, or named like a split. Choose another file."
            )
        taken.add(target.resolve())


def evaluate(args: Namespace) -> int:
    from mlta.training import download, question_files

    for name in args.model:
        check_model_name(name)
    data = args.data or download.simplequestions_folder()
    path = question_files.find_split(data, args.split)
    rows = question_files.read_questions(path, _read_options(args))
    _check_outputs([args.predictions, args.report], [path, *question_files.possible_splits(data, args.split), *args.kb])
    seen = (
        question_files.labelled_training(data, _read_options(args)) if args.report and args.split != "train" else None
    )
    sources = args.kb or (None if args.data else download.freebase_sources())
    kb = KnowledgeBase.load(sources, _read_options(args)) if sources else None
    _start_torch()
    from mlta.scoring import proposer_for
    from mlta.training.evaluation import evaluate, load_scorer
    from mlta.training.processes import launched

    with launched() as processes:
        scorers = [load_scorer(name, args.precision, args.search) for name in args.model]
        evaluation = evaluate(scorers, rows, kb, args.min_confidence, args.beam_size, args.candidates, processes)
    if processes.index:
        return 0
    if args.report:
        from mlta.training.report import write_report

        proposer = None if kb is None else proposer_for(scorers[0].processor, kb, args.candidates)
        write_report(args.report, evaluation.rows, evaluation, kb, seen, proposer)
    if args.predictions:
        with Path(args.predictions).open("w") as file:
            file.writelines(f"{json.dumps(prediction)}\n" for prediction in evaluation.predictions)
    if args.json:
        print(json.dumps(evaluation.accuracies))
    else:
        for name, own in evaluation.accuracies.items():
            print(f"{name:<11}{own['accuracy']:>8.2%}  {own['correct']:,} of {own['total']:,}")
    return 0

"""The command line. Each command imports what it needs, so that `--help` and `index` start at once."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from mlta.errors import InputError


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how to read the KB's files (found out by default)")
    group.add_argument("--shape", choices=["triples", "wide", "names"])
    group.add_argument("--name-column", metavar="COLUMN")
    group.add_argument("--alias-column", metavar="COLUMN", action="append", default=[])
    group.add_argument("--separator", metavar="CHARACTER")
    group.add_argument("--encoding")
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    group.add_argument("--language", default="en", help="the preferred language of RDF labels (default: en)")


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser("mlta", description="Answer one-fact questions over a knowledge base (KB).")
    parser.add_argument("--version", action="version", version=version("mlta"))
    commands = parser.add_subparsers(dest="command", required=True)
    summaries = {
        "ask": "answer questions",
        "index": "build a KB folder from files",
        "train": "train a model; further flags go to TrainingArguments",
        "evaluate": "measure a model on labelled questions",
        "explain": "draw how a question was read",
        "demo": "open a page on this machine to try it on",
    }
    ask, index, train, evaluate, explain, demo = (
        commands.add_parser(name, help=text, description=text, allow_abbrev=False) for name, text in summaries.items()
    )
    model_help = "general, simplequestions, a folder or a Hub id"

    ask.add_argument("question", nargs="*", help="without any, questions are prompted for")
    ask.add_argument("--questions", metavar="FILE", help="one a line, or JSON lines; - is standard input")

    index.add_argument("source", nargs="+", help="tables, spreadsheets, JSON, RDF or Freebase files")
    index.add_argument("--out", metavar="DIR", required=True)

    train.add_argument(
        "recipe", choices=["finetune", "mlta", "mlta-paper", "general", "distil", "matchpyramid", "matchpyramid-paper"]
    )
    train.add_argument(
        "--data",
        metavar="PATH",
        action="append",
        default=[],
        help="a file of questions, or a folder of splits (default: download SimpleQuestions)",
    )
    train.add_argument(
        "--model", help="a checkpoint to go on from or to distil, or for general and finetune an encoder"
    )
    train.add_argument("--glove", metavar="FILE", help="for matchpyramid: a file, a name or none (default: glove.6B)")
    train.add_argument("--output-dir", "--output_dir", metavar="DIR", required=True)
    train.add_argument(
        "--set", metavar="NAME=VALUE", action="append", default=[], help="a field of the config or the recipe"
    )
    train.add_argument("--pack", metavar="DIR", help="also write the compact form in which checkpoints ship")

    evaluate.add_argument("--model", required=True, action="append", help=f"{model_help}; several are combined")
    evaluate.add_argument("--data", metavar="PATH", help="a folder or one file (default: download SimpleQuestions)")
    evaluate.add_argument("--split", default="test", metavar="NAME")
    evaluate.add_argument("--predictions", metavar="FILE", help="write one JSON line for each question")
    evaluate.add_argument(
        "--candidates", choices=["words", "paper", "forgiving"], help="the rule that finds them in a KB"
    )
    evaluate.add_argument("--search", choices=["shortlist", "exhaustive"], help="of an instance-based model's pool")
    evaluate.add_argument("--report", metavar="FILE.html", help="write an analysis of the errors")

    explain.add_argument("question")
    explain.add_argument("--out", metavar="FILE", required=True, help="a .png, .svg or .html file")
    demo.add_argument("--port", metavar="N", type=_count, help="default: the first free one from 7860")

    for own in (ask, explain, demo):
        own.add_argument("--model", default="general", help=f"{model_help} (default: general)")
        own.add_argument("--examples", metavar="FILE", help="questions with their relation, which teach at once")
    for own in (ask, train, evaluate, explain, demo):
        own.add_argument("--kb", metavar="PATH", action="append", default=[], help="a file, or a folder made by index")
    for own in (ask, evaluate):
        own.add_argument("--min-confidence", metavar="P", type=_share, help="0 always gives the best stored reading")
        own.add_argument("--beam-size", metavar="N", type=_count, help="subjects kept by the search; 1 is greedy")
        own.add_argument("--precision", choices=["fp32", "bf16", "int8"], help="default: what suits the hardware")
        own.add_argument("--json", action="store_true", help="print JSON")
    for own in commands.choices.values():
        _add_reading_flags(own)
    return parser, commands.choices


def _parse(argv: list[str]) -> argparse.Namespace:
    parser, commands = _parsers()
    if not argv or argv[0] not in commands:
        return parser.parse_args(argv)
    namespace = argparse.Namespace(command=argv[0])
    if argv[0] == "train":
        namespace, namespace.flags = commands["train"].parse_known_args(argv[1:], namespace)
        return namespace
    return commands[argv[0]].parse_intermixed_args(argv[1:], namespace)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(list(sys.argv[1:] if argv is None else argv))
    from mlta import commands, terminal

    logger, notes = logging.getLogger("mlta"), terminal.Notes()
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        terminal.tolerate_any_text()
        status: int = getattr(commands, args.command)(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        logger.error("mlta: %s", error)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(notes)

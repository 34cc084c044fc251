"""Results as text for people."""

import io
import logging
import re
import sys
from collections.abc import Sequence

import regex

from mlta.knowledge import KnowledgeBase
from mlta.results import MAX_NAMESAKES, MAX_PREVIEW, Fact, Result

RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
_SHOWN = 10
_LONGEST = 100
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """A KB's text must not move the cursor or recolour the terminal, so control characters are spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tolerate_any_text() -> None:
    """Spell out what the terminal's encoding lacks, and let a line of bad bytes fail alone."""
    for stream, errors in ((sys.stdout, "backslashreplace"), (sys.stdin, "surrogateescape")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)


class Notes(logging.Handler):
    """Progress and errors, on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        print("\n".join(map(plain, record.getMessage().split("\n"))), file=sys.stderr)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def _more(items: Sequence[object], cap: int | None = None) -> str:
    """The count of what is not shown. A list that has reached its cap may have been cut before."""
    return f"and {'at least ' if len(items) == cap else ''}{len(items) - _SHOWN:,} more"


def listed(items: Sequence[str], cap: int | None = None) -> str:
    """The first few items, and a count of the rest."""
    return "; ".join(items[:_SHOWN]) + (f" {_more(items, cap)}" if len(items) > _SHOWN else "")


def arrow(kb: KnowledgeBase, subject: str, edge: int, values: str = "?") -> str:
    """A fact in the direction in which the KB stores it."""
    ends = [_short(subject), values]
    text = f" → {_short(kb.relation_labels[edge >> 1])} → ".join(reversed(ends) if edge & 1 else ends)
    # Arabic or Hebrew on both sides of an arrow would change places, and the fact would read backwards.
    return text.replace("→", "\N{LEFT-TO-RIGHT MARK}→") if regex.search(RIGHT_TO_LEFT, text) else text


def statement(fact: Fact, kb: KnowledgeBase) -> str:
    """A result's fact, or an alternative's."""
    values = listed(list(map(_short, fact["answers"])), None if "status" in fact else MAX_PREVIEW)
    return arrow(kb, str(fact["subject"]), kb.edge(fact["relation"] or "", fact["inverse"]) or 0, values or "?")


def _known(result: Result, kb: KnowledgeBase) -> list[str]:
    """What could be asked instead: the subject's relations or, without a subject, some names."""
    if result["status"] == "unknown_entity":
        names = [_short(kb.names[node]) for node in range(0, kb.entity_count, kb.entity_count // 3 + 1)]
        return [f"the KB has names such as: {listed(names)}"] if names else []
    if result["subject_id"] is None or (node := kb.node(result["subject_id"])) is None:
        return []
    edges, subject = kb.edges_of(node), _short(str(result["subject"]))
    labels = ([_short(kb.relation_labels[edge >> 1]) for edge in edges if edge % 2 == side] for side in (0, 1))
    return [
        f"{subject} {verb}: {listed(own)}" for verb, own in zip(("has", "is a value of"), labels, strict=True) if own
    ]


def describe(result: Result, kb: KnowledgeBase) -> list[str]:
    """The answer, then its fact and source. A refusal says why, what comes nearest and what the KB does know."""
    status, alternatives = result["status"], result["alternatives"]
    if status == "answered":
        source = f"{listed(result['sources'])}; confidence {result['confidence']:.2f}"
        return [listed(result["answers"]), f"{statement(result, kb)}  ({source})"]
    lines = [f"No answer ({status}): {result['reason']}."]
    if status == "no_such_fact" and result["relation"] is not None:
        lines.append(f"looked for: {statement(result, kb)}")
    tied = status == "ambiguous"
    for other in alternatives[: _SHOWN if tied else 1]:
        details = [f"{name}: {_short(', '.join(values))}" for name, values in other["details"].items()]
        source = "; ".join([*details, listed(other["sources"], MAX_PREVIEW)])
        lines.append(f"{'' if tied else 'nearest: '}{statement(other, kb)}  ({source})")
    if tied and len(alternatives) > _SHOWN:
        lines.append(_more(alternatives, MAX_NAMESAKES))
    return lines + _known(result, kb)


def render(result: Result, kb: KnowledgeBase) -> str:
    """The description, safe to print."""
    hint = ["--json lists every value"] if len(result["answers"]) > _SHOWN else []
    return "\n  ".join(map(plain, describe(result, kb) + hint))

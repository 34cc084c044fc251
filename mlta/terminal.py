"""Results as text for people."""

import io
import logging
import re
import sys
from typing import TYPE_CHECKING

from mlta.knowledge import KnowledgeBase

if TYPE_CHECKING:
    from mlta.results import Alternative, Fact, Result

_SHOWN = 10
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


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


def _listed(items: list[str], separator: str = "; ") -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return separator.join(items[:_SHOWN]) + more


def _statement(fact: "Fact | Alternative", kb: KnowledgeBase) -> str:
    ends = [str(fact["subject"]), _listed(fact["answers"]) or "?"]
    label = kb.relation_labels[(kb.edge(fact["relation"] or "") or 0) >> 1]
    return f" → {label} → ".join(reversed(ends) if fact["inverse"] else ends)


def render(result: "Result", kb: KnowledgeBase) -> str:
    """The answer, then its fact and source. A refusal says why, and what comes nearest."""
    if result["status"] == "answered":
        source = f"{_listed(result['sources'], ', ')}; confidence {result['confidence']:.2f}"
        lines = [_listed(result["answers"]), f"  {_statement(result, kb)}  ({source})"]
    else:
        lines = [f"No answer ({result['status']}): {result['reason']}."]
        if result["status"] == "no_such_fact":
            lines.append(f"  looked for: {_statement(result, kb)}")
        for other in result["alternatives"][: _SHOWN if result["status"] == "ambiguous" else 1]:
            details = [f"{name}: {', '.join(values)}" for name, values in other["details"].items()]
            opening = "" if result["status"] == "ambiguous" else "nearest: "
            lines.append(f"  {opening}{_statement(other, kb)}  ({'; '.join([*details, *other['sources'][:1]])})")
    return "\n".join(map(plain, lines))

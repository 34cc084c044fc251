"""What kind of thing a value is, as far as its spelling tells."""

import re
from collections import Counter
from collections.abc import Iterable

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_KINDS = {
    "yes": r"yes|no|true|false|y|n",
    "email": r"\S+@\S+\.\w+",
    "link": r"(https?://|www\.)\S+",
    "date": rf"\d{{4}}-\d\d(-\d\d.*)?|\d\d?[./-]\d\d?[./-]\d{{2,4}}( .*)?|(\d\d?[ -])?{_MONTH}[ -](\d\d?,? )?\d{{2,4}}",
    "year": r"1[5-9]\d\d|20\d\d",
    "time": r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?",
    "money": r"[$€£¥] ?[\d.,]+ ?[a-z]{0,2}|[\d., ]+([$€£¥]|eur|usd|gbp)",
    "percent": r"[\d.,]+ ?%",
    "number": r"[-−]?(0|[1-9]\d*)([., ]\d+)*( ?[^\W\d]{1,6})?",
    "code": r"\S*\d\S*|[+\d() -]+",
}
_PATTERN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), re.IGNORECASE)


def kind_of(values: Iterable[str]) -> str:
    """The most common kind among the values: one of `_KINDS`, "name" or "text"."""
    kinds = Counter(map(_kind, values))
    return max(kinds, key=kinds.__getitem__, default="")


def _kind(value: str) -> str:
    if found := _PATTERN.fullmatch(value[:200]):
        return str(found.lastgroup)
    return "name" if value[:1].isupper() else "text"

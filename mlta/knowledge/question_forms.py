"""The English forms that ask for more than one fact: negation, yes or no, counts, comparisons and other times."""

import re
from collections.abc import Sequence

from mlta.knowledge.value_kinds import kind_of

_NEGATION = re.compile(
    r"\b(not|never|without|except|excluding|besides|other than|apart from|no longer|cannot|neither|non"
    r"|(?:(?<=have )|(?<=has )|(?<=with ))no|(is|are|was|were|do|does|did|has|have|had|wo|ca|could|would|should)n ?t)\b"
)
_CHATTER = re.compile(
    r"\b(i|we) (do not|don ?t|can ?t|cannot|can not) (know|remember|recall|find)\b ?|\bnot sure\b ?"
    r"|^((hey|hi|hello|ok|okay|so|and|please|sorry|btw|quick question) )+"
)
_YES_OR_NO = re.compile(
    r"^(is|are|was|were|does|did|do|has|have|had|can|could|will|would|should) "
    r"(?!(you|u|i|there|any\w*|some\w*)\b|we (have|know|stock|got)\b)|\b(know|me|check|wonder|see) (if|whether)\b"
)
_OPEN = re.compile(r"\b(who|whom|whose|what|which|when|where|how|or|any\w*)\b")
_COUNT = re.compile(r"\bhow many\b|^count\b|^(what (is|s) )?(the )?(total )?number of (?!(the )?x\b)")
_AMOUNT = re.compile(r"\W*((up to|about|approx|ca|max)\W+)?\d", re.IGNORECASE)
_COMPARISON = re.compile(r"\b(than|compared?|versus|vs|difference between)\b")
_SELECTION = re.compile(
    r"\b(most|least|fewest|best|worst|average|total|sum"
    r"|(?!interest|request|harvest|forest|contest|manifest|suggest|invest|priest)\w{3,}est)\b"
)
_OTHER_TIME = re.compile(
    r"\b((last|next|previous) (year|month|week|season|summer|winter|spring|autumn|quarter)(?! to\b)|ago|yesterday"
    r"|tomorrow|(?<!is )(?<!are )(?<!was )(?<!were )(?<!s )used to|previously|formerly|former|previous)\b"
)
_LABELS_OF_THE_PAST = {"prev", "previous", "previously", "former", "formerly", "old", "prior", "maiden"}
_NO_RELATION = re.compile(r"((who|what) (is|s|was) |(tell me )?about )?(the )?x")
_WHAT_IT_IS = re.compile(
    r"type|kind|categor|class|instance|title|role|job|occupation|profession|position|descri|defin|mean"
)


def beyond_one_fact(text: str, label: Sequence[str], answers: list[str], inverse: bool) -> str | None:
    """What the question asks for that these answers are not.

    `text` is its folded words with "x" for each name, and `label` is the relation's words, which excuse themselves.
    """

    def asks(pattern: re.Pattern[str]) -> bool:
        return any(not set(found[0].split()) <= set(label) for found in pattern.finditer(text))

    text = _CHATTER.sub("", text)
    if not inverse and _NO_RELATION.fullmatch(text) and not any(map(_WHAT_IT_IS.match, label)):
        return "it does not say which fact is wanted"
    if asks(_NEGATION):
        return "it is negated"
    if _YES_OR_NO.search(text) and not _OPEN.search(text) and kind_of(answers) != "yes":
        return "it asks for yes or no"
    if _COUNT.search(text) and (inverse or len(answers) > 1 or not _AMOUNT.match(answers[0])):
        return "it asks for a count"
    if asks(_COMPARISON) or ((inverse or len(answers) > 1) and asks(_SELECTION)):
        return "it asks for a comparison"
    if asks(_OTHER_TIME) and _LABELS_OF_THE_PAST.isdisjoint(label):
        return "it asks about another time"
    return None

"""A relation's name as words and characters, however it was spelled."""

import re
from functools import lru_cache
from itertools import pairwise

_PATH = re.compile(r"(/[\w.]+){2,}")
_WORD = re.compile(r"[^\s_/.\-:]+")


@lru_cache(maxsize=1 << 16)
def relation_words(name: str) -> tuple[str, ...]:
    """`birthPlace`, `BIRTH_PLACE` and `Birth place` all give ("birth", "place")."""
    padded = f" {name} "
    spaced = "".join(
        f" {here}" if here.isupper() and (before.islower() or (before.isupper() and _lower_run(after))) else here
        for (before, here), after in zip(
            pairwise(padded), (padded[i : i + 2] for i in range(2, len(padded))), strict=False
        )
    )
    return tuple(_WORD.findall(spaced.lower())) or (name,)


def _lower_run(text: str) -> bool:
    """Whether a word begins here, as in `HTTPPort`, and not a plural, as in `CPUs`."""
    return len(text) == 2 and text.isalpha() and text.islower()


def relation_path(name: str) -> str:
    """The name in Freebase's style, which the character model reads: `Directed by` gives `/directed_by`."""
    return name if _PATH.fullmatch(name) else "/" + "_".join(relation_words(name))


def level_tokens(name: str, level: str) -> list[str]:
    """The relation as a whole, as words with their separators, or as characters."""
    path = relation_path(name)
    if level == "relation":
        return [path]
    return re.findall(r"[^/_.]+|.", path) if level == "word" else list(path)


def relation_phrase(name: str) -> str:
    """The words that a pretrained encoder reads. A Freebase path keeps its last type and property."""
    if _PATH.fullmatch(name):
        steps = [step.split("/") for step in name.split("./")]
        name = " ".join([*steps[0][-2:], *(step[-1] for step in steps[1:])])
    return " ".join(relation_words(name))

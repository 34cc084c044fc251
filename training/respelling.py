"""Headings, names and questions as people type them."""

import random
import re
import string

_OPENINGS = ["can you tell me", "hey,", "quick question:", "do you know", "please tell me", "remind me", "hi,",
             "i need to know", "ok so", "could you check", "look up", "any idea", "i forget,"]  # fmt: skip
_CLOSINGS = ["please", "again", "thanks", "pls", "exactly", "now", "at the moment", "here", "currently", "on file"]


def heading(name: str, rng: random.Random) -> str:
    """One way to head a column. The processor reads camelCase and UPPER_SNAKE as words; run-together ones it cannot."""
    words, draw = name.split(), rng.random()
    if draw < 0.05:
        words = [word if len(word) < 6 else rng.choice([word[:3], word[:4], _without_vowels(word)]) for word in words]
    elif draw < 0.08:
        words = ["".join(words)]
    elif draw < 0.11 and not re.search(r"\b(by|to|in|of|on|at|for|from|with|has|is)\b|s$|ed$", name):
        words = ["has", *words]
    styles = [" ".join(words).title(), "_".join(words).upper(), words[0] + "".join(map(str.title, words[1:]))]
    return rng.choice(styles)


def _without_vowels(word: str) -> str:
    return word[0] + re.sub("[aeiou]", "", word[1:])


def made_up_heading(rng: random.Random) -> str:
    """An abbreviation that no encoder knows, which can be matched by its letters alone."""
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 5)))


def slip(text: str, rng: random.Random) -> str:
    """Drop, double or swap one letter of a long word."""
    words = list(re.finditer("[A-Za-z]{6,}", text))
    if not words:
        return text
    word = rng.choice(words)
    at = rng.randrange(word.start() + 1, word.end() - 2)
    return text[:at] + rng.choice([text[at + 1], text[at] * 2 + text[at + 1], text[at + 1] + text[at]]) + text[at + 2 :]


def mention(name: str, rng: random.Random) -> str:
    """A name whole, in part or misspelt."""
    draw, words = rng.random(), name.split()
    if draw < 0.25 and len(words) > 1:
        return rng.choice([words[0], words[-1], " ".join(words[:2])])
    return slip(name, rng) if draw > 0.9 else name


def casual(template: str, rng: random.Random) -> str:
    """A question with chatter around it, a slip in it, or its small words and apostrophes left out."""
    if rng.random() < 0.04:
        template = slip(template, rng)
    if rng.random() < 0.05:
        template = re.sub(r"\b(the|a|an|is|are) ", "", template)
    if rng.random() < 0.15:
        template = template.replace("'", "")
    elif rng.random() < 0.3:
        template = re.sub(r"\b(what|who|where|when)'s", r"\1 is", template)
    if rng.random() < 0.06:
        template = f"{rng.choice(_OPENINGS)} {template}"
    if rng.random() < 0.06:
        template = f"{template} {rng.choice(_CLOSINGS)}"
    return template

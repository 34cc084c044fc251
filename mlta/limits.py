"""What counts as a question, and how many are held at once."""

import unicodedata

from mlta.errors import InputError

MAX_QUESTION_LENGTH = 400
_MAX_DECOMPOSED = 500
"""A Korean syllable is up to three tokens, and an encoder has 512 positions."""
CHUNK = 2048


def check_question(question: object, where: str = "") -> str:
    """Return the question, or raise `InputError` if it is no text, empty or too long."""
    if not isinstance(question, str):
        problem = f"A question must be text, not {type(question).__name__}."
    elif not question.strip():
        problem = "The question is empty."
    elif len(question) > MAX_QUESTION_LENGTH:
        problem = f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_LENGTH}."
    elif not question.isascii() and any("\ud800" <= character <= "\udfff" for character in question):
        problem = "The question holds bytes that are not text. Pass it as UTF-8."
    elif not question.isascii() and (parts := len(unicodedata.normalize("NFKD", question))) > _MAX_DECOMPOSED:
        problem = f"The question has {parts:,} characters once they are decomposed; the limit is {_MAX_DECOMPOSED}."
    else:
        return question
    raise InputError(f"{where}: {problem}" if where else problem)

"""The spellings of Freebase's ids."""

import re

_PREFIX = re.compile(r"(?:https?://)?(?:www\.freebase\.com|rdf\.freebase\.com/ns)|fb:|ns:")


def freebase_id(text: str) -> str:
    """An id or relation in any of its usual spellings, as `/m/04whkz5` or `/book/written_work/subjects`."""
    text = text.strip().strip("<>")
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    text = text.lstrip("/")
    return "/" + (text if "/" in text else text.replace(".", "/"))

"""The everyday words by which headers and relations say what they are."""

import re

from mlta.knowledge.text import split_camel_case

NAME = frozenset(
    {"name", "full name", "fullname", "display name", "preferred label", "pref label", "entity name", "common name"}
    | {
        "nom",
        "nombre",
        "nome",
        "naam",
        "namn",
        "navn",
        "nazwa",
        "имя",
        "название",
        "名称",
        "姓名",
        "名前",
        "氏名",
        "이름",
    }
)
TITLE = frozenset({"title", "label", "titel", "titre", "titulo", "título", "titolo", "bezeichnung"})
GIVEN = frozenset({"first name", "firstname", "first", "given name", "given", "forename", "fname", "vorname", "prénom"})
FAMILY = frozenset({"last name", "lastname", "last", "family name", "family", "surname", "lname", "nachname", "nom"})
KEY = frozenset({"id", "identifier", "key", "code", "no", "nr", "num", "number", "ref", "sku", "uid", "uuid", "#"})
_ALIAS = re.compile(
    r"(has )?(alias(es)?|aka|a k a|(also |formerly )?(known as|called)|goes by|nick ?names?|synonyms?|acronyms?"
    r"|abbreviations?|abbr|abbrev|(alt|alternate|alternative|other|short|former|previous|preferred|maiden)"
    r" (name|title|label)s?)( s)?"
)


def plain(text: str) -> str:
    """`alsoKnownAs` and `ALSO_KNOWN_AS` as `also known as`."""
    return " ".join(re.findall(r"[^\W_]+|#", split_camel_case(text))).casefold()


def is_alias(header: str) -> bool:
    return bool(_ALIAS.fullmatch(plain(header)))


def is_key(header: str) -> bool:
    return plain(header).rpartition(" ")[2] in KEY


def is_number(text: str) -> bool:
    """Whether the text is a number, amount, date or time: digits, and no letters."""
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def singular(word: str) -> str:
    if word.endswith(("ss", "us", "is", "series", "species")) or len(word) < 4:
        return word
    return re.sub(r"ies$", "y", word).removesuffix("s")

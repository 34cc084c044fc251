"""What the common RDF vocabularies' terms mean to a reader."""

from urllib.parse import unquote

from mlta.knowledge.readers import words

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DIRECT_CLAIM = "http://wikiba.se/ontology#directClaim"
_ROLES = {
    # These give names and nothing else.
    "name": {"label", "pref label", "preferred label", "name", "fn"},
    "alt": {"alt label", "hidden label"},
    # These give names, and stay facts. So does the role "alias".
    "title": {"title", "headline", "full name", "legal name", "official name", "display name"},
    "given": words.GIVEN - {"first", "given"} | {"givenname"},
    "family": words.FAMILY - {"last", "family", "nom"},
    # The object of these is an address to be shown whole, unless the graph describes it.
    "address": {"see also", "url", "homepage", "website", "page", "mbox", "image", "depiction", "logo"}
    | {"license", "email", "exact match", "close match"},
}


def local_name(iri: str) -> str:
    """The last part of an IRI, decoded."""
    trimmed = iri.rstrip("/#")
    cut = max(trimmed.rfind("#"), trimmed.rfind("/"))
    return unquote(trimmed[(cut if cut >= 0 else trimmed.rfind(":")) + 1 :]) or iri


def role(predicate: str) -> str:
    name = words.plain(local_name(predicate))
    if name == "title" and ("foaf" in predicate or "vcard" in predicate):  # Dr, or a job.
        return ""
    if name.endswith("same as"):  # also under an owl: prefix that lacks its "#"
        return "address"
    found = next((role for role, names in _ROLES.items() if name in names), "")
    return found or ("alias" if words.is_alias(name) or name == "nick" else "")

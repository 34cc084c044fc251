"""Parsing RDF files into batches of statements, with nothing fetched from the network."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from mlta.errors import InputError
from mlta.knowledge.readers.json_tables import parse_json
from mlta.knowledge.readers.nested import MAX_DEPTH
from mlta.knowledge.readers.text import check_unpacked, read_blocks, read_whole

STATEMENTS = pa.schema(
    [("s", pa.string()), ("p", pa.string()), ("o", pa.string()), ("lang", pa.string()), ("line", pa.int32())]
)  # `lang` is null where the object is a node, and empty for a literal with no language.
MAX_ENTITY = 2000  # characters that an XML entity stands for
_BATCH = 100_000
_SCHEMA_ORG = re.compile(r"https?://(www\.)?schema\.org(/(docs/jsonldcontext\.json(ld)?)?)?")
_SCHEMA_CONTEXT = {"@vocab": "http://schema.org/", "schema": "http://schema.org/", "id": "@id", "type": "@type"}
_TERM = r"(?:<[^\s<>]*>|[\w-]*:[\w.%-]*\w)"
# A blank line and three terms follow, which is never valid after a semicolon.
_UNCLOSED = re.compile(rf""";(?=[ \t]*\n\s*\n{_TERM}\s+(?:{_TERM}|a)\s+[\w<"':\[(])""")
_TOO_DEEP = re.compile(rf"\)>>(?:\s*\)>>){{{MAX_DEPTH}}}")
_POSITION = re.compile(r"^Parser error (at|between) line \d+[^:]*: ")


def read_statements(path: Path, syntax: str, number: int, encoding: str | None, notes: list[str]) -> Iterator[pa.Table]:
    """`syntax` is the format's usual extension. `number` keeps this file's blank nodes apart from others'.

    `notes` gains what the user should know of how the file was read.
    """
    anonymous: dict[str, int] = {}

    def node(term: Any) -> str:
        if isinstance(term, NamedNode):
            return term.value
        if not isinstance(term, BlankNode):  # a quoted triple
            return f"<<{term}>>"
        # The parser gives random labels to nodes that have none. Line formats label all, and may have millions.
        return (
            f"_:{number}-{term.value if syntax in ('nt', 'nq') else anonymous.setdefault(term.value, len(anonymous))}"
        )

    def statement(quad: Quad, line: int) -> tuple[str, str, str, str | None, int]:
        term = quad.object
        if isinstance(term, Literal):
            return node(quad.subject), quad.predicate.value, term.value, (term.language or "").lower(), line
        return node(quad.subject), quad.predicate.value, node(term), None, line

    statements = (statement(quad, line) for quad, line in _quads(path, syntax, encoding, notes))
    while batch := list(islice(statements, _BATCH)):
        yield pa.table(list(map(list, zip(*batch, strict=True))), schema=STATEMENTS)


def _quads(path: Path, syntax: str, encoding: str | None, notes: list[str]) -> Iterator[tuple[Quad, int]]:
    if syntax in ("nt", "nq"):
        for first, block in _blocks(path, encoding):
            lines = [n for n, line in enumerate(block.split("\n"), first) if line.lstrip()[:1] not in ("", "#")]
            yield from zip(_parsed(block, path, syntax, first), lines, strict=False)
    elif syntax == "jsonld":
        document = _offline(parse_json(read_whole(path, encoding), str(path)), path)
        yield from zip(_parsed(json.dumps(document), path, syntax, None), repeat(0))
    elif syntax == "rdf":
        yield from zip(_parsed(_safe_xml(read_whole(path, encoding), path), path, syntax, 1), repeat(0))
    else:
        with tempfile.TemporaryFile() as mended:
            mended.writelines(_closed(block, first, notes).encode() for first, block in _blocks(path, encoding))
            mended.seek(0)
            yield from zip(_parsed(mended, path, syntax, 1), repeat(0))


def _blocks(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """The parser has no limit of its own for triples within triples."""
    for first, block in read_blocks(path, encoding):
        if _TOO_DEEP.search(block):
            raise InputError(f"{path}: triples are nested more than {MAX_DEPTH} deep. Flatten them.")
        yield first, block


def _closed(block: str, first_line: int, notes: list[str]) -> str:
    """Turtle with a common slip put right: a subject's last statement ends in `;` instead of `.`."""

    def close(slip: re.Match[str]) -> str:
        if not notes:
            line = first_line + block.count("\n", 0, slip.start())
            notes.append(f"';' before a new subject was read as '.', first on line {line}")
        return "."

    return _UNCLOSED.sub(close, block)


def _parsed(text: Any, path: Path, syntax: str, first_line: int | None) -> Iterable[Quad]:
    format_ = RdfFormat.from_extension(syntax)
    assert format_ is not None
    try:
        yield from parse(text, format_, base_iri=f"file:///{quote(path.name)}", lenient=True)
    except (SyntaxError, MemoryError) as error:  # The second is for a single term of many megabytes.
        line = getattr(error, "lineno", None)
        where = f"{path}, line {first_line + line - 1}" if line and first_line else path
        problem = _POSITION.sub("", getattr(error, "msg", str(error)))
        raise InputError(f"{where}: not valid {format_.name} ({problem}). Fix it, or export it again.") from error


def _offline(value: Any, path: Path, in_context: bool = False, depth: int = 0) -> Any:
    """JSON-LD with schema.org's context written out. Any other remote context is refused."""
    if depth > 100:
        raise InputError(f"{path}: values are nested more than 100 deep. Export it as Turtle or N-Triples.")
    if isinstance(value, list):
        return [_offline(item, path, in_context, depth + 1) for item in value]
    if isinstance(value, dict):
        return {
            key: 1.1 if key == "@version" else _offline(item, path, key in ("@context", "@import"), depth + 1)
            for key, item in value.items()
        }
    if in_context and isinstance(value, str):
        if not _SCHEMA_ORG.fullmatch(value):
            raise InputError(f"{path}: the context {value} is not fetched. Put its content into the file's @context.")
        return _SCHEMA_CONTEXT
    return value


def _safe_xml(text: str, path: Path) -> str:
    """Decoded XML whose entities are all short and in the file."""
    sizes: dict[str, int] = {}
    for name, value in re.findall(r"""<!ENTITY\s*(?:%\s*)?(\S+)\s+("[^"]*"|'[^']*')?""", text):
        sizes[name] = len(value) + sum(sizes.get(inner, 0) for inner in re.findall(r"&([^;&]+);", value))
        if not value or sizes[name] > MAX_ENTITY:
            problem = f"is over {MAX_ENTITY:,} characters" if value else "refers to another file, which is not fetched"
            raise InputError(f"{path}: the XML entity {name!r} {problem}. Write its text in place.")
    check_unpacked(path, sum(size * text.count(f"&{name};") for name, size in sizes.items()))
    return re.sub(r"^\s*<\?xml[^>]*>", "", text)  # The declared encoding no longer applies.

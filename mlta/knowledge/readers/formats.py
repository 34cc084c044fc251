"""Telling a file's format from its name and its first text."""

import re
from pathlib import Path

from mlta.errors import InputError
from mlta.knowledge.readers import freebase
from mlta.knowledge.readers.text import check_whole, extension, read_start

RDF_SYNTAXES = ("ttl", "nt", "nq", "trig", "n3", "rdf", "jsonld")
_BINARY = {".xlsx": "excel", ".xlsm": "excel", ".xltx": "excel", ".parquet": "parquet", ".pq": "parquet"}
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".tar", ".tgz", ".7z", ".pdf", ".docx", ".db", ".sqlite")
_TURTLE = re.compile(r"(@prefix|@base)\s|(PREFIX\s+\S*:|BASE)\s*<|(<\w+:[^\s>]*>|_:\S+)\s+<[^\s>]+>\s.*\.\s*(\n|$)")


def file_format(path: Path, encoding: str | None) -> str:
    """One of `RDF_SYNTAXES`, or excel, parquet, freebase facts, freebase names, json or delimited."""
    suffix = extension(path)
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files are not read. Unpack it, or save it as .xlsx or .csv.")
    if suffix in _BINARY:
        return _BINARY[suffix]
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file, and give that.")
    check_whole(path)
    start = read_start(path, encoding).lstrip()
    if "\0" in start:
        raise InputError(f"{path} has NUL characters, so it is not plain text. Export it as CSV, or give --encoding.")
    if freebase.holds_facts(start):
        return "freebase facts"
    if freebase.holds_names(start):
        return "freebase names"
    if suffix[1:] in RDF_SYNTAXES:
        return suffix[1:]
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'(\[\s*)?\{\s*"', start):
        return "jsonld" if re.search(r'"@(context|graph)"\s*:|"@id"\s*:\s*"\w+:', start) else "json"
    if re.match(r"<(\?xml|!|html|rdf:RDF)", start):
        if "22-rdf-syntax-ns" not in start:
            raise InputError(f"{path} is XML or HTML, but not RDF/XML. Export it as CSV, JSON or RDF.")
        return "rdf"
    return "ttl" if _TURTLE.match(re.sub(r"^(#.*\s*)+", "", start)) else "delimited"

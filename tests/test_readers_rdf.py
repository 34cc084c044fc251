import gzip
import json

import pytest
from pyoxigraph import RdfFormat, parse, serialize
from test_readers_support import read, write

from mlta.errors import InputError

E = "http://example.org/"
PREFIXES = f"""@prefix : <{E}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
"""
GRAPH = f"""{PREFIXES}
:a rdfs:label "Wien"@de, "Vienna"@en ; skos:altLabel "Dream City"@en ; :motto "ja"@de, "yes"@en ;
    :areaKm 414.60 ; :P1 :b ; :twin :S%C3%A3o_Paulo ; foaf:homepage <http://example.com/x> .
:b foaf:givenName "Ann" ; foaf:familyName "Ash" .
:prop1 rdfs:label "mayor"@en ; <http://wikiba.se/ontology#directClaim> :P1 .
:twin rdfs:label "twin town" ; rdfs:range :City .
"""


@pytest.mark.parametrize("suffix", ["ttl", "nt", "rdf", "jsonld"])
def test_graph(tmp_path, suffix):
    text = serialize(parse(GRAPH, RdfFormat.TURTLE), format=RdfFormat.from_extension(suffix))
    result = read(write(tmp_path, f"kb.{suffix}.gz", gzip.compress(text)))
    assert {(result.labels[r], o) for s, r, o in result.facts if s == E + "a"} == {
        ("motto", "yes"),
        ("areaKm", "414.60"),
        ("mayor", E + "b"),
        ("twin town", E + "S%C3%A3o_Paulo"),
        ("homepage", "http://example.com/x"),
    }
    assert {s for s, _, _ in result.facts} == {E + "a", E + "b"}
    assert len(result.links) == 2
    assert result.names(E + "a") == ["Vienna", "Wien", "Dream City"]
    assert result.names(E + "b") == ["Ann Ash"]
    assert result.names(E + "S%C3%A3o_Paulo") == ["São Paulo"]


def test_language(tmp_path):
    result = read(write(tmp_path, "kb.ttl", GRAPH), language="de")
    assert result.names(E + "a")[0] == "Wien"
    assert result.values(E + "a", E + "motto") == {"ja"}


def test_blank_nodes_and_collections(tmp_path):
    text = PREFIXES + ':a :at [ :street "Elm St" ; :city "Oslo" ] ; :has ( :b "c" ) .'
    paths = [write(tmp_path, name, text) for name in ("1.ttl", "2.ttl")]
    result = read(*paths)
    assert result.rows == read(*paths).rows
    assert [result.names(node) for node in result.values(E + "a", E + "at")] == [["Elm St, Oslo"]] * 2
    assert result.values(E + "a", E + "has") == {E + "b", "c"}


def test_lines_and_labels_in_another_file(tmp_path):
    facts = write(tmp_path, "kb.nt", f"# a comment\n\n<{E}a> <{E}r> <{E}b> .\n")
    result = read(facts, write(tmp_path, "labels.ttl", PREFIXES + ':a rdfs:label "Oslo" .'))
    assert [row["line"] for row in result.rows] == [3]
    assert result.names(E + "a") == ["Oslo"]


def test_semicolon_before_a_new_subject(tmp_path):
    result = read(write(tmp_path, "kb.ttl", PREFIXES + ":a :r :b ;\n\n:s\n  :c ;\n\n:d\n  :r :e ."))
    assert result.facts == {(E + "a", E + "r", E + "b"), (E + "a", E + "s", E + "c"), (E + "d", E + "r", E + "e")}
    assert "line 6" in result.said


@pytest.mark.parametrize("suffix", ["nt", "ttl"])
def test_syntax_error(tmp_path, suffix):
    with pytest.raises(InputError, match="line 2: not valid"):
        read(write(tmp_path, f"kb.{suffix}", f"<{E}a> <{E}r> <{E}b> .\n<{E}a> oops .\n"))


def test_json_ld_contexts(tmp_path):
    document = {"@context": "https://schema.org", "@id": E + "a", "name": "Oslo", "size": 1.5}
    result = read(write(tmp_path, "kb.json", json.dumps(document)))
    assert result.facts == {(E + "a", "http://schema.org/size", "1.5")}
    assert result.names(E + "a") == ["Oslo"]
    with pytest.raises(InputError, match="not fetched"):
        read(write(tmp_path, "kb.json", json.dumps(document | {"@context": "context.jsonld"})))


def test_xml_entities(tmp_path):
    def xml(entities):
        text = f"""<?xml version="1.0"?><!DOCTYPE rdf:RDF [{entities}]>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="{E}">
        <rdf:Description rdf:about="{E}a"><e:r>&x;</e:r></rdf:Description></rdf:RDF>"""
        return write(tmp_path, "kb.owl", text)

    assert read(xml('<!ENTITY x "v">')).facts == {(E + "a", E + "r", "v")}
    for entities in ('<!ENTITY x SYSTEM "other.txt">', f'<!ENTITY y "{"v" * 100}"><!ENTITY x "{"&y;" * 100}">'):
        with pytest.raises(InputError, match="XML entity 'x'"):
            read(xml(entities))

import gzip
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from mlta import InputError, KnowledgeBase
from mlta.knowledge import build
from mlta.knowledge.mentions import find_mentions

TRIPLES = "subject,relation,object\nAda,wrote,Notes\nAda,wrote,Letters\nAda,wrote,Notes\nBo,wrote,Notes\n"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "facts.csv"
    path.write_text(TRIPLES)
    return path


def names(values):
    return [value.name for value in values]


def test_facts_go_both_ways_count_once_and_cite_their_line(source, tmp_path):
    KnowledgeBase.build(source, tmp_path / "kb")
    kb = pickle.loads(pickle.dumps(KnowledgeBase.load(tmp_path / "kb")))
    assert len(kb) == 3
    assert [(v.name, v.source) for v in kb.follow("Ada", "wrote")] == [
        ("Notes", "facts.csv:2"),
        ("Letters", "facts.csv:3"),
    ]
    assert names(kb.follow("Notes", "wrote", inverse=True)) == ["Ada", "Bo"]
    assert kb.follow("Nobody", "wrote") == kb.follow("Ada", "read") == kb.follow("Notes", "wrote") == []


def test_freebase_ids_stay_apart_from_names(tmp_path):
    facts, labels = tmp_path / "fb.txt.gz", tmp_path / "names.txt"
    site = "www.freebase.com"
    facts.write_bytes(gzip.compress(f"{site}/m/01\t{site}/a/b/c\t{site}/m/02 {site}/m/03\n".encode()))
    lines = [("01", "type.object.name", "Twin"), ("02", "type.object.name", "Twin"), ("01", "common.topic.alias", "Él")]
    labels.write_text("".join(f'<fb:m.{key}>\t<fb:{kind}>\t"{name}"\t.\n' for key, kind, name in lines), "utf-8")
    kb = KnowledgeBase.load([facts, labels])
    assert (kb.find("twin"), kb.find("el"), kb.find("m 03")) == (["/m/01", "/m/02"], ["/m/01"], [])
    assert names(kb.follow("/m/01", "/a/b/c")) == ["Twin", "/m/03"]


def test_spellings_of_a_relation_are_one_but_symbols_and_iris_are_not(tmp_path):
    spellings = ["Twin town", "twin_town", "ＴＷＩＮ  TOWN"]
    kb = KnowledgeBase.load([("Oslo", relation, f"T{n}") for n, relation in enumerate([*spellings, "T", "t"])])
    assert kb.relations == ["Twin town", "T", "t"]
    assert [names(kb.follow("Oslo", relation)) for relation in spellings] == [["T0", "T1", "T2"]] * 3
    assert "'twin_town' as 'Twin town'" in kb.understood[-1]
    (tmp_path / "kb.nt").write_text('<a:x> <a:birthPlace> "1" .\n<a:x> <a:birthplace> "2" .\n')
    assert names(KnowledgeBase.load(tmp_path / "kb.nt").follow("a:x", "a:birthPlace")) == ["1"]


def test_a_file_is_indexed_once_and_again_when_it_changes(source):
    def version():
        return json.loads((KnowledgeBase.load(source).folder / "kb.json").read_text())["data"]

    assert version() == version()
    before = source.stat()
    source.write_text(TRIPLES.replace("Letters", "Sonnets"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names(KnowledgeBase.load(source).follow("Ada", "wrote")) == ["Notes", "Sonnets"]


def test_an_interrupted_build_leaves_the_earlier_index_whole(source, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    KnowledgeBase.build(source, tmp_path / "kb")
    monkeypatch.setattr(build, "_write_name_index", interrupt)
    with pytest.raises(KeyboardInterrupt):
        KnowledgeBase.build([("A", "b", "C")], tmp_path / "kb")
    assert len(KnowledgeBase(tmp_path / "kb")) == 3
    assert len(list((tmp_path / "kb").glob("mlta-data-*"))) == 1


def test_another_folder_is_never_overwritten(source, tmp_path):
    (tmp_path / "kb.json").write_text("[]")
    with pytest.raises(InputError, match="not a KB folder"):
        KnowledgeBase.build(source, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["facts.csv", "kb.json"]


def test_a_damaged_or_newer_folder_says_so(source, tmp_path):
    folder = KnowledgeBase.build(source, tmp_path / "kb").folder
    manifest = json.loads((folder / "kb.json").read_text())
    (folder / manifest["data"] / "values").write_bytes(b"1")
    with pytest.raises(InputError, match="damaged"):
        KnowledgeBase(folder)
    (folder / "kb.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        KnowledgeBase(folder)


def test_indexing_imports_no_torch(source, tmp_path):
    code = "import sys, mlta.cli; assert mlta.cli.main(sys.argv[1:]) == 0; assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, "index", source, "--out", tmp_path / "kb"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"3 facts" in done.stdout and b"triples" in done.stderr


def test_a_folder_of_format_1_opens_whole():
    kb = KnowledgeBase(Path(__file__).parent / "stored" / "kb-format-1")
    assert (len(kb), kb.find("zed")[0]) == (3, "Zoë Marsh")
    assert [(value.name, value.source) for value in kb.follow("Zoë Marsh", "weight")] == [("012.50", "pets.csv:2")]
    assert names(kb.follow("Bo Lund", "keeper", inverse=True)) == ["Zoë Marsh"]
    assert [kb.names[mention.nodes[0]] for mention in find_mentions(kb, "marhs", lambda word: False)] == ["Zoë Marsh"]

import bz2
import gzip
import lzma
import subprocess
import sys
from pathlib import Path

import pytest
from test_readers_support import read, write

from mlta.errors import InputError
from mlta.knowledge.readers import ReadOptions, freebase_id, read_lines
from mlta.knowledge.readers.sources import read_sources


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, end):
    lines = ["where was Zoë born", "", "who pays 5 €"]
    assert list(read_lines(write(tmp_path, "q.txt", end.join([*lines, ""]).encode(encoding)))) == lines


def test_a_guess_at_a_legacy_encoding_is_shown_once(tmp_path, caplog):
    path = write(tmp_path, "kb.csv", "Name,Town\nMichał,Gdańsk\n".encode("cp1250"))
    assert read(path, encoding="cp1250").facts == {("Michał", "Town", "Gdańsk")}
    assert not caplog.messages
    read(path)
    (message,) = caplog.messages
    assert "Windows-1252, as in 'Micha³'" in message and "--encoding" in message


def test_utf8_after_a_long_ascii_start(tmp_path):
    assert list(read_lines(write(tmp_path, "q.txt", ("x" * 999 + "\n") * 9000 + "Zoë")))[-1] == "Zoë"


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_and_cut_short(tmp_path, suffix, module):
    packed = module.compress(b"a\nb\n")
    assert list(read_lines(write(tmp_path, f"q.{suffix}", packed))) == ["a", "b"]
    with pytest.raises(InputError, match="damaged"):
        list(read_lines(write(tmp_path, f"q.{suffix}", packed[:-9])))


def test_every_path_is_checked_first(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        read_sources([write(tmp_path, "a.csv", "s,p,o\na,b,c"), tmp_path / "gone.csv"])


@pytest.mark.parametrize("options", [{"shape": "long"}, {"separator": "::"}, {"encoding": "nope"}])
def test_bad_options(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", ""), ("a.csv", "name,age\n"), ("a.xlsx", "x"), ("a.parquet", "x"), ("a.xls", "x"), ("a.ttl", "")],
)
def test_unusable_files(tmp_path, name, content):
    with pytest.raises(InputError, match=name):
        read(write(tmp_path, name, content))


def test_import_is_light():
    heavy = "{'torch', 'pandas', 'datasets', 'openpyxl', 'pyoxigraph'}"
    code = f"import sys, mlta.knowledge.readers.sources; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_opening_a_kb_loads_no_reader_or_builder():
    code = "import sys, mlta; mlta.KnowledgeBase(sys.argv[1]); assert not {'pyarrow', 'duckdb'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, Path(__file__).parent / "stored" / "kb-format-1"], check=True)


@pytest.mark.parametrize(
    "text",
    ["www.freebase.com/m/0a_1", "<fb:m.0a_1>", "m/0a_1", "m.0a_1", "/m/0a_1", "http://rdf.freebase.com/ns/m.0a_1"],
)
def test_freebase_id(text):
    assert freebase_id(text) == "/m/0a_1"


def test_freebase(tmp_path):
    facts = "\n@/m/01\t@/book/written_work/subjects\t@/m/02 @/m/03\n".replace("@", "www.freebase.com")
    names = '<fb:m.01>\t<fb:common.topic.alias>\t"the \\"a\\\\b\\" caf\\u00e9"\t.\n'
    names += '<fb:m.01>\t<fb:type.object.name>\t"Emma"\t.\n'
    result = read(write(tmp_path, "fb.txt", facts), write(tmp_path, "names.txt", names))
    assert result.links == {("/m/01", "/book/written_work/subjects", o) for o in ("/m/02", "/m/03")}
    assert [row["line"] for row in result.rows] == [2, 2]
    assert result.names("/m/01") == ["Emma", 'the "a\\b" café']
    for text in (facts, names):
        with pytest.raises(InputError, match="line 3"):
            read(write(tmp_path, "bad.txt", text + "oops\n"))

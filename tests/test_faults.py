"""Killed and starved builds and downloads, damaged folders, rival processes and threads, and the limits on files."""

import errno
import functools
import gzip
import hashlib
import http.server
import io
import json
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_readers_support import read, write

from mlta import InputError, KnowledgeBase
from mlta.knowledge import build, folder
from mlta.knowledge.readers import sheet
from mlta.knowledge.readings import Proposer
from mlta.results import decide
from mlta.training import download

OLD = [("Ada", "wrote", "Notes")]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@pytest.fixture
def source(tmp_path):
    return write(tmp_path, "new.csv", "s,p,o\n" + "".join(f"Crate {n},shelf,S{n % 7}\n" for n in range(3000)))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return KnowledgeBase.build(OLD, tmp_path_factory.mktemp("built")).folder


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built, tmp_path / "kb")


def start(code, *arguments):
    command = [sys.executable, "-c", f"import os, sys, mlta.cli; {code}", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def index_after(code, source, out):
    with start(f"{code}; sys.exit(mlta.cli.main(sys.argv[1:]))", "index", source, "--out", out) as process:
        _, notes = process.communicate()
    return process.returncode, notes


def data_folders(path):
    return list(path.glob("mlta-data-*"))


@posix
def test_a_killed_index_leaves_the_earlier_kb_or_a_message_and_the_next_one_tidies_up(source, out):
    kill = "from mlta.knowledge import build; build._write_name_index = lambda *_: os.kill(os.getpid(), 9)"
    assert index_after(kill, source, out)[0] == -9
    assert (len(KnowledgeBase(out)), len(data_folders(out))) == (1, 2)
    (out / "kb.json").unlink()
    with pytest.raises(InputError, match="unfinished"):
        KnowledgeBase(out)
    assert (len(KnowledgeBase.build(source, out)), len(data_folders(out))) == (3000, 1)


@posix
def test_an_index_with_no_room_says_so_and_keeps_the_earlier_kb(source, out):
    status, notes = index_after("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000))", source, out)
    assert (status, notes.strip()) == (2, f"mlta: The index could not be built in {out}: File too large")
    assert (len(KnowledgeBase(out)), len(data_folders(out))) == (1, 1)


def test_an_index_with_no_memory_says_so(out, monkeypatch):
    def starve(*_):
        raise MemoryError

    monkeypatch.setattr(build, "_load", starve)
    with pytest.raises(InputError, match="not enough memory"):
        KnowledgeBase.build(OLD, out)


def test_two_processes_share_one_index_of_a_file(source):
    code = "kb = mlta.KnowledgeBase.load(sys.argv[1]); print(len(kb), *kb.folder.glob('mlta-data-*'))"
    first, second = (process.communicate()[0] for process in [start(code, source), start(code, source)])
    assert first == second == f"3000 {data_folders(KnowledgeBase.load(source).folder)[0]}\n"


def test_a_kb_that_is_replaced_while_it_opens_is_the_new_one_and_an_open_one_stays_whole(source, out, monkeypatch):
    def replaced_first(data, name):
        monkeypatch.undo()
        KnowledgeBase.build(source, out)
        return folder.open_array(data, name)

    earlier = KnowledgeBase(out)
    monkeypatch.setattr(folder, "open_array", replaced_first)
    assert len(KnowledgeBase(out)) == 3000
    assert [value.name for value in earlier.follow("Ada", "wrote")] == ["Notes"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: b"", lambda data: bytes([data[0] ^ 1]) + data[1:]]
)
def test_damage_to_any_file_is_noticed(out, damage):
    for path in [out / "kb.json", *data_folders(out)[0].iterdir()]:
        content = path.read_bytes()
        path.write_bytes(damage(content))
        with pytest.raises(InputError, match="damaged"):
            KnowledgeBase(out)
        path.write_bytes(content)
    assert len(KnowledgeBase(out)) == 1


def test_a_lost_or_changed_field_of_the_manifest_is_noticed(out):
    manifest = json.loads((out / "kb.json").read_text())
    for field in manifest.keys() - {"origin", "checksum"}:
        for changed in (manifest | {field: "?"}, {name: own for name, own in manifest.items() if name != field}):
            (out / "kb.json").write_text(json.dumps(changed))
            with pytest.raises(InputError, match="damaged"):
                KnowledgeBase(out)


def test_a_damaged_index_in_the_cache_is_built_again(source):
    (data_folders(KnowledgeBase.load(source).folder)[0] / "values").unlink()
    assert KnowledgeBase.load(source).follow("Crate 8", "shelf")[0].name == "S1"


def test_a_failed_index_does_not_make_a_folder_fair_game(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        KnowledgeBase.build(tmp_path / "gone.csv", tmp_path)
    own = write(tmp_path, "kb.json", '[{"name": "Ann", "age": 3}]')
    for target in (tmp_path, own):
        with pytest.raises(InputError, match="left alone"):
            KnowledgeBase.build(own, target)
    assert json.loads(own.read_text())[0]["name"] == "Ann"


def test_threads_that_share_a_kb_get_the_same_answers(source):
    def answer(propose, number):
        proposal = propose(f"which shelf has {('crate', 'craet')[number % 2]} {number}")
        return decide(proposal, np.array([-9.0, *(-9 * own.standing for own in proposal.readings)]), 0.5)

    with ThreadPoolExecutor(4) as pool:
        kb, *others = pool.map(KnowledgeBase.load, [source] * 4)
        shared = list(pool.map(functools.partial(answer, Proposer(kb, "forgiving")), range(400)))
    assert shared == [answer(Proposer(others[0], "forgiving"), number) for number in range(400)]
    assert [result["answers"] for result in shared] == [[f"S{number % 7}"] for number in range(400)]


def workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(20 << 20))
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pq.write_table(pa.table({name: pa.nulls(4_000_000, pa.int8()) for name in "abcde"}), content)
    return content.getvalue()


RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
PAST_A_LIMIT = {
    "rows.csv.gz": (lambda: gzip.compress(b"a,b\n" * 1_000_000) * 500, "250 times its size"),
    "disguised.csv": (lambda: gzip.compress(b"\n" * 4_000_000) * 500, "250 times its size"),
    "book.xlsx": (workbook, "250 times its size"),
    "nulls.parquet": (parquet, "250 times its size"),
    "entities.rdf": (lambda: f'<!DOCTYPE r [<!ENTITY x "{"v" * 1900}">]>{RDF}{"&x;" * 50_000}', "250 times its size"),
    "cell.csv": (lambda: "Name,Note,Age,Town\nAnn," + "x" * 2_000_000, "line 2.*1,048,576 characters"),
    "columns.json": (lambda: json.dumps([{f"k{n}": "v" for n in range(17_000)}]), "16,384 columns"),
    "lists.json": (lambda: json.dumps([{role: list(range(1000)) for role in "spo"}]), "row 1.*1,000,000 facts"),
    "terms.nt": (lambda: "<a:a> <a:b> " + "<<( <a:a> <a:b> " * 99 + "<a:c>" + " )>>" * 99 + " .", "32 deep"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    content, message = PAST_A_LIMIT[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(write(tmp_path, name, content()))


def test_the_limit_on_cells_counts_the_empty_ones_of_records_that_share_no_fields(monkeypatch):
    monkeypatch.setattr(sheet, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="1,000 cells"):
        read([{"name": f"n{n}", f"k{n}": "v"} for n in range(40)])


def test_a_long_cell_within_the_limit_comes_back_whole(tmp_path):
    text = "word " * 200_000 + "end"
    kb = KnowledgeBase.load(write(tmp_path, "long.csv", f"Name,Note,Age,Town\nAnn,{text},3,Oslo\n"))
    assert kb.follow("Ann", "Note")[0].name == text


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Offers an archive of the given members on a loopback server, and returns the folder of downloads."""

    def serve(*members):
        with tarfile.open(tmp_path / "sq.tgz", "w:gz") as tar:
            for member in members:
                tar.addfile(member, io.BytesIO())
        monkeypatch.setattr(download, "ARCHIVE_SHA256", hashlib.sha256((tmp_path / "sq.tgz").read_bytes()).hexdigest())
        return tmp_path / "cache" / "downloads"

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "ARCHIVE_URLS", [f"http://127.0.0.1:{server.server_port}/sq.tgz"])
        monkeypatch.setenv("MLTA_CACHE", str(tmp_path / "cache"))
        yield serve
        server.shutdown()


SPLIT = tarfile.TarInfo("SimpleQuestions_v2/valid.txt")


def kept(downloads):
    return sorted(path.name for path in downloads.rglob("*") if path.suffix != ".lock")


@pytest.mark.parametrize("way", ["path", "link"])
def test_an_archive_cannot_write_outside_its_folder(serve, tmp_path, way):
    link = tarfile.TarInfo("up")
    link.type, link.linkname = tarfile.SYMTYPE, "../../../.."
    outside = {"path": [tarfile.TarInfo("../../../../stray")], "link": [link, tarfile.TarInfo("up/stray")]}
    downloads = serve(SPLIT, *outside[way])
    with pytest.raises(InputError, match="outside the destination"):
        download.simplequestions_folder()
    assert not list(tmp_path.rglob("stray")) and not kept(downloads)


def test_a_download_clears_what_a_killed_one_left(serve):
    downloads = serve(SPLIT)
    (downloads / "SimpleQuestions_v2.partial" / "unpacked" / "SimpleQuestions_v2" / "half.txt").mkdir(parents=True)
    assert download.simplequestions_folder() == downloads / "SimpleQuestions_v2"
    assert kept(downloads) == ["SimpleQuestions_v2", "valid.txt"]


def test_a_download_with_no_room_says_so_and_keeps_nothing(serve, monkeypatch):
    def fill(_, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    downloads = serve(SPLIT)
    monkeypatch.setattr(shutil, "copyfileobj", fill)
    with pytest.raises(InputError, match=r"does not fit.*MLTA_CACHE"):
        download.simplequestions_folder()
    assert not kept(downloads)

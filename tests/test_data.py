import functools
import hashlib
import http.server
import io
import random
import tarfile
import threading

import pytest
from conftest import make_rows, write_lines

import mlta
from mlta.training import download
from mlta.training.labelling import for_training
from mlta.training.negatives import HardNegatives

LINE = "www.freebase.com/m/01\twww.freebase.com/a/b/c\twww.freebase.com/m/02\twho made Red Lake?\r\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """An archive in the official layout on a loopback server, behind one dead address."""
    with tarfile.open(tmp_path / "sq.tgz", "w:gz") as tar:
        for split in ("train", "valid", "test"):
            member = tarfile.TarInfo(f"SimpleQuestions_v2/annotated_fb_data_{split}.txt")
            member.size = len(LINE)
            tar.addfile(member, io.BytesIO(LINE.encode()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{name}" for name in ("gone", "sq.tgz")]
        monkeypatch.setattr(download, "ARCHIVE_URLS", urls)
        monkeypatch.setenv("MLTA_CACHE", str(tmp_path / "cache"))
        yield tmp_path / "sq.tgz"
        server.shutdown()


def test_the_archive_is_verified_and_cached(served, monkeypatch):
    with pytest.raises(mlta.InputError, match="wrong SHA-256"):
        mlta.load_simplequestions()
    monkeypatch.setattr(download, "ARCHIVE_SHA256", hashlib.sha256(served.read_bytes()).hexdigest())
    expected = {"question": "who made Red Lake?", "subject_id": "/m/01", "relation": "/a/b/c", "answer_id": "/m/02"}
    assert mlta.load_simplequestions()["test"][0] == expected
    served.unlink()
    assert mlta.load_simplequestions(splits=["valid"])["valid"][0] == expected


def test_candidate_sets_load_as_they_are_and_follow_their_file(data):
    assert mlta.load_candidate_sets(data)["test"].to_list() == make_rows(30, 2)
    write_lines(data / "test.jsonl", make_rows(3))
    assert len(mlta.load_candidate_sets(data, ["test"])["test"]) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{oops", "not valid JSON"),
        ("[1]", "'question'"),
        ('{"question": " ", "subject": "a", "relation": "r"}', "empty"),
        ('{"question": "q"}', "'relation'"),
        ('{"question": "q", "subject": "a", "relation": "r", "subject_candidates": "a"}', "list of names"),
    ],
)
def test_a_bad_line_is_named(data, line, message):
    with (data / "test.jsonl").open("a") as file:
        file.write(f"\n{line}\n")
    with pytest.raises(mlta.InputError, match=rf"test\.jsonl, line 32: .*{message}"):
        mlta.load_candidate_sets(data)


def test_generated_sets_keep_every_question():
    questions = [
        {"question": "who made the film Red Lake", "subject_id": "Red Lake", "relation": "maker"},
        {"question": "who made it", "subject_id": "Red Lake", "relation": "maker"},
    ]
    found, missed = mlta.generate_candidate_sets(questions, [("Red Lake", "maker", "Al"), ("film", "kind", "art")])
    assert (found["subject_candidates"], found["relation_candidates"]) == (["Red Lake", "film"], ["maker", "kind"])
    assert (found["right_subjects"], found["right_relations"]) == ([0], [0])
    assert missed["subject_candidates"] == missed["right_subjects"] == []
    assert for_training(found, True)["relation_candidates"] == ["maker"]
    assert for_training(missed, False)["subject_candidates"] == ["Red Lake"]
    assert for_training(missed, True)["subject_candidates"] == []


def test_thin_pools_borrow_relations_that_occur_together_and_full_ones_do_not():
    together, apart = ["/a/x/1", "/b/y/2", "/c/z/3"], [f"/d/w/{index}" for index in range(8)]
    negatives = HardNegatives([{"relation": "/b/y/2", "relation_candidates": pool} for pool in (together, apart)])
    assert set(negatives.draw("/a/x/1", [], None, random.Random(0))) == {"/b/y/2", "/c/z/3"}
    assert negatives.draw("/d/w/0", apart, None, random.Random(0)) == apart[1:]

import json
import os
import shutil
import socket
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import mlta
from mlta.demo import launch
from mlta.demo.visitor import Visitor

MARKUP = "<img src=x onerror=alert(1)> ${alert(2)} {{7}} $x$"
PETS = f"Name,Owner,<b>Vet</b>\nBiscuit,Ann Reed,{MARKUP}\nPudding,Cy Dale,Dr Moss\n"
VAGUE = "who looks after Biscuit"


@pytest.fixture(scope="module")
def qa(general):
    return mlta.pipeline()


@pytest.fixture
def pets(tmp_path):
    (path := tmp_path / "pets.csv").write_text(PETS)
    return path


@pytest.fixture(scope="module")
def address(qa):
    pytest.importorskip("gradio")
    from mlta.demo.server import serving

    with serving(qa) as address:
        yield address


@pytest.fixture
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("no Chromium or Chrome is installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def test_without_gradio_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    with pytest.raises(mlta.InputError, match=r"\[demo\]"):
        launch(mlta.KnowledgeBase.load(None), "general", None, None)


def test_an_upload_leaves_nothing_behind(qa, pets, tmp_path):
    visitor = Visitor(qa, tmp_path)
    visitor.open([pets])
    (bad := tmp_path / "old.xls").write_text("?")
    with pytest.raises(mlta.InputError, match=r"^old\.xls"):
        visitor.open([bad])
    visitor.ask("who owns Biscuit")
    assert "Ann Reed" in visitor.answer
    visitor.close()
    assert not list(tmp_path.iterdir())


def test_each_visitor_starts_with_the_given_examples_and_keeps_new_ones(qa, tmp_path):
    shared = qa.with_knowledge_base(qa.knowledge_base)
    shared.teach([{"question": "who scored Jaws", "relation": "Music by"}])
    first, second = Visitor(shared, tmp_path), Visitor(shared, tmp_path)
    first.ask("who helmed Jaws")
    first.correct(qa.knowledge_base.edge("Directed by"))
    assert [len(own.examples) for own in (first.qa, second.qa, shared)] == [2, 1, 1]
    with pytest.raises(mlta.InputError, match="Ask a question"):
        second.correct(None)


def test_the_server_is_on_loopback_and_serves_no_upload(address):
    assert address.startswith("http://127.0.0.1:")
    (upload := Path(os.environ["GRADIO_TEMP_DIR"], "upload.csv")).write_text(PETS)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(address).status == 200
    for path, headers, status in ((f"gradio_api/file={upload}", {}, 404), ("", {"Host": "other.example"}, 400)):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            opener.open(urllib.request.Request(address + path, headers=headers))
        assert refusal.value.code == status
    upload.unlink()


def test_a_port_in_use_is_an_input_error(qa, monkeypatch):
    pytest.importorskip("gradio")
    from mlta.demo.server import serving

    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(mlta.InputError, match="--port"):
        serving(qa, taken.getsockname()[1]).__enter__()


def test_a_visit_in_a_browser(browser, address, pets):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    requests, dialogs = [], []

    def visit():
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        expect(page.locator("#knowledge")).to_contain_text("films.csv")
        return page

    def ask(page, question):
        page.get_by_label("Ask for one fact").fill(question)
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator("#answer h1")).to_have_text(question)
        return page.locator("#answer .answer")

    first = visit()
    first.locator("input[type=file]").set_input_files(pets)
    expect(first.locator("#knowledge")).to_contain_text("<b>Vet</b>")
    expect(ask(first, VAGUE)).not_to_have_text(MARKUP)
    expect(first.locator("#answer")).to_contain_text("Relation attention")
    first.get_by_label("Pick the right relation").click()
    first.get_by_role("option", name="Biscuit → <b>Vet</b>").click()
    first.get_by_role("button", name="Teach").click()
    expect(first.locator("#answer .answer")).to_have_text(MARKUP)
    with first.expect_download() as download:
        first.get_by_text("Download 1 example").click()
    download.value.save_as(examples := pets.with_name(download.value.suggested_filename))
    assert json.loads(examples.read_text())["question"] == VAGUE
    assert mlta.pipeline(pets, examples=examples)("who looks after Pudding")["answers"] == ["Dr Moss"]

    second = visit()
    expect(ask(second, "who owns Biscuit")).to_contain_text("unknown_entity")
    expect(second.locator("#knowledge")).not_to_contain_text("Download")
    assert not dialogs and all(url.startswith((address, "data:", "blob:")) for url in requests)

    scratch = Path(os.environ["GRADIO_TEMP_DIR"])
    assert list(scratch.rglob("kb.json")) and not list(scratch.rglob("pets.csv"))
    first.close()
    for _ in range(600):
        if not list(scratch.glob("*/kb.json")):
            break
        second.wait_for_timeout(100)
    assert not list(scratch.glob("*/kb.json"))

"""Runs the Python blocks of each page in order, as one script. A block after a line `<!-- not run -->` is left out."""

import re
import runpy
from contextlib import nullcontext
from pathlib import Path

import pytest
from accelerate.state import AcceleratorState, GradientState
from hub_server import stand_in

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def script(page):
    """The page's code, with each line at its number on the page."""
    text, code = page.read_text("utf-8"), ""
    for found in BLOCK.finditer(text):
        if not found[1]:
            code += "\n" * (text.count("\n", 0, found.start(2)) - code.count("\n")) + found[2]
    return code


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if script(page)]


def test_the_pages_are_found():
    assert {"README.md", "other-projects.md", "devices.md", "sharing.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run(general, page, tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    (path := tmp_path / f"{page.stem}.py").write_text(code := script(page), "utf-8")
    try:
        with stand_in(tmp_path / "home") if "push_to_hub" in code else nullcontext():
            runpy.run_path(str(path), run_name="__main__")
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()

"""An explanation, and the files that it is saved as."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mlta.errors import InputError
from mlta.explaining.pages import render
from mlta.explaining.panels import Section

if TYPE_CHECKING:
    from mlta.results import Result


def check_output(path: str | os.PathLike[str]) -> Path:
    """Return the path, or raise `InputError` if an explanation cannot be saved there."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".png", ".svg", ".html"):
        raise InputError(f"{target} must end in .png, .svg or .html, which chooses the format.")
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{target} cannot be written: it is a folder, or its folder does not exist.")
    return target


@dataclass(frozen=True, repr=False)
class Explanation:
    """A result, the lines that describe it and the evidence for it. A notebook shows it inline."""

    result: "Result"
    verdict: list[str]
    sections: list[Section]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a PNG, SVG or HTML file, by the extension."""
        target = check_output(path)
        if target.suffix.lower() == ".html":
            page = render("page.html", title=self.result["question"], body="explanation.html", explanation=self)
            target.write_text(page, "utf-8")
        else:
            from mlta.explaining.picture import draw

            draw(self, target)

    def _repr_html_(self) -> str:
        return render("explanation.html", explanation=self)

    def __repr__(self) -> str:
        return f"Explanation({self.result['question']!r}: {self.verdict[0]!r})"

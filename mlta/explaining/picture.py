"""Draws an explanation as PNG or SVG. Lengths are in points, from the top left corner."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import regex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from mlta.explaining.explanation import Explanation
from mlta.explaining.fonts import families_for
from mlta.explaining.panels import Attention, Bars, Matrix, shade
from mlta.terminal import RIGHT_TO_LEFT, plain

_SIZE, _LINE, _MARGIN, _COLUMN, _LABEL = 10, 16, 20, 400, 58
_WIDTH = 2 * _COLUMN + 3 * _MARGIN
_GREY = "#595959"
_RIGHT_TO_LEFT = regex.compile(RIGHT_TO_LEFT)


def draw(explanation: Explanation, path: Path) -> None:
    families = families_for(plain(str((explanation.result["question"], explanation.verdict, explanation.sections))))
    settings: Any = {"font.family": families, "text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `families_for` has said so once.
        sheet = _Sheet()
        sheet.explanation(explanation)
        sheet.figure.savefig(path, dpi=144, facecolor="white")


def _width(text: str, size: float = _SIZE, weight: str = "normal") -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size, weight=weight), False)[0]


def _wrap(pieces: list[str], widths: list[float], room: float) -> Iterator[list[int]]:
    """The positions of the pieces on each line. A line ends at a space if it has one."""
    start, gap = 0, 0
    for index, piece in enumerate(pieces):
        if piece.startswith(" "):
            gap = index
        if index > start and sum(widths[start : index + 1]) > room:
            end = gap if gap > start else index
            yield list(range(start, end))
            start = end
    yield list(range(start, len(pieces)))


def _as_read(line: list[int], tokens: list[str]) -> list[int]:
    """Turn round each run of words that is read from right to left, with the spaces inside it."""
    kinds = "".join("r" if _RIGHT_TO_LEFT.search(tokens[own]) else "l" if tokens[own].strip() else " " for own in line)
    for run in regex.finditer("r[r ]*r", kinds):
        line[run.start() : run.end()] = reversed(line[run.start() : run.end()])
    return line


class _Sheet:
    """A figure that grows downwards. Each method draws from `y`, and returns the `y` below what it drew."""

    def __init__(self) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def explanation(self, explanation: Explanation) -> None:
        room = _WIDTH - 2 * _MARGIN
        y = self.paragraph(explanation.result["question"], _MARGIN, _MARGIN, room, 14)
        y = self.paragraph(explanation.verdict[0], _MARGIN, y + 4, room, 12, "bold")
        for line in explanation.verdict[1:]:
            y = self.paragraph(line, _MARGIN, y, room)
        for section in explanation.sections:
            y = self.paragraph(section.title, _MARGIN, y + _LINE, room, 12, "bold")
            y = top = self.paragraph(section.note, _MARGIN, y, room, color=_GREY)
            width = _COLUMN if len(section.panels) > 1 else room
            for column, panel in enumerate(section.panels):
                x = _MARGIN + column * (_COLUMN + _MARGIN)
                below = self.paragraph(panel.title, x, top + 4, width, weight="bold") + 2
                match panel:
                    case Bars():
                        y = max(y, self.bars(panel, x, below, width))
                    case Attention():
                        y = max(y, self.attention(panel, x, below, width))
                    case Matrix():
                        y = max(y, self.matrix(panel, x, below, width))
        self.axes.set(xlim=(0, _WIDTH), ylim=(y + _MARGIN, 0))
        self.figure.set_size_inches(_WIDTH / 72, (y + _MARGIN) / 72)

    def text(self, text: str, x: float, y: float, size: float = _SIZE, **style: Any) -> None:
        self.axes.add_artist(Text(x, y, text, size=size, **style))

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self.axes.add_artist(Rectangle((x, y), width, height, facecolor=fill, edgecolor="#e4e4e4", linewidth=0.4))

    def paragraph(
        self, text: str, x: float, y: float, room: float, size: float = _SIZE, weight: str = "normal", **style: Any
    ) -> float:
        pieces = regex.findall(r"\s*(?:(?!\s)\X){1,20}", plain(text))
        for line in _wrap(pieces, [_width(piece, size, weight) for piece in pieces], room):
            # Without the mark, a fact that begins with an Arabic name is laid out backwards.
            words = "\N{LEFT-TO-RIGHT MARK}" + "".join(pieces[own] for own in line).lstrip()
            self.text(words, x, y + 1.15 * size, size, weight=weight, **style)
            y += 1.55 * size
        return y

    def bars(self, panel: Bars, x: float, y: float, room: float) -> float:
        for label, share in panel.items:
            self.box(x, y + 3, 70, 10, shade(0.06))
            self.box(x, y + 3, 70 * share, 10, shade(1))
            self.paragraph(f"{share:.2f}", x + 76, y, room)
            y = self.paragraph(label, x + 108, y, room - 108)
        return y

    def attention(self, panel: Attention, x: float, y: float, room: float) -> float:
        tokens = [plain(token.strip(" ")) for token in panel.tokens]
        widths = [
            max(8, _width(token) + (6 if len(typed) > 1 else 1))
            for token, typed in zip(tokens, panel.tokens, strict=True)
        ]
        for line in _wrap(panel.tokens, widths, room - _LABEL):
            order = _as_read(line, tokens)
            for name, weights in panel.weights.items():
                self.paragraph(name, x, y, _COLUMN, color=_GREY)
                left = x + _LABEL
                for own in order:
                    self.box(left, y, widths[own], _LINE, shade(weights[own], max(weights)))
                    self.text(tokens[own], left + widths[own] / 2, y + 11.5, ha="center")
                    left += widths[own]
                y += _LINE
            y += 6
        return y

    def matrix(self, panel: Matrix, x: float, y: float, room: float) -> float:
        rows, columns = ([plain(word)[:20] for word in words] for words in (panel.rows, panel.columns))
        left, top = x + max(map(_width, rows)) + 6, y + max(map(_width, columns)) + 6
        step = min(26, (x + room - left) / len(columns))
        for column, word in enumerate(columns):
            self.text(
                word, left + (column + 0.5) * step, top - 4, min(_SIZE, step), rotation=90, ha="center", va="bottom"
            )
        for row, (word, values) in enumerate(zip(rows, panel.values.tolist(), strict=True)):
            self.paragraph(word, x, top + row * _LINE, room)
            for column, value in enumerate(values):
                self.box(left + column * step, top + row * _LINE, step, _LINE, shade(value))
        return top + len(rows) * _LINE

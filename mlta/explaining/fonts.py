"""Finds installed fonts for whatever scripts a picture holds."""

import contextlib
import logging

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

logger = logging.getLogger("mlta")
_FIRST = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Matplotlib's own font, then those that have the characters it lacks. The plainest sans-serif ones go first."""
    missing = {character for character in text if character.isprintable()}
    families = []
    paths = sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Bold" in path, path))
    for path in (font_manager.findfont(_FIRST), *paths):
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):  # Not every font file can be drawn.
            font = FT2Font(path)
            if found := {character for character in missing if font.get_char_index(ord(character))}:
                font_manager.fontManager.addfont(path)  # Matplotlib's list may be older than the font.
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    else:
        sample = " ".join(sorted(missing)[:5])
        logger.warning("No installed font has %s, which a PNG shows as boxes. Install one, or save as .html.", sample)
    return [*families, "sans-serif"]

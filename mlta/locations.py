"""Where the package keeps its own files."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_path

from mlta.errors import InputError

SHIPPED = ("general", "simplequestions")
PACKAGE = Path(__file__).parent
EXAMPLE_KB = PACKAGE / "example" / "films.csv"


def cache_folder(name: str) -> Path:
    """A folder under `$MLTA_CACHE` or the user's cache. Only its owner may read it, as indexes hold their data."""
    folder = Path(os.environ.get("MLTA_CACHE") or user_cache_path("mlta")) / name
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def check_model_name(model: str) -> None:
    """Raise `InputError` unless this can be a shipped name, a folder or a Hub id."""
    if not (model in SHIPPED or Path(model).is_dir() or re.fullmatch(r"\w[\w.-]*/[\w.-]+", model)):
        raise InputError(f"The model {model!r} is not a folder, a Hub id (owner/name) or one of {', '.join(SHIPPED)}.")

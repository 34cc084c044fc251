"""Where the package keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
EXAMPLE_KB = PACKAGE / "example" / "films.csv"


def cache_folder(name: str) -> Path:
    """A folder under `$MLTA_CACHE` or the user's cache. Only its owner may read it, as indexes hold their data."""
    folder = Path(os.environ.get("MLTA_CACHE") or user_cache_path("mlta")) / name
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder

"""Registers the package with transformers once that is imported, and not before.

Importing transformers takes seconds, which `mlta --help`, `mlta index` and `mlta.knowledge` must not pay.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    """Follows the imports of transformers and of this package, and registers when none of them is half done."""

    def __init__(self) -> None:
        self.unfinished = 0

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "transformers" and not name.startswith("mlta."):
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def watched(module: ModuleType) -> None:
            self.unfinished += 1
            try:
                execute(module)
            finally:
                self.unfinished -= 1
                vars(loader).pop("exec_module", None)
            if not self.unfinished and "transformers" in sys.modules and self in sys.meta_path:
                sys.meta_path.remove(self)
                importlib.import_module("mlta.registration")

        loader.exec_module = watched
        return spec


def register_with_transformers() -> None:
    if "transformers" in sys.modules:
        importlib.import_module("mlta.registration")
    else:
        sys.meta_path.insert(0, _Watcher())

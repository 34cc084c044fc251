"""What can be read, and the choices that overrule what the readers work out for themselves."""

import codecs
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from mlta.errors import InputError

# A path; or a pandas DataFrame, a datasets.Dataset or (subject, relation, object) triples, all of them iterable.
Source = str | os.PathLike[str] | Iterable[Any]
Shape = Literal["triples", "wide", "names"]


@dataclass(frozen=True)
class ReadOptions:
    """Overrules for every source of one call. `None` and `()` leave the choice to the reader."""

    shape: Shape | None = None
    name_column: str | None = None
    alias_columns: tuple[str, ...] = ()
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    language: str = "en"

    def __post_init__(self) -> None:
        if self.shape not in (None, *get_args(Shape)):
            raise InputError(f"--shape is {self.shape!r}; choose triples, wide or names.")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--separator is {self.separator!r}; give one character, such as ';', or 'tab'.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is unknown; give one such as utf-8 or cp1252.") from None

"""HTML from the templates, in which every value is text: markup is escaped and control characters are spelled out."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mlta.explaining import panels
from mlta.terminal import plain

_TEMPLATES = Environment(
    loader=PackageLoader("mlta.explaining"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: plain(value) if type(value) is str else value,
)
_TEMPLATES.globals["shade"] = panels.shade
_TEMPLATES.tests.update(
    bars=lambda panel: isinstance(panel, panels.Bars), attention=lambda panel: isinstance(panel, panels.Attention)
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)

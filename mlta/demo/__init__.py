"""`mlta demo`: a page on which to try a file, on this computer only."""

from importlib.util import find_spec

from mlta.errors import InputError
from mlta.knowledge import KnowledgeBase


def launch(kb: KnowledgeBase, model: str, port: int | None = None, examples: str | None = None) -> None:
    """Serve the page until the process is interrupted. Each visitor starts with `kb` and `examples`."""
    if find_spec("gradio") is None:
        raise InputError('The demo needs Gradio. Install the demo extra: pip install ".[demo]" in a clone of mlta.')
    from mlta.demo.server import serve_until_stopped
    from mlta.question_answering import pipeline

    serve_until_stopped(pipeline(kb, model, examples=examples), port)

"""Serves the page on loopback, with everything that could reach further switched off."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mlta.demo.page import build_page
from mlta.errors import InputError
from mlta.question_answering import KnowledgeBaseQAPipeline

_HOST = "127.0.0.1"
_CLOSED = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/deep_link")


def _serve_no_files(app: ASGIApp) -> ASGIApp:
    """Gradio gives any upload to whoever knows its path. The page needs none of the routes that do so."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        closed = any(route in scope.get("path", "") for route in _CLOSED)
        await (PlainTextResponse("Not found", 404) if closed else app)(scope, receive, send)

    return guarded


@contextlib.contextmanager
def serving(qa: KnowledgeBaseQAPipeline, port: int | None = None) -> Iterator[str]:
    """Yield the page's address. Uploads and their indexes are in a private folder, which goes at the end."""
    with TemporaryDirectory(prefix="mlta-demo-", ignore_cleanup_errors=True) as scratch:
        os.environ["GRADIO_TEMP_DIR"] = scratch
        page = build_page(qa, Path(scratch))
        guards = [Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]), Middleware(_serve_no_files)]
        try:
            _, address, _ = page.launch(
                server_name=_HOST,
                server_port=port,
                share=False,
                quiet=True,
                prevent_thread_lock=True,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                ssr_mode=False,
                theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                app_kwargs={"middleware": guards},
            )
        except (OSError, OverflowError) as error:
            raise InputError(f"The demo cannot listen on port {port or 7860}. Choose another with --port.") from error
        try:
            yield address
        finally:
            page.close(verbose=False)


def serve_until_stopped(qa: KnowledgeBaseQAPipeline, port: int | None) -> None:
    for name in ("SIGTERM", "SIGHUP"):  # So that the private folder goes in these cases too.
        signal.signal(getattr(signal, name, signal.SIGTERM), signal.default_int_handler)
    with serving(qa, port) as address, contextlib.suppress(KeyboardInterrupt):
        print(f"Open {address} in a browser. Ctrl+C stops the demo.", flush=True)
        threading.Event().wait()

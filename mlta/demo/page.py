"""The page's controls, and what each does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from mlta.demo.visitor import Visitor
from mlta.errors import InputError
from mlta.explaining.pages import render
from mlta.limits import MAX_QUESTION_LENGTH
from mlta.question_answering import KnowledgeBaseQAPipeline


def build_page(qa: KnowledgeBaseQAPipeline, scratch: Path) -> gr.Blocks:
    """Each browser tab is one visitor, who is forgotten when it closes."""
    visitors: dict[str | None, Visitor] = {}

    def on(event: Any, action: Callable[..., None], *inputs: Any) -> Any:
        """Run the action for the event's visitor, then show all that the visitor has."""

        def handle(request: gr.Request, *values: Any) -> tuple[object, ...]:
            if request.session_hash not in visitors:
                visitors[request.session_hash] = Visitor(qa, scratch)
            visitor, message = visitors[request.session_hash], ""
            try:
                action(visitor, *values)
            except InputError as error:  # Gradio's own notices are read as HTML.
                message = render("demo_message.html", message=str(error))
            choices = gr.Dropdown([(text, edge) for edge, text in visitor.choices.items()], value=None)
            return visitor.knowledge(), message + visitor.answer, choices

        # One action at a time, so that a visitor's actions cannot overlap.
        return event(
            handle,
            list(inputs),
            [knowledge, answer, relation],
            concurrency_id="visitors",
            show_progress_on=answer,
            api_visibility="private",
        )

    def leave(request: gr.Request) -> None:
        if visitor := visitors.pop(request.session_hash, None):
            visitor.close()

    def upload(visitor: Visitor, paths: list[str] | None) -> None:
        visitor.open([path for path in map(Path, paths or ()) if path.resolve().is_relative_to(scratch.resolve())])

    page = gr.Blocks(title="mlta", analytics_enabled=False, fill_width=True)
    with page, gr.Row():
        with gr.Column(scale=1, min_width=280):
            files = gr.File(label="Your table, spreadsheet, JSON or RDF", file_count="multiple", height=170)
            reset = gr.Button("Start again", size="sm")
            knowledge = gr.HTML(elem_id="knowledge", apply_default_css=False)
        with gr.Column(scale=3):
            question = gr.Textbox(
                label="Ask for one fact", max_length=MAX_QUESTION_LENGTH, submit_btn="Ask", autofocus=True
            )
            answer = gr.HTML(elem_id="answer", apply_default_css=False)
            with gr.Row(equal_height=True):
                relation = gr.Dropdown([], label="Wrong? Pick the right relation", interactive=True, scale=4)
                teach = gr.Button("Teach")
        on(page.load, lambda visitor: None)
        on(files.upload, upload, files).then(lambda: None, outputs=files, api_visibility="private")
        on(reset.click, Visitor.reset)
        on(question.submit, Visitor.ask, question)
        on(teach.click, Visitor.correct, relation)
        page.unload(leave)
    return page

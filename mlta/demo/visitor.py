"""What one visitor has: a KB, the examples taught and the last question."""

import base64
import json
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mlta.errors import InputError
from mlta.explaining import explain
from mlta.explaining.evidence import label
from mlta.explaining.pages import render
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Standing
from mlta.question_answering import KnowledgeBaseQAPipeline
from mlta.terminal import listed, plain, statement


class Visitor:
    """Shares only the model with other visitors. The index of an upload is kept in a folder inside `scratch`."""

    def __init__(self, shared: KnowledgeBaseQAPipeline, scratch: Path) -> None:
        self._shared, self._scratch = shared, scratch
        self._folder: TemporaryDirectory[str] | None = None
        self.reset()

    def reset(self) -> None:
        """Go back to the KB and examples that the demo was started with."""
        self._use(self._shared.knowledge_base, None)
        self.qa.teach(self._shared.examples)

    def open(self, uploads: Sequence[Path]) -> None:
        """Index the files and delete them. If they cannot be read, the KB stays as it was."""
        folder = TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)
        try:
            self._use(KnowledgeBase.build(list(uploads), folder.name), folder)
        except (InputError, OSError) as error:
            folder.cleanup()
            message = str(error)
            for upload in uploads:
                message = message.replace(f"{upload.parent}{os.sep}", "")
            raise InputError(message) from None
        finally:
            for upload in uploads:
                upload.unlink(missing_ok=True)

    def close(self) -> None:
        """Delete the index of the upload."""
        if self._folder is not None:
            self._folder.cleanup()

    def ask(self, question: str) -> None:
        """Answer, and offer each relation that the question could mean, those with a stored fact first."""
        self._forget_question()
        explanation = explain(self.qa, question)
        result, kb = explanation.result, self.qa.knowledge_base
        others = [] if result["status"] == "ambiguous" else result["alternatives"][result["status"] != "answered" :]
        alternatives = [(statement(other, kb), other) for other in others]
        self.question = question
        self.answer = render("demo_answer.html", explanation=explanation, alternatives=alternatives)
        (proposal,) = self.qa.answerer.propose([question])
        for reading in sorted(proposal.readings, key=lambda reading: reading.standing):
            if reading.standing != Standing.FOREIGN:
                self.choices.setdefault(reading.edge, plain(label(proposal, reading)))

    def correct(self, edge: int | None) -> None:
        """Teach that the last question means one of `choices`, and answer it again."""
        if edge is None or edge not in self.choices:
            raise InputError("Ask a question, and pick the relation that it means.")
        relation = self.qa.knowledge_base.relations[edge >> 1]
        self.qa.teach([{"question": self.question, "relation": relation, "inverse": bool(edge & 1)}])
        self.ask(self.question)

    def knowledge(self) -> str:
        """What was understood of the KB. The examples are inside their link, so no file of them is served."""
        kb, examples = self.qa.knowledge_base, self.qa.examples
        lines = "".join(f"{json.dumps(example)}\n" for example in examples)
        download = base64.b64encode(lines.encode()).decode()
        relations = listed(kb.relation_labels)
        return render("demo_knowledge.html", kb=kb, relations=relations, taught=len(examples), download=download)

    def _use(self, kb: KnowledgeBase, folder: TemporaryDirectory[str] | None) -> None:
        self.qa = self._shared.with_knowledge_base(kb)
        self.close()
        self._folder = folder
        self._forget_question()

    def _forget_question(self) -> None:
        self.question = self.answer = ""
        self.choices: dict[int, str] = {}

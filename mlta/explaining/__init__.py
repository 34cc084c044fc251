"""Shows why a question got its result. Nothing here imports torch or matplotlib before it is needed."""

from typing import TYPE_CHECKING

from mlta.explaining.explanation import Explanation, check_output

if TYPE_CHECKING:
    from mlta.question_answering import KnowledgeBaseQAPipeline

__all__ = ["Explanation", "check_output", "explain"]


def explain(qa: "KnowledgeBaseQAPipeline", question: str) -> Explanation:
    """The result for one question, with the scores and the attention or the nearest examples behind it."""
    from mlta.explaining.evidence import gather

    return gather(qa, question)

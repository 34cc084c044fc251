"""`mlta evaluate --report`: the error analysis as one HTML file."""

import io
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup
from matplotlib.figure import Figure

from mlta.explaining.pages import render
from mlta.explaining.panels import shade
from mlta.knowledge import KnowledgeBase
from mlta.knowledge.readings import Proposer
from mlta.terminal import listed
from mlta.training.error_analysis import Analysis, Case
from mlta.training.evaluation import Evaluation
from mlta.training.metrics import Accuracy
from mlta.training.question_files import StrPath
from mlta.user_tables import Row

_EXAMPLES, _PAIRS = 10, 15
_THRESHOLDS = (0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99)


def write_report(
    path: StrPath,
    rows: Sequence[Row],
    evaluation: Evaluation,
    kb: KnowledgeBase | None = None,
    train_rows: Sequence[Row] | None = None,
    proposer: Proposer | None = None,
) -> None:
    """Write a page that needs no other file. What the arguments cannot show is marked so."""
    analysis = Analysis(rows, evaluation.predictions, kb, train_rows, proposer)
    curve = {percent: own for percent in range(100) if (own := analysis.above(percent / 100))}
    page = render(
        "page.html",
        title="Error analysis",
        body="report.html",
        total=len(rows),
        wrong=sum(not case.right for case in analysis.cases),
        refused=sum(not case.answered for case in analysis.cases),
        by_answers=analysis.by_answers,
        accuracies={"all": evaluation.accuracies, **analysis.by_training()},
        errors=[
            (kind, len(own), [_example(analysis, case) for case in own[:_EXAMPLES]]) for kind, own in analysis.errors()
        ],
        confusions=analysis.confusions().most_common(_PAIRS),
        thresholds={percent / 100: curve[percent] for percent in _THRESHOLDS if percent in curve},
        chart=_chart(list(curve.values()), len(rows)),
    )
    Path(path).write_text(page, "utf-8")


def _example(analysis: Analysis, case: Case) -> dict[str, object]:
    row, predicted = case.row, case.predicted

    def lines(own: Row) -> list[str]:
        answers = listed(own.get("answers") or own.get("answer") or ["no answer"]) if case.by_answers else None
        entity = own.get("subject_id") if row.get("subject_id") else None
        parts = [answers, own.get("reason"), analysis.subject(own), entity, *analysis.relations(own)]
        return list(dict.fromkeys(filter(None, parts)))

    labels = analysis.training_labels(row).most_common()
    return {
        "question": row["question"],
        "labelled": lines(row),
        "predicted": lines(predicted),
        "confidence": predicted["confidence"],
        "training": listed([f"{', '.join(relations)} ({count})" for relations, count in labels]),
    }


def _chart(points: list[Accuracy], total: int) -> Markup:
    """Accuracy against coverage, as SVG. It holds none of the data's text."""
    figure = Figure(figsize=(5.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="questions answered (%)", ylabel="answers right (%)")
    coverage = [100 * point["total"] / total for point in points]
    axes.plot(coverage, [100 * point["accuracy"] for point in points], ".-", color=shade(1), markersize=3)
    axes.grid(color="#e4e4e4")
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return Markup("<svg" + file.getvalue().partition("<svg")[2])

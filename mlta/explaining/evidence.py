"""Gathers what a pipeline computed for one question."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from mlta.explaining.attention import attention_sections
from mlta.explaining.examples import pool_sections, taught_sections
from mlta.explaining.explanation import Explanation
from mlta.explaining.panels import Bars, Section
from mlta.instance_scoring import InstanceScorer
from mlta.knowledge.readings import Proposal, Reading, Standing
from mlta.results import Result
from mlta.terminal import arrow, describe

if TYPE_CHECKING:
    from mlta.question_answering import KnowledgeBaseQAPipeline

_LISTED = 6


def gather(qa: "KnowledgeBaseQAPipeline", question: str) -> Explanation:
    answerer = qa.answerer
    (proposal,) = answerer.propose([question])
    result: Result = qa(question)
    verdict = describe(result, proposal.kb)
    (scores,) = answerer.score([proposal], **qa._forward_params)
    if scores is None:
        note = " ".join(["The model did not run, as no words were taken for a name.", *proposal.kb.understood])
        return Explanation(result, verdict, [Section("Scores", note, [])])

    scorer = answerer.scorer
    none, *shares = _softmax(scores.readings / scorer.model.config.temperature)
    labels = [label(proposal, reading) for reading in proposal.readings]
    order = sorted(range(len(shares)), key=lambda index: -scores.readings[1 + index])
    readings = Bars("Readings", [*((labels[own], shares[own]) for own in order[:_LISTED]), ("none of these", none)])
    linked = zip(map(proposal.typed, proposal.mentions), _softmax(scores.subjects), strict=True)
    subjects = Bars("Subjects", sorted(linked, key=lambda item: -item[1])[:_LISTED])
    note = f"The best of {len(shares):,} readings, by probability."
    sections = [Section("Scores", note, [readings, subjects])]

    chosen = next((own for own in order if _gave(proposal, proposal.readings[own], result)), order[0])
    mention = proposal.readings[chosen].mention
    sections += taught_sections(answerer.lessons, proposal, scores, mention)
    if isinstance(scorer, InstanceScorer):
        return Explanation(result, verdict, sections + pool_sections(scorer, proposal, mention))
    rivals = [own for own in order if proposal.readings[own].edge != proposal.readings[chosen].edge]
    shown = {chosen: f"{'Chosen' if result['status'] == 'answered' else 'Best'}: {labels[chosen]}"}
    shown |= {own: f"Rival: {labels[own]}" for own in rivals[:1]}
    return Explanation(result, verdict, sections + attention_sections(scorer.model, scorer.processor, proposal, shown))


def label(proposal: Proposal, reading: Reading) -> str:
    text = arrow(proposal.kb, proposal.typed(proposal.mentions[reading.mention]), reading.edge)
    return text if reading.standing == Standing.STORED else f"{text} (not stored)"


def _gave(proposal: Proposal, reading: Reading, result: Result) -> bool:
    edge = proposal.kb.edge(result["relation"] or "", result["inverse"])
    return reading.edge == edge and proposal.typed(proposal.mentions[reading.mention]) == result["mention"]


def _softmax(scores: NDArray[np.float32]) -> list[float]:
    return torch.tensor(scores).softmax(0).tolist()

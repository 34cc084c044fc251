"""The attention weights of an MLTA model, over the tokens that it read."""

import unicodedata
from typing import Any

import regex
import torch

from mlta.explaining.panels import Attention, Panel, Section
from mlta.knowledge.readings import Proposal
from mlta.modeling_mlta import MltaForKnowledgeBaseQA
from mlta.terminal import RIGHT_TO_LEFT
from mlta.tokenization import MltaProcessor

_JOINED = regex.compile(rf"(?:{RIGHT_TO_LEFT}\p{{M}}*)+|\X")
_SCALE = "Darker is more weight, and each row has its own scale."


def attention_sections(
    model: MltaForKnowledgeBaseQA, processor: MltaProcessor, proposal: Proposal, shown: dict[int, str]
) -> list[Section]:
    """The paper's Figures 4 and 5 for the `shown` readings, by position and title, and the linker's attention."""
    config = model.config
    inputs = processor(proposal.row(processor.evidence)).to(model.device)
    with torch.inference_mode():
        output = model(**inputs, output_attentions=True)

    def panel(title: str, reading: int, weights: torch.Tensor, levels: list[str] | None = None) -> Attention:
        ids = inputs["input_ids"][inputs["mention_variants"][0, proposal.readings[reading].mention]]
        tokens = _tokens(processor, proposal.question, ids[ids >= 0].tolist())
        names = levels or [f"head {number + 1}" for number in range(len(weights))]
        return _legible(title, tokens, dict(zip(names, weights.tolist(), strict=True)))

    first = next(iter(shown))
    mask = f" {processor.tokenizer.mask_token} stands for the name." if processor.masks_mentions else ""
    panels: list[Panel] = []
    if config.relation_pooling == "target":
        note = f"Each level of a relation looks at the question in its own way. {_SCALE}{mask}"
        levels = list(config.relation_levels)
        panels += [panel(title, own, output.relation_attention[0, own], levels) for own, title in shown.items()]
    elif config.relation_pooling == "mean":
        note = "Mean pooling has no attention: every token counts alike."
    else:
        note = f"This attention looks at the question alone, so it is the same for every relation. {_SCALE}{mask}"
        panels.append(panel(f"{config.relation_pooling} attention", first, output.relation_attention[0, first]))
    sections = [Section("Relation attention", note, panels)]
    if config.linking_pooling not in (None, "mean"):
        weights = output.linking_attention[0, proposal.readings[first].mention]
        linker = panel(f"{config.linking_pooling} attention", first, weights)
        sections.append(Section("Linker attention", "Where the linker looks for the subject.", [linker]))
    return sections


def _tokens(processor: MltaProcessor, question: str, ids: list[int]) -> list[str]:
    """One text for each id. Characters come from the question, so those that the model lacks still show."""
    if not processor.masks_mentions:
        return list(unicodedata.normalize("NFC", question))
    pieces: list[Any] = [processor.tokenizer.decode([own]).strip() for own in ids]
    return [piece[2:] if piece.startswith("##") else f" {piece}" for piece in pieces]


def _legible(title: str, tokens: list[str], weights: dict[str, list[float]]) -> Attention:
    """Join what cannot be read apart (a letter and its marks, an Arabic or Hebrew word), at its highest weight."""
    starts = {found.start() for found in _JOINED.finditer("".join(tokens))}
    groups: list[list[int]] = []
    offset = 0
    for index, token in enumerate(tokens):
        if offset in starts or not groups:
            groups.append([])
        groups[-1].append(index)
        offset += len(token)
    return Attention(
        title,
        ["".join(tokens[index] for index in group) for group in groups],
        {name: [max(row[index] for index in group) for group in groups] for name, row in weights.items()},
    )

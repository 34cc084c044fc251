"""The configuration of MLTA."""

from dataclasses import field
from typing import Any, ClassVar

from transformers import AutoConfig
from transformers.configuration_utils import SubConfigSpec

from .checked import CheckedConfig

LEVELS = ("relation", "word", "character")
SELF_POOLINGS = ("mean", "inner", "structure")
_SIZES = (
    "vocab_size",
    "relation_vocab_size",
    "relation_word_vocab_size",
    "relation_character_vocab_size",
    "hidden_size",
    "linking_attention_size",
    "linking_heads",
    "relation_attention_size",
    "relation_heads",
    "beam_size",
)


class MltaConfig(CheckedConfig):
    """Chooses every part of `MltaForKnowledgeBaseQA`. The defaults are those of Wang, Ling and Hu (2019).

    Args:
        vocab_size: Characters of questions and names.
        relation_vocab_size, relation_word_vocab_size, relation_character_vocab_size: The dictionaries of the levels.
        hidden_size: The width d of embeddings and BiLSTM outputs, or that of the pretrained encoder.
        encoder_config: A pretrained text encoder that replaces the BiLSTMs. It reads relations at word level only.
        linking_pooling: "mean", "inner" or "structure"; None links by the span alone.
        linking_attention_size, linking_heads: m and K of Eqs. 3 and 5.
        span_linking: Also score a mention by the question's states at its two ends.
        relation_levels: Any of "relation", "word" and "character".
        relation_pooling: "target" (Eq. 12), or "mean", "inner" or "structure" in its place.
        relation_attention_size, relation_heads: m and K of the relation pooling.
        level_fusion: "probabilities" averages the levels' softmaxes (Eq. 15). "scores" averages their scores, which
            stay comparable between pools, and learns a score for "none of these".
        word_overlap: With "scores" and a pretrained encoder, also reward a relation whose words are in the question.
        cosine_scale: Multiplies each cosine before its softmax.
        dropout: The share of the question's features dropped in training.
        beam_size: Subjects kept by the search. 1 is the greedy search of Eq. 17.
        sure_score: A pipeline reads no further mention once a stored reading of the first scores this much, the
            linker's score included. None reads them all.
    """

    model_type = "mlta"
    keys_to_ignore_at_inference: ClassVar[list[str]] = [
        "subject_logits",
        "linking_attention",
        "relation_attention",
        "wordings",
    ]
    sub_configs_defaults: ClassVar[dict[str, SubConfigSpec]] = {
        "encoder_config": SubConfigSpec(AutoConfig, model_type="bert", optional=True)
    }

    vocab_size: int = 150
    relation_vocab_size: int = 8000
    relation_word_vocab_size: int = 5000
    relation_character_vocab_size: int = 150
    hidden_size: int = 200
    encoder_config: Any = None
    linking_pooling: str | None = "structure"
    linking_attention_size: int = 400
    linking_heads: int = 1
    span_linking: bool = False
    relation_levels: list[str] = field(default_factory=lambda: list(LEVELS))
    relation_pooling: str = "target"
    relation_attention_size: int = 200
    relation_heads: int = 1
    level_fusion: str = "probabilities"
    word_overlap: bool = False
    cosine_scale: float = 5.0
    dropout: float = 0.0
    beam_size: int = 1
    sure_score: float | None = None

    def check(self) -> None:
        super().check()
        self._counts(*_SIZES)
        self._positive("cosine_scale", *(() if self.sure_score is None else ("sure_score",)))
        self._shares("dropout")
        self._choose("linking_pooling", (*SELF_POOLINGS, None))
        self._choose("relation_pooling", ("target", *SELF_POOLINGS))
        self._choose("level_fusion", ("probabilities", "scores"))
        self._choose("span_linking", (True, False))
        self._choose("word_overlap", (False, True) if self.level_fusion == "scores" else (False,))
        self._choose_some("relation_levels", LEVELS)
        self._expect("span_linking", self.span_linking or bool(self.linking_pooling), "true without a linking_pooling")
        if self.encoder_config is None:
            self._expect("word_overlap", not self.word_overlap, "false without a pretrained encoder")
            self._expect("hidden_size", self.hidden_size % 2 == 0, "even, as each direction has half")
        else:
            self._expect("relation_levels", self.relation_levels == ["word"], "['word'] with a pretrained encoder")
            self._expect("hidden_size", self.hidden_size == self.encoder_config.hidden_size, "the encoder's width")

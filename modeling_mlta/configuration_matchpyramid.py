"""The configuration of the instance-based relation classifier."""

from dataclasses import field
from typing import ClassVar

from .checked import CheckedConfig

CHANNELS = ("cosine", "indicator")
MATCHERS = ("matchpyramid", "arc-i", "arc-ii", "bimpm")


class MatchPyramidConfig(CheckedConfig):
    """Chooses every part of `MatchPyramidForRelationClassification`. The defaults follow Abolghasemi and Momtazi.

    Args:
        vocab_size, embedding_size: The words that have a vector, and its width.
        relation_vocab_size: The relations that have a vector of their own beside their words.
        matcher: The question-question network: "matchpyramid", "arc-i", "arc-ii" or "bimpm".
        channels: MatchPyramid's matching matrices: "cosine", "indicator" or both.
        kernels, kernel_size, pooled_size: The convolution, and the side of the square that it is pooled to.
        mlp_size: The hidden units that turn a matching vector into a score.
        perspectives: BiMPM's weighted cosines for each way of matching.
        relation_network: Whether the question-relation network is there.
        lstm_size: The units of each direction of a BiLSTM.
        cosine_scale: Multiplies the question-relation cosine.
        matcher_weight: Multiplies the question-question score before the question-relation score is added.
        neighbours: k, the number of best matches that vote.
        dropout, word_dropout: In training, the share of features dropped, and of tokens read as unknown.
    """

    model_type = "matchpyramid"
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["votes", "match_scores", "match_votes", "wordings"]

    vocab_size: int = 30000
    embedding_size: int = 300
    relation_vocab_size: int = 8000
    matcher: str = "matchpyramid"
    channels: list[str] = field(default_factory=lambda: list(CHANNELS))
    kernels: int = 32
    kernel_size: int = 3
    pooled_size: int = 3
    mlp_size: int = 256
    perspectives: int = 4
    relation_network: bool = True
    lstm_size: int = 64
    cosine_scale: float = 16.0
    matcher_weight: float = 0.5
    neighbours: int = 5
    dropout: float = 0.0
    word_dropout: float = 0.0

    def check(self) -> None:
        super().check()
        self._counts("vocab_size", "embedding_size", "relation_vocab_size", "kernels", "kernel_size", "pooled_size")
        self._counts("mlp_size", "perspectives", "lstm_size", "neighbours")
        self._expect("kernel_size", self.kernel_size % 2 == 1, "odd")
        self._positive("cosine_scale", "matcher_weight")
        self._shares("dropout", "word_dropout")
        self._choose("matcher", MATCHERS)
        self._choose("relation_network", (True, False))
        self._choose_some("channels", CHANNELS)

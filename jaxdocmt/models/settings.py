"""The shape of a Transformer."""

import dataclasses
from typing import Any

from jaxdocmt.errors import require

SIZES: dict[str, dict[str, Any]] = {
    "micro": {"width": 32, "heads": 4, "feed_forward": 64, "encoder_layers": 1, "decoder_layers": 1},
    "tiny": {"width": 64, "heads": 4, "feed_forward": 256, "encoder_layers": 2, "decoder_layers": 2},
    "mini": {"width": 128, "heads": 4, "feed_forward": 512, "encoder_layers": 3, "decoder_layers": 3},
    "small": {"width": 256, "heads": 4, "feed_forward": 512, "encoder_layers": 3, "decoder_layers": 3},
    "medium": {"width": 512, "heads": 4, "feed_forward": 1024, "encoder_layers": 6, "decoder_layers": 6},
    "base": {"width": 512, "heads": 8, "feed_forward": 2048, "encoder_layers": 6, "decoder_layers": 6},
    "big": {"width": 1024, "heads": 16, "feed_forward": 4096, "encoder_layers": 6, "decoder_layers": 6},
    "deep": {"width": 512, "heads": 16, "feed_forward": 4096, "encoder_layers": 12, "decoder_layers": 12},
}
DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """All that the weights depend on. It is saved with them."""

    width: int
    heads: int
    feed_forward: int
    encoder_layers: int  # 0 makes a language model.
    decoder_layers: int
    source_vocabulary: int
    target_vocabulary: int
    start_id: int
    separator_id: int | None  # A pretrained sentence model has none.
    shared_embeddings: bool = True  # Source and target.
    pre_norm: bool = True
    final_norm: bool = True  # After the last layer of a pre-norm stack.
    sentence_aware: bool = False  # See `token_positions.py`.
    local: bool = False  # Stronger positions, and the token and recall biases of `token_positions.py`.
    priors: bool = False  # The neighbour, diagonal and copy biases of `token_positions.py`.
    focused: bool = False  # Doc2Sent: a target sentence sees no other, and finds its source sentence marked.
    dropout: float = 0.1  # Of the embeddings and of each sublayer's output.
    attention_dropout: float = 0.0  # Of attention weights.
    activation_dropout: float = 0.0  # Of the feed-forward layers' hidden units.

    # The ways in which pretrained families differ from the models trained here.
    head_width: int = 0  # 0 divides the width among the heads.
    activation: str = "relu"
    gated: bool = False
    biases: bool = True
    rms_norm: bool = False
    norm_epsilon: float = 1e-6
    positions: str = "sinusoids"  # Or fairseq (its own sinusoids), learned, or relative.
    position_rows: int = 0  # In the table of learned or relative positions.
    max_distance: int = 0  # Relative positions further apart than this are alike.
    scale_embeddings: bool = True
    tied_output: bool = True  # The output layer is the target's embedding table.
    output_bias: bool = False

    def __post_init__(self) -> None:
        for name in DROPOUTS:
            rate = getattr(self, name)
            require(0 <= rate < 1, f"model.{name} is {rate}. Give a rate from 0 to below 1.")

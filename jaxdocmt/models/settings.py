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
class Rotation:
    """Rotary positions (RoPE). A model for long texts turns its slow coordinates more slowly still."""

    base: float
    slowdown: float = 1.0
    short_wavelength: float = 0.0  # A coordinate with a shorter one is not slowed,
    long_wavelength: float = 0.0  # and one with a longer one is slowed in full.


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """All that the weights depend on. It is saved with them."""

    width: int
    heads: int
    feed_forward: int
    encoder_layers: int  # 0 makes a decoder alone.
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
    positions: str = "sinusoids"  # Or fairseq (its own sinusoids), learned, relative, or rotary.
    position_rows: int = 0  # In the table of learned or relative positions.
    max_distance: int = 0  # Relative positions further apart than this are alike.
    scale_embeddings: bool = True
    tied_output: bool = True  # The output layer is the target's embedding table.
    output_bias: bool = False

    # The further ways in which decoder-only families differ.
    key_value_heads: int = 0  # Each serves a group of neighbouring query heads. 0 gives each head its own.
    attention_biases: tuple[str, ...] | None = None  # The projections that have one, where `biases` does not say.
    head_norm: str = ""  # A norm of each query and key head, "before" or "after" the rotation.
    output_norms: bool = False  # Of each sublayer's output too.
    query_width: int = 0  # Queries are divided by its root. 0 takes a head's width.
    attention_cap: float = 0.0  # Above 0, a logit x becomes cap * tanh(x / cap).
    output_cap: float = 0.0
    rotation: Rotation | None = None
    window: int = 0  # The tokens that a query sees in the `windowed_layers`, itself included.
    windowed_layers: tuple[int, ...] = ()
    window_rotation: Rotation | None = None  # In those layers, if they have their own.

    prompted: bool = False  # A decoder that answers prompts. In training, its source row marks the answers' tokens.
    lora_rank: int = 0  # Above 0, each matrix has an adapter, and training leaves the matrix as it is.
    trained_whole: tuple[str, ...] = ()  # The tables that are trained beside the adapters.

    def __post_init__(self) -> None:
        for name in DROPOUTS:
            rate = getattr(self, name)
            require(0 <= rate < 1, f"model.{name} is {rate}. Give a rate from 0 to below 1.")

    @property
    def stored_heads(self) -> tuple[int, int]:
        """The number and the width of the heads of a token's keys, and of its values."""
        return self.key_value_heads or self.heads, self.head_width or self.width // self.heads

"""The models and the work that the GPU benchmarks share, and what a card can do at best."""

import numpy as np

from jaxdocmt.data.examples import Examples, Side
from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.transformer import param_shapes
from jaxdocmt.runtime.sharding import count_weights
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR

VOCABULARY, FIRST_WORD = 32_000, 8
# The makers' figures for dense bfloat16, by a part of the device's name. Other cards get no share of peak.
PEAK_FLOPS = {"H100 80GB HBM3": 989e12, "H100 PCIe": 756e12, "H200": 989e12, "A100": 312e12}


def model_settings(size: str) -> ModelSettings:
    return ModelSettings(
        **SIZES[size], source_vocabulary=VOCABULARY, target_vocabulary=VOCABULARY, start_id=EOS, separator_id=SEPARATOR
    )


def operations_a_token(settings: ModelSettings, length: int) -> int:
    """Returns an update's arithmetic: 6 operations a weight, and 12 for each key and column of attention."""
    attentions = settings.encoder_layers + 2 * settings.decoder_layers
    passes = 4 if settings.lora_rank else 6  # Frozen weights get no gradient.
    return passes * count_weights(param_shapes(settings)) + 12 * attentions * length * settings.width


def random_examples(count: int, longest: int) -> Examples:
    """Returns pairs of words drawn by Zipf's law. Two of them, of unequal lengths, fill a row of `longest`."""
    rng = np.random.default_rng(0)
    short_N = rng.integers(longest // 4, longest // 2, count // 2)
    offsets = np.cumsum([0, *short_N, *(longest - short_N)])
    tokens = (FIRST_WORD + rng.zipf(1.2, offsets[-1]) % (VOCABULARY - FIRST_WORD)).astype(np.int32)
    sides = (Side(tokens, offsets, OWN_TEMPLATE), Side(tokens[::-1].copy(), offsets, OWN_TEMPLATE))
    return Examples(sides, np.arange(len(offsets) - 1)[:, None] + [0, 1])


def table(*rows: list[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))

"""Chooses the cross-attention heads that show which source word a target word translates."""

import functools

from jaxdocmt.models.settings import ModelSettings

Shares = tuple[tuple[float, ...], ...]  # Of each head in each decoder layer.


@functools.cache
def alignment_heads(model: ModelSettings) -> tuple[Shares, Shares]:
    """Returns the heads' shares at the step that predicts a subword, and at the next, which reads it."""
    depth = model.decoder_layers
    layers = range(depth // 3, max(depth * 5 // 6, 1))
    share = 1 / (len(layers) * model.heads)
    return tuple((share * (x in layers),) * model.heads for x in range(depth)), ((0.0,) * model.heads,) * depth

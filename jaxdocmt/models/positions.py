"""The ways of telling a model the order of its tokens."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdocmt.models.settings import Rotation

Turns = tuple[Array, Array]  # The cosines and the sines of each token's angles, [B, L, E / 2].


def sinusoids(positions: Array, width: int, fairseq: bool = False) -> Array:
    """Returns position vectors of sines, then cosines. They are computed, so that no input is too long.

    fairseq counts from 2, and its frequencies go all the way down to 1/10,000.
    """
    frequencies = 10_000 ** -np.linspace(0, 1, width // 2, endpoint=fairseq, dtype=np.float32)
    angles = (positions[..., None] + 2 * fairseq) * frequencies
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)


def turns(positions_BL: Array, rotation: Rotation, head_width: int) -> Turns:
    frequencies = rotation.base ** -np.linspace(0, 1, head_width // 2, endpoint=False)
    unslowed = np.zeros_like(frequencies)
    if rotation.long_wavelength:
        ends = 1 / rotation.long_wavelength, 1 / rotation.short_wavelength
        unslowed = np.interp(frequencies / (2 * np.pi), ends, (0, 1))
    angles = positions_BL[..., None] * np.float32(frequencies * (unslowed + (1 - unslowed) / rotation.slowdown))
    return jnp.cos(angles), jnp.sin(angles)


def rotated(heads_BHLE: Array, by: Turns) -> Array:
    """Turns each coordinate of a head's first half together with its partner in the second."""
    (cosines, sines), (first, second) = (x[:, None] for x in by), jnp.split(heads_BHLE, 2, axis=-1)
    halves = first * cosines - second * sines, second * cosines + first * sines
    return jnp.concatenate(halves, axis=-1).astype(heads_BHLE.dtype)


def distance_buckets(buckets: int, max_distance: int, causal: bool) -> np.ndarray:
    """T5's bucket for each key from `max_distance` before its query to as far after it.

    Half of a direction's buckets hold one distance each, and the others share the rest on a log scale.
    """
    after = np.arange(-max_distance, max_distance + 1)
    each_way = buckets if causal else buckets // 2
    exact = each_way // 2
    distance = np.maximum(-after, 0) if causal else np.abs(after)
    share = np.log2(np.maximum(distance, exact) / exact) / np.log2(max_distance / exact)
    wide = np.minimum(exact + (share * (each_way - exact)).astype(int), each_way - 1)
    return np.where(distance < exact, distance, wide) + (0 if causal else each_way * (after > 0))


def relative_bias(by_distance_HN: Array, queries_BQ: Array, keys_BK: Array) -> Array:
    """Returns the [B, H, Q, K] bias for the distance between each query's position and each key's."""
    index_BQK = keys_BK[:, None, :] - queries_BQ[:, :, None] + by_distance_HN.shape[1] // 2
    return jnp.take(by_distance_HN, index_BQK, axis=1, mode="clip").swapaxes(0, 1)

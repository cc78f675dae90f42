"""The ways of telling a model the order of its tokens."""

import jax.numpy as jnp
import numpy as np
from jax import Array


def sinusoids(positions: Array, width: int, fairseq: bool = False) -> Array:
    """Returns position vectors of sines, then cosines. They are computed, so that no input is too long.

    fairseq counts from 2, and its frequencies go all the way down to 1/10,000.
    """
    frequencies = 10_000 ** -np.linspace(0, 1, width // 2, endpoint=fairseq, dtype=np.float32)
    angles = (positions[..., None] + 2 * fairseq) * frequencies
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)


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

"""Compares the fused attention kernel of the devices at hand with the formula in float32."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxdocmt.models.attention import AttentionSpec, KeyValues, Mark, attention, formula
from jaxdocmt.models.token_positions import TokenPositions, locate, sentence_bias
from jaxdocmt.runtime.sharding import make_mesh

CASES: dict[str, dict[str, Any]] = {
    "packed": {},
    "causal": {"causal": True},
    "within a sentence": {"causal": True, "within_sentence": True},
    "across": {},
    "local": {"causal": True, "biases": (sentence_bias,), "most_sentences": 8},
    "marked": {"biases": (sentence_bias,), "most_sentences": 8},
}
_SEPARATOR = 0


def errors(case: str, rows: int, length: int, heads: int, width: int) -> list[float]:
    """Returns the relative error of the result and of each gradient."""
    rng = np.random.default_rng(0)
    queries = _positions(rng, rows, length)
    keys = _positions(rng, rows, 2 * length) if case in ("across", "marked") else queries
    if case == "across":  # The queries of padding then have no key.
        keys = keys._replace(example=jnp.where(keys.example == 0, 3, keys.example))
    spec = AttentionSpec(queries, keys, **CASES[case])

    def normal(*shape: int) -> jax.Array:
        return jnp.asarray(rng.normal(size=shape), jnp.bfloat16)

    columns = keys.example.shape[1]
    arrays = (
        normal(rows, heads, length, width) * width**-0.5,
        KeyValues(normal(rows, heads, width, columns), normal(rows, heads, columns, width)),
        Mark(normal(heads, 1, width), normal(heads, 1, width)) if case == "marked" else None,
    )
    present_B1Q1, cotangent = (queries.example > 0)[:, None, :, None], normal(rows, heads, length, width)

    def with_gradients(attend: Any, arrays: Any, spec: AttentionSpec) -> list[jax.Array]:
        result, backward = jax.vjp(lambda q, kv, mark: attend(q, kv, spec, mark) * present_B1Q1, *arrays)
        return jax.tree.leaves((result, backward(cotangent.astype(result.dtype))))

    mesh, run = make_mesh(), jax.jit(with_gradients, static_argnums=0)
    expected = run(formula, jax.tree.map(lambda x: x.astype(jnp.float32), arrays), spec)
    with jax.set_mesh(mesh):
        traced = run.trace(attention, *jax.device_get((arrays, spec)))
        if "shard_map" not in str(traced.jaxpr):
            raise RuntimeError(f"No fused kernel takes the case {case!r} on these devices.")
        found = run(attention, *jax.device_get((arrays, spec)))
    return [float(np.linalg.norm(np.float32(x) - y) / np.linalg.norm(y)) for x, y in zip(found, expected, strict=True)]


def _positions(rng: np.random.Generator, rows: int, length: int) -> TokenPositions:
    """Returns rows of three examples and padding, which have at most 8 sentences in all."""
    ends = np.sort([rng.choice(np.arange(1, length), 3, replace=False) for _ in range(rows)])
    examples_BL = (1 + (np.arange(length)[:, None] >= ends[:, None]).sum(axis=2)) % 4
    tokens_BL = np.ones((rows, length), int)
    np.put_along_axis(tokens_BL, rng.integers(length, size=(rows, 7)), _SEPARATOR, axis=1)
    return locate(jnp.asarray(tokens_BL), jnp.asarray(examples_BL), _SEPARATOR)

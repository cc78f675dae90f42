"""The optimisers and the schedules of the learning rate."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxdocmt.runtime import kernels
from jaxdocmt.training.history import Point
from jaxdocmt.training.settings import TrainSettings

INITIAL_RATE = 1e-7
COSINE_FLOOR = 1e-4  # Of the peak.
PLATEAU_FACTOR, PLATEAU_VALIDATIONS = 0.7, 4
MUON_ITERATIONS, NEWTON_SCHULZ = 4, (3.4445, -4.7750, 2.0315)
MUON_RMS = 0.2  # That of Adam's updates, so that one learning rate serves both.
ADAFACTOR_LEAST_RMS = 0.03  # About that of a new matrix.
ADAFACTOR_MARK_RMS = 3.0  # Doc2Sent is of no use until its mark has grown from zero to the encoder output's size.


def learning_rate(settings: TrainSettings, step: int, dev: Sequence[Point] = ()) -> float:
    """Returns the rate of update `step`, counted from 1: a linear rise, then the schedule's fall."""
    if step < settings.warmup_steps:
        return INITIAL_RATE + (settings.learning_rate - INITIAL_RATE) * step / settings.warmup_steps
    if settings.schedule in ("constant", "wsd"):
        left, decaying = settings.steps - step + 1, settings.steps - settings.steps_before_decay
        return settings.learning_rate * (left / decaying if left < decaying else 1)
    if settings.schedule == "plateau":
        return settings.learning_rate * PLATEAU_FACTOR ** _plateaus([loss for at, loss in dev if at < step])
    if settings.schedule == "cosine":
        angle = math.pi * (step - settings.warmup_steps) / max(1, settings.steps - settings.warmup_steps)
        return settings.learning_rate * (COSINE_FLOOR + (1 - COSINE_FLOOR) * (1 + math.cos(angle)) / 2)
    return float(settings.learning_rate * (settings.warmup_steps / step) ** 0.5)


def _plateaus(losses: Sequence[float]) -> int:
    """Returns how often `PLATEAU_VALIDATIONS` validations in a row have brought no new best loss."""
    count, stale, best = 0, 0, math.inf
    for loss in losses:
        stale, best = (0, loss) if loss < best else (stale + 1, best)
        count += stale > 0 and stale % PLATEAU_VALIDATIONS == 0
    return count


def _muon(dtype: str) -> optax.GradientTransformation:
    """Muon for the layers' matrices and Adam for the rest. Embeddings, seldom met, get twice the rate."""

    def kinds(params: Any) -> Any:
        return jax.tree.map_with_path(lambda path, _: "muon" if path[-1].key == "kernel" else "adam", params)

    def axes(params: Any) -> Any:
        return jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(), params)

    muon = optax.chain(
        optax.contrib.scale_by_muon(ns_steps=0, preconditioning="aol", weight_dimension_numbers=axes),  # Its momentum.
        optax.stateless_with_tree_map(lambda momentum, _: orthogonalised(momentum, dtype)),
        optax.add_decayed_weights(0.1),
        optax.identity(),  # Stored checkpoints have a place for a fourth state.
    )
    both = optax.partition({"muon": muon, "adam": optax.adamw(-1.0, b2=0.98, weight_decay=0, nesterov=True)}, kinds)
    return optax.chain(both, optax.masked(optax.scale(2), lambda x: {name: "embedding" in name for name in x}))


def orthogonalised(matrix: Array, dtype: str) -> Array:
    """Muon's direction: optax's iteration with its "aol" start, but by the model's own products, which are faster."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    product = functools.partial(kernels.contract, dtype=dtype)
    for step in range(MUON_ITERATIONS):
        gram = product("ik,jk->ij", matrix, matrix)
        if step == 0:
            scales = jax.lax.rsqrt(jnp.maximum(jnp.abs(gram).sum(axis=1, keepdims=True), 1e-8))
            matrix, gram = matrix * scales, gram * scales * scales.T
        polynomial = NEWTON_SCHULZ[1] * gram + NEWTON_SCHULZ[2] * product("ij,jk->ik", gram, gram)
        matrix = NEWTON_SCHULZ[0] * matrix + product("ij,jk->ik", polynomial, matrix)
    return matrix * MUON_RMS * matrix.shape[1] ** 0.5


def _adafactor() -> optax.GradientTransformation:
    """Adafactor, whose steps scale with each array's size. Doc2Sent's mark starts at zero, so its scale is fixed."""
    scales = {"array": optax.scale_by_param_block_rms(ADAFACTOR_LEAST_RMS), "mark": optax.scale(ADAFACTOR_MARK_RMS)}
    return optax.chain(
        optax.adafactor(-1.0, multiply_by_parameter_scale=False),
        optax.partition(scales, lambda x: {name: "mark" if name == "focus_embedding" else "array" for name in x}),
    )


@functools.cache
def make_optimizer(
    name: str, adam_beta2: float, adam_epsilon: float, dtype: str = "float32"
) -> optax.GradientTransformation:
    """Returns what turns gradients into the direction to move against, as optax's optimisers do at a rate of -1.

    The rate and the clipping are arguments of the step, so that models of one shape share a compiled program.
    """
    return {
        "adam": optax.scale_by_adam(b1=0.9, b2=adam_beta2, eps=adam_epsilon),
        "adafactor": _adafactor(),
        "muon": _muon(dtype),
        "nesterov": optax.trace(0.99, nesterov=True),
    }[name]


def clip_factor(norm: Array, clip_norm: Array) -> Array:
    return jnp.where((clip_norm > 0) & (norm > clip_norm), clip_norm / norm, 1.0)

"""One update, jitted and sharded over a mesh.

Shapes: M micro-batches, B rows, D devices.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxdocmt.data.batches import Batch
from jaxdocmt.errors import require
from jaxdocmt.models.transformer import Params, Transformer, param_shapes
from jaxdocmt.runtime import sharding
from jaxdocmt.training.history import History
from jaxdocmt.training.objective import Loss, summed_loss
from jaxdocmt.training.optimizer import clip_factor, learning_rate
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.training.settings import TrainSettings


class State(NamedTuple):
    params: Params
    optimizer: Any


class Metrics(NamedTuple):
    loss: Array  # Summed over the tokens.
    tokens: Array
    gradient_norm: Array
    stopping: Array  # Whether any process has been told to.


class StepSettings(NamedTuple):
    """What the compiled update depends on, besides the model."""

    smoothing: float
    optimizer: optax.GradientTransformation
    clip_value: float
    reconstruction: Reconstruction | None
    losses: tuple[Loss, ...]  # Added to the cross-entropy.


class TrainStep:
    """A model's compiled programs on one mesh."""

    def __init__(self, model: Transformer, step_settings: StepSettings, mesh: Mesh, device_tokens: int) -> None:
        self._mesh, self._device_tokens = mesh, device_tokens
        fresh_state = functools.partial(_fresh_state, step_settings.optimizer)
        shapes = jax.eval_shape(fresh_state, param_shapes(model.settings))
        shardings = sharding.for_weights(mesh, shapes)
        self.layout: State = jax.tree.map(
            lambda shape, where: jax.ShapeDtypeStruct(shape.shape, shape.dtype, sharding=where), shapes, shardings
        )
        self._shardings, everywhere = shardings, NamedSharding(mesh, PartitionSpec())
        self._fresh_state = jax.jit(fresh_state, out_shardings=shardings)
        self._update = jax.jit(
            functools.partial(_update, model, step_settings, mesh),
            out_shardings=(shardings, everywhere),
            donate_argnums=0,
        )
        self._measure = jax.jit(functools.partial(_measure, model), out_shardings=everywhere)

    def place(self, params: Params) -> Params:
        return jax.tree.map(sharding.place, params, self._shardings.params)

    def start(self, params: Params) -> State:
        return self._fresh_state(self.place(params))

    def update(
        self, state: State, batch: Batch, settings: TrainSettings, history: History, stopping: bool = False
    ) -> tuple[State, Metrics]:
        """Makes the update that follows `history`. The old state's arrays are donated, and cannot be used again."""
        step = history.step + 1
        seeds_B = np.random.default_rng([settings.seed, step]).integers(2**32, size=len(batch[0]), dtype=np.uint32)
        stopping_D = sharding.place(np.full(self._mesh.size, stopping), sharding.by_device(self._mesh))
        rows = *self._cut((batch, seeds_B), batch), stopping_D
        return self._update(state, *rows, learning_rate(settings, step, history.dev), float(settings.clip_norm))

    def compile_update(self, rows: int, length: int) -> jax.stages.Compiled:
        """Compiles the update for batches of this shape, with no weights or data."""
        count, size = self._micro_batches(rows, length)
        array = functools.partial(jax.ShapeDtypeStruct, sharding=sharding.by_row(self._mesh, axis=1))
        tokens = array((count, size, length), jnp.int32)
        batches = Batch(tokens, tokens, tokens, tokens)
        stopping_D = jax.ShapeDtypeStruct((self._mesh.size,), bool, sharding=sharding.by_device(self._mesh))
        return self._update.lower(
            self.layout, batches, array((count, size), jnp.uint32), stopping_D, 0.0, 0.0
        ).compile()

    def measure(self, params: Params, batch: Batch) -> tuple[float, int]:
        """Returns the summed loss, without dropout or smoothing, and the number of tokens."""
        loss, tokens = self._measure(params, self._cut(batch, batch))
        return float(loss), int(tokens)

    def own_rows(self, rows: int, length: int) -> np.ndarray:
        """Returns [B], whether each row goes to this process's devices. The others need not be read."""
        own_MB = np.zeros(self._micro_batches(rows, length), bool)
        for piece in sharding.by_row(self._mesh, axis=1).addressable_devices_indices_map(own_MB.shape).values():
            own_MB[piece] = True
        return own_MB.ravel()[:rows]

    def _micro_batches(self, rows: int, length: int) -> tuple[int, int]:
        """Returns the number of micro-batches, and the rows of each, which the mesh divides evenly."""
        shards = sharding.row_shards(self._mesh)
        count = math.ceil(rows / (shards * max(1, self._device_tokens // length)))
        return count, math.ceil(rows / count / shards) * shards

    def _cut(self, arrays: Any, batch: Batch) -> Any:
        """Cuts arrays into [M, B, ...] micro-batches on the devices, padded with blank rows."""
        count, size = self._micro_batches(*batch.target_BT.shape)

        def cut(array: np.ndarray) -> Array:
            blank = np.zeros((count * size - len(array), *array.shape[1:]), array.dtype)
            whole = np.concatenate([array, blank]).reshape(count, size, *array.shape[1:])
            return sharding.place(whole, sharding.by_row(self._mesh, axis=1))

        return jax.tree.map(cut, arrays)


# Doc2Doc that starts from Sent runs the program that Sent compiled.
cached_train_step = functools.lru_cache(maxsize=4)(TrainStep)


def _fresh_state(optimizer: optax.GradientTransformation, params: Params) -> State:
    return State(params, optimizer.init(params))


def _update(
    model: Transformer,
    step_settings: StepSettings,
    mesh: Mesh,
    state: State,
    batches: Batch,
    seeds_MB: Array,
    stopping_D: Array,
    rate: Array,
    clip_norm: Array,
) -> tuple[State, Metrics]:
    def loss_and_gradients(micro: tuple[Batch, Array]) -> tuple[Array, Params]:
        with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            return jax.value_and_grad(_objective, argnums=2)(model, step_settings, state.params, *micro)

    def accumulate(total: tuple[Array, Params], micro: tuple[Batch, Array]) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, loss_and_gradients(micro)), None

    if len(seeds_MB) == 1:  # Spares a small run the extra copy of the gradients.
        loss, gradients = loss_and_gradients(jax.tree.map(lambda x: x[0], (batches, seeds_MB)))
    else:
        zero = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, state.params))
        (loss, gradients), _ = lax.scan(accumulate, zero, (batches, seeds_MB))
    tokens = (batches.target_examples_BT > 0).sum()
    norm = optax.tree.norm(gradients) / tokens
    gradients = optax.tree.scale(clip_factor(norm, clip_norm) / tokens, gradients)
    if step_settings.clip_value:
        gradients = optax.tree.clip(gradients, -step_settings.clip_value, step_settings.clip_value)
    directions, moments = step_settings.optimizer.update(gradients, state.optimizer, state.params)
    return State(optax.tree.add_scale(state.params, -rate, directions), moments), Metrics(
        loss, tokens, norm, stopping_D.any()
    )


def _objective(model: Transformer, settings: StepSettings, params: Params, batch: Batch, seeds_B: Array) -> Array:
    main_loss = settings.reconstruction.summed_loss if settings.reconstruction else summed_loss
    total = main_loss(model, params, batch, seeds_B, settings.smoothing)
    for loss in settings.losses:
        term = loss(model, params, batch, seeds_B)
        require(
            term is not None and jnp.shape(term) == (),
            f"The loss term {getattr(loss, '__name__', loss)} must return one number: its sum over the target tokens.",
        )
        total += term
    return total


def _measure(model: Transformer, params: Params, batches: Batch) -> tuple[Array, Array]:
    losses_M = lax.map(lambda batch: summed_loss(model, params, batch, None, 0.0), batches)
    return losses_M.sum(), (batches.target_examples_BT > 0).sum()

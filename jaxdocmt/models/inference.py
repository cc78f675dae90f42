"""A Transformer as plain functions of its weights, which is how search sees it."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdocmt.data.batches import Batch
from jaxdocmt.models import adapters
from jaxdocmt.models.attention import capped
from jaxdocmt.models.cache import Cache, Past
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params, output_table
from jaxdocmt.runtime import int8, kernels, native, packed

SCORED_AT_ONCE = 1024  # Positions. The logits of a very long line would not fit in memory together.


@dataclasses.dataclass(frozen=True)
class TransformerDecoder:
    settings: ModelSettings
    dtype: str = "float32"

    def cast(self, params: Params, place: Callable[[Any, Any], Any] = lambda path, array: array) -> Params:
        """Rounds the matrices once, and lays them out as their products want them.

        Each array goes to `place` as soon as it is made, so that the host need not hold them all.
        """
        if "output_kernel" in params:  # That has been done.
            return params

        def cast(path: tuple[Any, ...], array: np.ndarray) -> Any:
            names = [x.key for x in path]
            if not names[-1].endswith("kernel"):
                return np.array(array)  # It may be mapped from a file that its owner will overwrite.
            array = adapters.added_to(array, functools.reduce(operator.getitem, names[:-1], params))
            if self.dtype == "float32" and native.has_fast_products():
                return packed.pack(array)
            if self.dtype != "int8":
                return np.array(array, jnp.dtype(self.dtype), order="C")
            array = np.asarray(array, np.float32)
            if names == ["output_kernel"] and not self.settings.output_cap:
                # What all logits share changes no probability, and takes up their range.
                array = array - array.mean(axis=1, keepdims=True)
            return int8.quantise(array, self._input_sizes(params, names))

        params = jax.device_get(params)
        others = {name: value for name, value in adapters.without(params).items() if name != "output_embedding"}
        whole = others | {"output_kernel": output_table(params).T}
        return jax.tree.map_with_path(lambda path, array: place(path, cast(path, array)), whole)

    def bytes_of(self, params: Params) -> int:
        """Returns about what the weights take on a device."""
        return sum(x.size for x in jax.tree.leaves(params)) * jnp.dtype(self.dtype).itemsize

    def _input_sizes(self, params: Params, names: list[str]) -> np.ndarray | None:
        """Returns how large each feature of a matrix's input tends to be, if that comes straight from a norm."""
        match names:
            case ["output_kernel"]:
                last = params["decoder"][f"layers_{self.settings.decoder_layers - 1}"]["around_feed_forward"]
                owner = params["decoder"] if self.settings.pre_norm else last
            case [_, _, "cross_attention", "key" | "value", _]:
                owner = params["encoder"]
            case [stack, layer, sublayer, name, _] if name != "output" and self.settings.pre_norm:
                owner = params[stack][layer][f"around_{sublayer}"]
            case _:
                owner = {}
        return np.hypot(owner["norm"]["scale"], owner["norm"].get("bias", 0)) if "norm" in owner else None

    @property
    def model(self) -> Any:
        from jaxdocmt.models.transformer import Transformer  # Flax is slow to import, and kept programs need none.

        return Transformer(self.settings, self.dtype)

    def start(self, params: Params, source_BS: Array, present_BS: Array, hypotheses: int, slots: int, room: int) -> Any:
        return self.model.apply({"params": params}, source_BS, present_BS, hypotheses, slots, room, method="start")

    def start_without_source(self, params: Params, rows: int, hypotheses: int, slots: int) -> Any:
        return self.model.apply({"params": params}, rows, hypotheses, slots, method="start_without_source")

    def read_prompts(self, params: Params, cache: Cache, tokens_RC: Array, rows_R: Array, starts_R: Array) -> Any:
        return self.model.apply({"params": params}, cache, tokens_RC, rows_R, starts_R, method="read_prompts")

    def focus(self, cache: Cache, sentence_B: Array) -> Cache:
        return cache._replace(
            ancestry=cache.ancestry._replace(sentence_BK=cache.ancestry.sentence_BK + sentence_B[:, None])
        )

    def skip(self, params: Params, cache: Cache, tokens_BP: Array, present_BP: Array) -> Any:
        return self.model.apply({"params": params}, cache, tokens_BP, present_BP, method="skip")

    def step(self, params: Params, cache: Cache, last_BK: Array, parents_BK: Array) -> Any:
        return self.model.apply({"params": params}, cache, last_BK, parents_BK, method="step")

    def overflowed(self, cache: Cache) -> Array:
        return cache.ancestry.overflowed_B

    def score(self, params: Params, batch: Batch) -> Array:
        return self._log_probs(params, self.model.apply({"params": params}, batch), batch)

    def attention(self, params: Params, batch: Batch, shares_MLH: Array) -> Array:
        kept: Any = self.model.apply({"params": params}, batch, mutable="attention")[1]["attention"]["decoder"]
        name = "cross_attention" if self.settings.encoder_layers else "self_attention"
        layers = (kept[f"layers_{at}"][name]["weights_BHQK"][0] for at in range(shares_MLH.shape[1]))
        return jnp.asarray(sum(jnp.einsum("bhts,mh->bmts", x, shares_MLH[:, at]) for at, x in enumerate(layers)))

    def empty_past(self, rows: int, slots: int) -> Past:
        return Past.empty(self.settings, rows, slots)

    def score_after(self, params: Params, past: Past, batch: Batch) -> Array:
        states_BTD, _ = self.model.apply({"params": params}, past, batch, method="read_after")
        return self._log_probs(params, states_BTD, batch)

    def read(self, params: Params, past: Past, batch: Batch) -> Past:
        added: Any = self.model.apply({"params": params}, past, batch, method="read_after")[1]
        return past.then(added)

    def _log_probs(self, params: Params, states_BTD: Any, batch: Batch) -> Array:
        from jaxdocmt.models.transformer import output_logits

        def score_block(block: tuple[Array, Array, Array]) -> Array:
            states_BTD, targets_BT, present_BT = block
            logits_BTV = capped(output_logits(states_BTD, params, self.dtype, present_BT), self.settings.output_cap)
            if isinstance(params.get("output_kernel"), packed.Packed):
                log_probs_NV = kernels.log_softmax(logits_BTV.reshape(present_BT.size, -1), present_BT.ravel())
                return jnp.take_along_axis(log_probs_NV, targets_BT.reshape(-1, 1), axis=1).reshape(targets_BT.shape)
            chosen_BT = jnp.take_along_axis(logits_BTV, targets_BT[..., None], axis=-1)[..., 0]
            return chosen_BT - jax.nn.logsumexp(logits_BTV, axis=-1)

        rows, length = batch.target_BT.shape
        size = math.gcd(length, SCORED_AT_ONCE)
        whole = (states_BTD, batch.target_BT, batch.target_examples_BT > 0)
        blocks = jax.tree.map(lambda x: x.reshape(rows, -1, size, *x.shape[2:]).swapaxes(0, 1), whole)
        return jax.lax.map(score_block, blocks).swapaxes(0, 1).reshape(rows, length)

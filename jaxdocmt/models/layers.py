"""The layers of a Transformer.

Shapes: B rows, L length, Q queries, K keys, D width, H heads, E a head's width.
"""

import functools
import zlib
from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxdocmt.models.adapters import DOWN, UP
from jaxdocmt.models.attention import AttentionSpec, KeyValues, Mark, Slots, WeightDropout, attention, weights
from jaxdocmt.models.cache import Stored
from jaxdocmt.models.positions import Turns, rotated
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.runtime import cpu_training, kernels, native
from jaxdocmt.runtime.packed import Packed

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": kernels.relu,
    "silu": nn.silu,
    "gelu": functools.partial(nn.gelu, approximate=False),
    "gelu_tanh": nn.gelu,
}


class Dense(nn.Module):
    features: int
    dtype: str
    biased: bool
    activation: Callable[[Array], Array] | None = None
    rank: int = 0  # Of its adapter. Weights that are ready for search have theirs added to the matrix.

    @nn.compact
    def __call__(self, x: Array, present: Array | None = None) -> Array:
        """Where `present` is false, the result may be anything."""
        kernel: Array | Packed = self.get_variable("params", "kernel")
        if not isinstance(kernel, Packed):  # Flax would refuse its shape.
            kernel = self.param("kernel", nn.initializers.xavier_uniform(), (x.shape[-1], self.features))
        bias_D = self.param("bias", nn.initializers.zeros, (self.features,)) if self.biased else None
        result = kernels.activation_dtype(self.dtype)
        x_ND = x.reshape(-1, x.shape[-1]).astype(result)
        adapted = self.rank and (self.is_initializing() or self.has_variable("params", DOWN))
        if self.dtype == "bfloat16" and cpu_training.multiplies() and not adapted:
            rectified = self.activation is kernels.relu
            product = cpu_training.dense(x_ND, kernel, bias_D, rectified).reshape(*x.shape[:-1], self.features)
            return self.activation(product) if self.activation and not rectified else product
        product = kernels.matmul(x_ND, kernel, self.dtype, result, present)
        if adapted:
            down = self.param(DOWN, nn.initializers.lecun_normal(), (x.shape[-1], self.rank))
            up = self.param(UP, nn.initializers.zeros, (self.rank, self.features))
            product += kernels.matmul(kernels.matmul(x_ND, down, self.dtype, result), up, self.dtype, result)
        if bias_D is not None:
            bias = jnp.broadcast_to(bias_D, product.shape)
            # In this form cuBLAS adds the bias and applies a ReLU itself. Otherwise the next kernel adds it for free.
            product += bias.astype(result) if self.activation else bias
        product = self.activation(product) if self.activation else product
        return product.astype(result).reshape(*x.shape[:-1], self.features)


class KernelNorm(nn.Module):
    """Flax's `LayerNorm` or, if it is not centred, its `RMSNorm`, by a CPU's kernel."""

    epsilon: float
    centred: bool

    @nn.compact
    def __call__(self, x_BLD: Array) -> Array:
        scale_D = self.param("scale", nn.initializers.ones, x_BLD.shape[-1:])
        bias_D = self.param("bias", nn.initializers.zeros, scale_D.shape) if self.centred else jnp.zeros_like(scale_D)
        return cpu_training.normalise(x_BLD, scale_D, bias_D, self.epsilon, self.centred)


def make_norm(settings: ModelSettings, name: str | None = None) -> nn.Module:
    if cpu_training.is_on() and settings.width % cpu_training.LANES == 0:
        return KernelNorm(settings.norm_epsilon, not settings.rms_norm, name=name)
    return (nn.RMSNorm if settings.rms_norm else nn.LayerNorm)(epsilon=settings.norm_epsilon, name=name)


class Dropout(nn.Module):
    rate: float

    def __call__(self, x_BLD: Array, seeds_B: Array | None) -> Array:
        """Does nothing without seeds, which only training gives."""
        if seeds_B is None or not self.rate:
            return x_BLD
        return kernels.dropout(x_BLD, self.rate, seeds_B, _salt(self))


def _salt(module: nn.Module) -> int:
    """Returns a number that gives each module dropout masks of its own."""
    return zlib.crc32("/".join(module.path).encode())


class FeedForward(nn.Module):
    settings: ModelSettings
    dtype: str

    @nn.compact
    def __call__(self, x_BLD: Array, present_BL: Array, seeds_B: Array | None = None) -> Array:
        settings = self.settings
        dense = functools.partial(Dense, dtype=self.dtype, biased=settings.biases, rank=settings.lora_rank)
        activation = ACTIVATIONS[settings.activation]
        inner = dense(settings.feed_forward, activation=activation, name="inner")(x_BLD, present_BL)
        if settings.gated:
            inner *= dense(settings.feed_forward, name="linear")(x_BLD, present_BL)
        return dense(settings.width, name="output")(Dropout(settings.activation_dropout)(inner, seeds_B), present_BL)


class Attention(nn.Module):
    settings: ModelSettings
    dtype: str

    def setup(self) -> None:
        settings, (groups, width) = self.settings, self.settings.stored_heads

        def projection(name: str, features: int) -> Dense:
            biased = settings.biases if settings.attention_biases is None else name in settings.attention_biases
            return Dense(features, self.dtype, biased, rank=settings.lora_rank)

        self.query = projection("query", settings.heads * width)
        self.key = projection("key", groups * width)
        self.value = projection("value", groups * width)
        self.output = projection("output", settings.width)
        self.query_norm = nn.RMSNorm(settings.norm_epsilon)
        self.key_norm = nn.RMSNorm(settings.norm_epsilon)

    def project_kv(self, x_BKD: Array, present_BK: Array, turns: Turns | None = None) -> KeyValues:
        keys_BHKE, values_BHKE = (self._split(dense(x_BKD, present_BK)) for dense in (self.key, self.value))
        return KeyValues(self._placed(keys_BHKE, self.key_norm, turns).swapaxes(2, 3), values_BHKE)

    def __call__(self, x_BQD: Array, key_values: Stored, spec: AttentionSpec, seeds_B: Array | None = None) -> Array:
        queries_BHQE = self._placed(self._split(self.query(x_BQD, spec.queries.present)), self.query_norm, spec.turns)
        queries_BHQE *= (self.settings.query_width or queries_BHQE.shape[-1]) ** -0.5
        mark, rate = None if spec.mark_D is None else self._project(spec.mark_D), self.settings.attention_dropout
        reads_source = self.name == "cross_attention" or not self.settings.encoder_layers
        if reads_source and self.is_mutable_collection("attention") and not self.is_initializing():
            self.sow("attention", "weights_BHQK", weights(queries_BHQE, key_values[0], spec, mark))  # To align.
        dropout = WeightDropout(rate, seeds_B, _salt(self)) if rate and seeds_B is not None else None
        # XLA's sums vary in their last bit with a batch's padding, and rounding to int8 would magnify that.
        by_kernel = self.dtype == "int8" and native.name() and not mark and x_BQD.shape[1] <= kernels.QUERY_BLOCK
        key_values = Slots.of(key_values) if by_kernel and isinstance(key_values, KeyValues) else key_values
        attended_BHQE = attention(queries_BHQE, key_values, spec, mark, dropout)
        return self.output(attended_BHQE.swapaxes(1, 2).reshape(*x_BQD.shape[:2], -1), spec.queries.present)

    def _project(self, mark_D: Array) -> Mark:
        """Returns what a mark on a state adds to its key and to its value. Both are linear in the state."""
        ends_12D = jnp.stack([jnp.zeros_like(mark_D), mark_D])[None]
        return Mark(*(jnp.diff(self._split(dense(ends_12D))[0], axis=1) for dense in (self.key, self.value)))

    @nn.nowrap
    def _placed(self, heads_BHLE: Array, norm: nn.Module, turns: Turns | None) -> Array:
        """Returns queries or keys with their rotary positions, and with their norm, in a model that has those."""
        dtype, order = heads_BHLE.dtype, self.settings.head_norm
        heads_BHLE = norm(heads_BHLE) if order == "before" else heads_BHLE
        heads_BHLE = rotated(heads_BHLE, turns) if turns else heads_BHLE
        return (norm(heads_BHLE) if order == "after" else heads_BHLE).astype(dtype)

    @nn.nowrap
    def _split(self, x_BLD: Array) -> Array:
        return x_BLD.reshape(*x_BLD.shape[:2], -1, self.settings.stored_heads[1]).swapaxes(1, 2)


class Residual(nn.Module):
    """The norm, dropout and skip connection around a sublayer."""

    settings: ModelSettings

    @nn.compact
    def __call__(self, x_BLD: Array, sublayer: Callable[[Array], Array], seeds_B: Array | None) -> Array:
        norm = make_norm(self.settings, "norm")
        drop = Dropout(self.settings.dropout)
        if self.settings.output_norms:
            return x_BLD + drop(make_norm(self.settings, "output_norm")(sublayer(norm(x_BLD))), seeds_B)
        if self.settings.pre_norm:
            return x_BLD + drop(sublayer(norm(x_BLD)), seeds_B)
        return norm(x_BLD + drop(sublayer(x_BLD), seeds_B)).astype(x_BLD.dtype)


class Block(nn.Module):
    """One layer of an encoder or a decoder."""

    settings: ModelSettings
    dtype: str

    def setup(self) -> None:
        self.self_attention = Attention(self.settings, self.dtype)
        self.cross_attention = Attention(self.settings, self.dtype)
        self.feed_forward = FeedForward(self.settings, self.dtype)
        self.around_self_attention = Residual(self.settings)
        self.around_cross_attention = Residual(self.settings)
        self.around_feed_forward = Residual(self.settings)

    def __call__(
        self,
        x_BLD: Array,
        spec: AttentionSpec,
        source: tuple[Stored, AttentionSpec] | None = None,
        seeds_B: Array | None = None,
        with_past: Callable[[KeyValues], Stored] | None = None,
    ) -> Array:
        """In search, `with_past` adds the earlier tokens' keys and values to those of `x_BLD`."""

        def attend_to_self(x_BLD: Array) -> Array:
            key_values = self.self_attention.project_kv(x_BLD, spec.queries.present, spec.turns)
            return self.self_attention(x_BLD, with_past(key_values) if with_past else key_values, spec, seeds_B)

        x_BLD = self.around_self_attention(x_BLD, attend_to_self, seeds_B)
        if source is not None:
            x_BLD = self.around_cross_attention(x_BLD, lambda x: self.cross_attention(x, *source, seeds_B), seeds_B)
        return self.around_feed_forward(x_BLD, lambda x: self.feed_forward(x, spec.queries.present, seeds_B), seeds_B)

"""Checks a system that was read from files. Each fault is a `ValueError` that names it."""

from collections.abc import Iterator
from typing import Any, TypeVar

import jax
import msgspec
import numpy as np

from jaxdocmt.errors import UserError
from jaxdocmt.extensions import Extension
from jaxdocmt.metrics.by_segment import SegmentMetric, utility_named
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.phrase_based import PhraseBased
from jaxdocmt.systems.system import System

Settings = TypeVar("Settings")
Range = tuple[str, float, float, float]  # A setting's name and value, and the least and most that it may be.

_POSITIONS = ("sinusoids", "fairseq", "learned", "relative", "rotary")
_LARGEST = 1e30  # Of a number that only has to be finite.


def decode_settings(fields: Any, kind: type[Settings]) -> Settings:
    """Builds a settings class from JSON values, each of which must have its field's type."""
    try:
        settings = msgspec.convert(fields, kind)
    except (msgspec.ValidationError, UserError) as error:
        raise ValueError(str(error).replace("`$.", "`").rstrip(".")) from None
    for name in _unknown_keys(fields, msgspec.to_builtins(settings)):
        raise ValueError(f"it has an unknown setting, {name}, perhaps from a newer jaxdocmt")
    return settings


def validate(system: System) -> None:
    """Checks that the settings are usable, that they fit the weights and vocabularies, and that weights are finite."""
    for part in system.parts.values():
        validate(part)
    _expect(all(map(str.strip, system.languages)), "a language is empty")
    if isinstance(system, DirectSystem):
        _expect(system.members, "it has no weights")
        _check_ranges(_model_ranges(system))
        _check_model(system)
    elif isinstance(system, NoisyChannel | PhraseBased):
        features = system.settings.features if isinstance(system, NoisyChannel) else ()
        weights, count = system.settings.weights, len(type(system.settings).weights) + len(features)
        _check_ranges(iter([("the number of weights", len(weights), count, count)]))
        _check_ranges(("a weight", weight, -_LARGEST, _LARGEST) for weight in weights)


def extensions_of(system: System) -> Iterator[Extension]:
    """Yields the extensions whose code a system needs in order to run."""
    for part in system.parts.values():
        yield from extensions_of(part)
    if isinstance(system, DirectSystem) and system.settings.context.extension:
        yield system.settings.context.extension
    if isinstance(system, NoisyChannel):
        yield from system.settings.features


def utility_names(system: System) -> Iterator[str]:
    """Yields the name of each metric that a system's minimum Bayes risk decoding uses."""
    for part in system.parts.values():
        yield from utility_names(part)
    if isinstance(system, DirectSystem) and system.settings.search.mbr_samples:
        yield system.settings.search.mbr_metric


def utilities_of(system: System) -> list[SegmentMetric]:
    """Returns those metrics, but for chrF. Raises a `UserError` if one cannot be had."""
    return [*filter(None, map(utility_named, utility_names(system)))]


def _unknown_keys(given: Any, known: Any) -> Iterator[str]:
    for key, value in given.items() if isinstance(given, dict) else ():
        yield from (f"{key}.{inner}" for inner in _unknown_keys(value, known[key])) if key in known else [key]


def _model_ranges(system: DirectSystem) -> Iterator[Range]:
    """Yields the range of each setting. The weights bound the sizes, since an absurd one is slow to trace."""
    settings, model = system.settings, system.settings.model
    arrays = jax.tree.leaves(system.members[0])
    longest = max((size for array in arrays for size in array.shape), default=0)
    has_encoder, relative = type(system) is DirectSystem, model.positions == "relative"
    for name, least, most in [
        *((name, 1, longest) for name in ("width", "heads", "feed_forward", "target_vocabulary")),
        ("source_vocabulary", 1, longest),
        ("head_width", 0, longest),
        ("key_value_heads", 0, model.heads),
        ("lora_rank", 0, longest),
        ("encoder_layers", has_encoder, len(arrays) * has_encoder),
        ("decoder_layers", 1, len(arrays)),
        ("position_rows", 4 if relative else model.positions == "learned", longest),
        ("max_distance", (model.position_rows // 2 + 1) * relative, 100_000),
        ("norm_epsilon", 0, 1),
        ("start_id", 0, model.target_vocabulary - 1),
        ("separator_id", 0, model.target_vocabulary - 1),
    ]:
        yield f"model.{name}", getattr(model, name) or 0, least, most
    for side, rows in (("source", model.source_vocabulary), ("target", model.target_vocabulary)):
        yield f"the size of its {side} vocabulary", len(getattr(system, f"{side}_vocabulary")), 1, rows
        frame = getattr(settings, f"{side}_frame")
        for token in (frame.eos, frame.separator or 0, *frame.opening, *(frame.turned_opening or ())):
            yield f"a token of {side}_frame", token, 0, rows - 1
    yield "max_sentence_tokens", settings.max_sentence_tokens, 2, _LARGEST
    yield "length_ratio", settings.length_ratio, 0.001, 1000


def _check_ranges(ranges: Iterator[Range]) -> None:
    for name, value, least, most in ranges:
        _expect(least <= value <= most, f"{name} is {value}, outside the range from {least:g} to {most:g}")


def _check_model(system: DirectSystem) -> None:
    from jaxdocmt.models.layers import ACTIVATIONS  # These import Flax, which a warm start does without.
    from jaxdocmt.models.transformer import param_shapes

    model = system.settings.model
    _expect(model.activation in ACTIVATIONS, f"model.activation is {model.activation!r}")
    _expect(model.positions in _POSITIONS, f"model.positions is {model.positions!r}")
    is_prompted = system.kind == "prompted"
    _expect(bool(system.settings.prompting) == model.prompted == is_prompted, "its prompting does not fit its kind")
    shapes = [jax.tree.map(lambda array: array.shape, params) for params in (param_shapes(model), *system.members)]
    _expect(shapes.count(shapes[0]) == len(shapes), "its weights do not match its settings")
    for array in map(np.asarray, jax.tree.leaves(system.members)):
        _expect(np.isfinite(array).all(), "some of its weights are NaN or infinite")


def _expect(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)

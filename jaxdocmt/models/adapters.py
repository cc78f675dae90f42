"""Low-rank adapters (LoRA; Hu et al., 2021): beside a matrix stand two thin ones, whose product is added to it."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params

DOWN, UP = "lora_down", "lora_up"


def with_new(params: Params, rank: int, seed: int) -> Params:
    """Gives each matrix an adapter that adds nothing yet."""

    def adapted(path: str, layer: Params) -> Params:
        rng, (inputs, outputs) = np.random.default_rng([seed, zlib.crc32(path.encode())]), layer["kernel"].shape
        down = rng.standard_normal((inputs, rank), np.float32) / np.float32(inputs**0.5)
        return layer | {DOWN: down, UP: np.zeros((rank, outputs), np.float32)}

    return _map_layers(adapted, params)


def added_to(matrix: np.ndarray, layer: Params) -> np.ndarray:
    """Returns a layer's matrix with its adapter's product, if it has one."""
    return np.asarray(matrix, np.float32) + layer[DOWN] @ layer[UP] if DOWN in layer else matrix


def merged(params: Params) -> Params:
    """Returns the weights of a model without adapters that computes the same."""
    return without(_map_layers(lambda _, layer: layer | {"kernel": added_to(layer["kernel"], layer)}, params))


def without(params: Params) -> Params:
    return _map_layers(lambda _, layer: {name: x for name, x in layer.items() if name not in (DOWN, UP)}, params)


def split(params: Params, settings: ModelSettings) -> tuple[Params, Params]:
    """Returns the weights that training changes, and those that it leaves."""
    if not settings.lora_rank:
        return params, {}
    whole = {name: params[name] for name in settings.trained_whole}
    return _adapters(params) | whole, {name: x for name, x in without(params).items() if name not in whole}


def joined(trained: Params, frozen: Params) -> Params:
    """Undoes `split`."""
    return frozen | {name: joined(x, frozen[name]) if _in_both(name, x, frozen) else x for name, x in trained.items()}


def _in_both(name: str, value: Any, other: Params) -> bool:
    return isinstance(value, dict) and name in other


def _adapters(params: Params) -> Params:
    inner = {name: _adapters(x) for name, x in params.items() if isinstance(x, dict)}
    return {name: x for name, x in inner.items() if x} | {x: params[x] for x in (DOWN, UP) if x in params}


def _map_layers(change: Callable[[str, Params], Params], params: Params, path: str = "") -> Params:
    if "kernel" in params:
        return change(path, params)
    return {name: _map_layers(change, x, f"{path}/{name}") if isinstance(x, dict) else x for name, x in params.items()}

"""Weights in a safetensors file, which holds no code and knows nothing of devices."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from flax import traverse_util

from jaxdocmt.models.transformer import Params


def save_weights(path: Path, params: Params) -> None:
    flat = traverse_util.flatten_dict(params, sep="/")
    path.write_bytes(safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in flat.items()}))


def load_weights(path: Path) -> Params:
    return dict(traverse_util.unflatten_dict(safetensors.numpy.load_file(path), sep="/"))

"""A model's weights, and their safetensors file, which holds no code and knows nothing of devices."""

import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

Params = dict[str, Any]
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": jax.numpy.bfloat16}


def output_table(params: Any) -> Any:
    return params.get("output_embedding", params["target_embedding"])


def save_weights(path: Path, params: Params) -> None:
    flat = {"/".join(x.key for x in keys): np.ascontiguousarray(y) for keys, y in jax.tree.leaves_with_path(params)}
    path.write_bytes(safetensors.numpy.save(flat))


def map_safetensors(path: Path) -> dict[str, np.ndarray]:
    """Returns a file's arrays, which are read only as they are used. The library would copy them all at once."""
    with safetensors.safe_open(path, "numpy"):  # It checks the header against the file.
        whole = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(whole[:8].tobytes(), "little")
    entries = {name: x for name, x in json.loads(whole[8:start].tobytes()).items() if name != "__metadata__"}
    return {
        name: whole[start:][slice(*x["data_offsets"])].view(_FLOATS[x["dtype"]]).reshape(x["shape"])
        for name, x in entries.items()
        if x["dtype"] in _FLOATS
    }


def load_weights(path: Path) -> Params:
    params: Params = {}
    for name, array in map_safetensors(path).items():
        *modules, own = name.split("/")
        functools.reduce(lambda inner, module: inner.setdefault(module, {}), modules, params)[own] = np.array(array)
    return params

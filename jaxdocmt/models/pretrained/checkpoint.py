"""The files of a Hugging Face model."""

import dataclasses
import functools
import json
import pickle
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from jaxdocmt.errors import UserError, require
from jaxdocmt.models.weights import Params, map_safetensors

CONFIG = "config.json"
SAFE_WEIGHTS, TORCH_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"  # One file, or its shards.


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    folder: Path

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.read(CONFIG)))

    @functools.cached_property
    def tokenizer_config(self) -> dict[str, Any]:
        return dict(json.loads(self.read("tokenizer_config.json"))) if self.has("tokenizer_config.json") else {}

    @functools.cached_property
    def tensors(self) -> dict[str, np.ndarray]:
        """The weights in float32, by their names without the prefix that depends on which class saved them."""
        safe = sorted(self.folder.glob(SAFE_WEIGHTS))
        shards = map(map_safetensors, safe) if safe else map(_read_torch, self.folder.glob(TORCH_WEIGHTS))
        tensors = {
            name.removeprefix("model.").removeprefix("transformer."): np.asarray(tensor, np.float32)
            for shard in shards
            for name, tensor in shard.items()
        }
        if not tensors:
            raise ValueError("it has neither model.safetensors nor pytorch_model.bin")
        return tensors

    def tensor(self, *names: str) -> np.ndarray:
        """Returns the first of these weights that the model has. Of tied weights, a file may hold any one."""
        for name in names:
            if name in self.tensors:
                return self.tensors[name]
        raise ValueError(f"its weights lack {names[0]}")

    def dense(self, name: str) -> Params:
        return {"kernel": self.tensor(f"{name}.weight").T, **self._bias(name)}

    def norm(self, name: str) -> Params:
        return {"scale": self.tensor(f"{name}.weight"), **self._bias(name)}

    def _bias(self, name: str) -> Params:
        return {"bias": self.tensor(f"{name}.bias")} if f"{name}.bias" in self.tensors else {}


def import_torch() -> ModuleType:
    """Returns PyTorch, for a model that has no safetensors. Refuses if it is missing, or too old to be safe."""
    problem = "This model has no weights in safetensors format, and reading pytorch_model.bin"
    try:
        import torch  # Large, and needed for nothing else.
    except ImportError:
        raise UserError(f"{problem} takes PyTorch.\nInstall it: pip install torch") from None
    require(torch.__version__ >= "2.6", f"{problem} is not safe before PyTorch 2.6.\nRun: pip install -U torch")
    return torch


def _read_torch(path: Path) -> dict[str, np.ndarray]:
    torch = import_torch()
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError):
        raise UserError(
            f"{path} is damaged, or holds code as well as weights. It was not run.\nGet the model again."
        ) from None
    return {name: tensor.float().numpy() for name, tensor in state.items()}

"""The files of a Hugging Face model."""

import dataclasses
import functools
import json
import pickle
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from jaxdocmt.errors import UserError, require
from jaxdocmt.models.pretrained.peft import with_adapter
from jaxdocmt.models.weights import Params, map_safetensors

CONFIG, CHAT_TEMPLATE = "config.json", "chat_template.jinja"
SAFE_WEIGHTS, TORCH_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"  # One file, or its shards.


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    folder: Path
    adapter: Path | None = None  # The folder of one to add. It may have its own tokeniser and chat template.

    def read(self, name: str) -> bytes:
        return self._path(name).read_bytes()

    def has(self, name: str) -> bool:
        return self._path(name).is_file()

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.read(CONFIG)))

    @functools.cached_property
    def tokenizer_config(self) -> dict[str, Any]:
        return self._optional("tokenizer_config.json")

    @property
    def chat_template(self) -> str:
        if self.has(CHAT_TEMPLATE):
            return self.read(CHAT_TEMPLATE).decode()
        found = (self._optional("chat_template.json") | self.tokenizer_config).get("chat_template") or ""
        return found if isinstance(found, str) else str({x["name"]: x["template"] for x in found}.get("default", ""))

    @property
    def named_tokens(self) -> dict[str, str]:
        """The control tokens that have a role, by names such as eos_token."""
        named = self._optional("special_tokens_map.json") | self.tokenizer_config
        texts = {x: y.get("content") if isinstance(y, dict) else y for x, y in named.items() if x.endswith("_token")}
        return {name: text for name, text in texts.items() if isinstance(text, str)}

    @property
    def end_ids(self) -> set[int]:
        configs = self.config, self._optional("generation_config.json")
        return {int(x) for own in configs for x in np.ravel(own.get("eos_token_id", [])) if x is not None}

    @functools.cached_property
    def tensors(self) -> dict[str, np.ndarray]:
        """The weights as they are stored, by their names without the prefix that depends on which class saved them."""
        safe = sorted(self.folder.glob(SAFE_WEIGHTS))
        shards = map(map_safetensors, safe) if safe else map(_read_torch, self.folder.glob(TORCH_WEIGHTS))
        tensors = {_plain_name(name): tensor for shard in shards for name, tensor in shard.items()}
        if not tensors:
            raise ValueError("it has neither model.safetensors nor pytorch_model.bin")
        tied = self.config.get("tie_word_embeddings") or "lm_head.weight" not in tensors
        return with_adapter(tensors, self.adapter, _plain_name, tied) if self.adapter else tensors

    def stored(self, *names: str) -> np.ndarray:
        """Returns the first of these weights that the model has. Of tied weights, a file may hold any one."""
        for name in names:
            if name in self.tensors:
                return self.tensors[name]
        raise ValueError(f"its weights lack {names[0]}")

    def tensor(self, *names: str) -> np.ndarray:
        return np.asarray(self.stored(*names), np.float32)

    def dense(self, name: str) -> Params:
        return {"kernel": self.tensor(f"{name}.weight").T, **self._bias(name)}

    def norm(self, name: str) -> Params:
        return {"scale": self.tensor(f"{name}.weight"), **self._bias(name)}

    def _bias(self, name: str) -> Params:
        return {"bias": self.tensor(f"{name}.bias")} if f"{name}.bias" in self.tensors else {}

    def _path(self, name: str) -> Path:
        return self.adapter / name if self.adapter and (self.adapter / name).is_file() else self.folder / name

    def _optional(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.read(name))) if self.has(name) else {}


def _plain_name(name: str) -> str:
    return re.sub(r"^(?:(?:model|language_model|transformer)\.)*", "", name)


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

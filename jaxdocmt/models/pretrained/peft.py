"""LoRA adapters as the library PEFT saves them."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from jaxdocmt.errors import require
from jaxdocmt.models.weights import map_safetensors

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
MOST_WIDENED = 10**9  # The weights of a larger model keep their type when an adapter is added to them.
_VARIANTS = ("use_dora", "lora_bias", "layer_replication", "trainable_token_indices", "alora_invocation_tokens")
_CHANGE_THE_MODEL = ("pissa", "olora", "corda", "loftq")


def base_of(folder: Path) -> str:
    """Returns the name of the model that an adapter is for. Refuses one that is not plain LoRA."""
    config = _config(folder)
    kind = next((x for x in _VARIANTS if config.get(x)), config.get("peft_type"))
    require(
        kind == "LORA", f"This adapter is of the kind {kind}, and only plain LoRA is supported.\nMerge it with PEFT."
    )
    start = str(config.get("init_lora_weights"))
    require(
        not start.startswith(_CHANGE_THE_MODEL),
        f"This adapter began with {start}, which changed its model's weights.\nMerge it with PEFT.",
    )
    base = config.get("base_model_name_or_path")
    require(base, f"{folder / ADAPTER_CONFIG} names no model. Set its base_model_name_or_path.")
    return str(base)


def with_adapter(
    tensors: dict[str, np.ndarray], folder: Path, renamed: Callable[[str], str], tied: bool
) -> dict[str, np.ndarray]:
    """Returns a model's weights with the adapter's products added, and with the layers that it replaces."""
    config, merged = _config(folder), dict(tensors)
    own = {x.removeprefix("base_model.model."): y for x, y in map_safetensors(folder / ADAPTER_WEIGHTS).items()}
    require(
        not (tied and any(x.startswith("lm_head.") for x in own)),
        "This adapter changes the output layer, which its model shares with the embeddings.\nMerge it with PEFT.",
    )
    is_small = sum(x.size for x in tensors.values()) <= MOST_WIDENED
    for name, array in own.items():
        if "lora_" not in name:
            merged[renamed(name.replace(".base_layer.", "."))] = array
    for name, down in own.items():
        if found := re.fullmatch(r"(.+)\.lora_(embedding_)?A(\.weight)?", name):
            layer, up = found[1], own[name.replace("_A", "_B") if found[2] else f"{found[1]}.lora_B.weight"]
            patterns = (config.get("alpha_pattern") or {}).items()
            alpha = next((y for x, y in patterns if re.fullmatch(rf"(.*\.)?(?:{x})", layer)), config["lora_alpha"])
            scale = alpha / len(down) ** (0.5 if config.get("use_rslora") else 1)
            change, old = scale * up.astype("f") @ down.astype("f"), merged[renamed(f"{layer}.weight")]
            change = change.T if found[2] or config.get("fan_in_fan_out") else change
            merged[renamed(f"{layer}.weight")] = (old + change).astype(np.float32 if is_small else old.dtype)
    return merged


def _config(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / ADAPTER_CONFIG).read_bytes()))

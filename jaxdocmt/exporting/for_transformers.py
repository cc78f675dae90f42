"""Writes a model as T5, M2M100, Marian or, if it has its norms first as ours do, Pegasus."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from jaxdocmt.errors import require
from jaxdocmt.exporting.tokenisers import ExportedTokeniser
from jaxdocmt.files.atomic import write_json
from jaxdocmt.models.positions import sinusoids
from jaxdocmt.models.pretrained.checkpoint import CONFIG, Checkpoint
from jaxdocmt.models.pretrained.families import FAMILIES
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params
from jaxdocmt.systems.direct import DirectSystem

POSITIONS = 1024  # In a table of sinusoids, unless the model was trained on more.
_CLASSES = {
    "t5": "T5ForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
    "marian": "MarianMTModel",
    "pegasus": "PegasusForConditionalGeneration",
}
_EXAMPLE = """import transformers

tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FOLDER)


def translate(text):
    found = model.generate(**tokenizer({prompt}text, return_tensors="pt"))
    return tokenizer.decode(found[0], skip_special_tokens=True)"""


def positions_for(system: DirectSystem) -> int:
    return max(POSITIONS, 2 * system.settings.context.max_tokens)


def write(system: DirectSystem, tokeniser: ExportedTokeniser, folder: Path) -> str:
    """Writes the weights and the settings, and returns code that translates with them."""
    settings, model = system.settings, system.settings.model
    require(model.positions != "learned", "transformers has no GPT-2 with an encoder. Export it to ctranslate2.")
    kind = {"relative": "t5", "fairseq": "m2m_100"}.get(model.positions, "pegasus" if model.pre_norm else "marian")
    tokens = {
        "decoder_start_token_id": model.start_id,
        "eos_token_id": settings.target_frame.eos,
        "pad_token_id": tokeniser.padding,
        "forced_eos_token_id": None,
    }
    shape = _t5_config(model) if kind == "t5" else _bart_config(model, positions_for(system))
    common = {"model_type": kind, "architectures": [_CLASSES[kind]], "is_encoder_decoder": True, "d_model": model.width}
    common |= {"vocab_size": model.source_vocabulary, "tie_word_embeddings": model.tied_output}
    write_json(folder / CONFIG, common | tokens | shape)
    allowed = {*system.target_vocabulary.writable, settings.target_frame.eos, *settings.target_frame.opening}
    allowed |= {settings.target_frame.terminator(last=system.max_sentences == 1)}
    search: dict[str, Any] = {"num_beams": settings.search.beam_size, "max_length": positions_for(system) // 2}
    search |= {"length_penalty": settings.search.length_penalty} if settings.search.beam_size > 1 else {}
    search |= {"suppress_tokens": sorted(set(range(model.target_vocabulary)) - allowed)}
    search |= {"forced_bos_token_id": next(iter(settings.target_frame.opening), None)}
    write_json(folder / "generation_config.json", tokens | search)
    tensors = _tensors(system.members[0], model, kind)
    if kind == "pegasus":  # It would work these out itself, but warn that they are missing.
        table = np.array(sinusoids(jnp.arange(positions_for(system)), model.width))
        tensors |= {f"model.{stack}.embed_positions.weight": table for stack in ("encoder", "decoder")}
    (folder / "model.safetensors").write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
    return _EXAMPLE.format(prompt=f"{tokeniser.prompt!r} + " * bool(tokeniser.prompt))


def _activation(model: ModelSettings) -> str:
    return {"gelu_tanh": "gelu_new"}.get(model.activation, model.activation)


def _t5_config(model: ModelSettings) -> dict[str, Any]:
    return {
        "d_kv": model.head_width,
        "d_ff": model.feed_forward,
        "num_heads": model.heads,
        "num_layers": model.encoder_layers,
        "num_decoder_layers": model.decoder_layers,
        "feed_forward_proj": ("gated-" * model.gated + _activation(model)).replace("gated-gelu_new", "gated-gelu"),
        "layer_norm_epsilon": model.norm_epsilon,
        "relative_attention_num_buckets": model.position_rows,
        "relative_attention_max_distance": model.max_distance,
    }


def _bart_config(model: ModelSettings, positions: int) -> dict[str, Any]:
    stacks = {"encoder": model.encoder_layers, "decoder": model.decoder_layers}
    return {
        f"{stack}_{key}": value
        for stack, layers in stacks.items()
        for key, value in (("layers", layers), ("attention_heads", model.heads), ("ffn_dim", model.feed_forward))
    } | {
        "activation_function": _activation(model),
        "scale_embedding": model.scale_embeddings,
        "max_position_embeddings": positions,
        "share_encoder_decoder_embeddings": model.shared_embeddings,
        "decoder_vocab_size": model.target_vocabulary,
    }


@dataclasses.dataclass(frozen=True)
class _Origin:
    """Stands in for a weight as a family's reader takes it from a file, and notes what is done to it."""

    name: str
    transposed: bool = False
    factor: float = 1.0

    @property
    def T(self) -> "_Origin":
        return dataclasses.replace(self, transposed=not self.transposed)

    def __mul__(self, factor: float) -> "_Origin":
        return dataclasses.replace(self, factor=self.factor * factor)

    def ravel(self) -> "_Origin":
        return self


class _Names(Checkpoint):
    """A checkpoint of such stand-ins, so that the readers' names and scales serve for writing too."""

    def tensor(self, *names: str) -> Any:
        return _Origin(names[0])

    def _bias(self, name: str) -> Params:
        return {"bias": self.tensor(f"{name}.bias")}


def _tensors(params: Params, model: ModelSettings, kind: str) -> dict[str, np.ndarray]:
    origins = dict(jax.tree.leaves_with_path(FAMILIES.get(kind, FAMILIES["marian"]).params(_Names(Path()), model)))
    tensors = {}
    for path, array in jax.tree.leaves_with_path(params):
        name, transposed, factor = dataclasses.astuple(origins[path])
        outside = kind == "t5" or name in ("lm_head.weight", "final_logits_bias")
        tensors[name if outside else f"model.{name}"] = np.array(
            (array.T if transposed else array) / factor, "f", order="C"
        )
    if kind in ("marian", "pegasus"):
        tensors["final_logits_bias"] = tensors.get("final_logits_bias", np.zeros(model.target_vocabulary, "f"))[None]
    return tensors

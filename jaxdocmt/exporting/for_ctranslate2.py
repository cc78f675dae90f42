"""Writes a model through CTranslate2's own specification of a Transformer."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxdocmt.errors import UserError
from jaxdocmt.exporting.for_transformers import positions_for
from jaxdocmt.exporting.tokenisers import ExportedTokeniser
from jaxdocmt.models.positions import sinusoids
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params, output_table
from jaxdocmt.systems.direct import DirectSystem

_ACTIVATIONS = {"relu": "RELU", "silu": "SWISH", "gelu": "GELU", "gelu_tanh": "GELUTanh"}
_EXAMPLE = """import ctranslate2
import transformers

tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER)
translator = ctranslate2.Translator(FOLDER)  # compute_type="int8" is faster.


def translate(text):
    tokens = tokenizer.convert_ids_to_tokens(tokenizer.encode({prompt}text))
    search = dict(beam_size={beam_size}, length_penalty={length_penalty}, max_decoding_length={longest})
    (found,) = translator.translate_batch([tokens]{prefix}, max_input_length=0, **search)
    return tokenizer.decode(tokenizer.convert_tokens_to_ids(found.hypotheses[0]), skip_special_tokens=True)"""


def write(system: DirectSystem, tokeniser: ExportedTokeniser, folder: Path) -> str:
    """Writes the model in float32, and returns code that translates with it."""
    try:
        from ctranslate2 import specs
    except ImportError:
        raise UserError("Exporting to CTranslate2 needs its package. Run: pip install ctranslate2") from None
    settings, model, params = system.settings, system.settings.model, system.members[0]
    spec = specs.TransformerSpec.from_config(
        (model.encoder_layers, model.decoder_layers),
        model.heads,
        pre_norm=model.pre_norm,
        activation=getattr(specs.Activation, _ACTIVATIONS[model.activation]),
        relative_attention_bias=model.positions == "relative",
        ffn_glu=model.gated,
        rms_norm=model.rms_norm,
    )
    spec.encoder.embeddings[0].weight = np.array(params.get("source_embedding", params["target_embedding"]))
    spec.decoder.embeddings.weight = np.array(params["target_embedding"])
    bias = {"bias": params["output_bias"]} if model.output_bias else {}
    _set_linear(spec.decoder.projection, {"kernel": output_table(params).T} | bias)
    for name in ("encoder", "decoder"):
        _set_stack(getattr(spec, name), params[name], model, positions_for(system))
    tokens = tokeniser.target_tokens
    spec.register_source_vocabulary(tokeniser.source_tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.eos_token, spec.config.layer_norm_epsilon = tokens[settings.target_frame.eos], model.norm_epsilon
    spec.config.bos_token = spec.config.decoder_start_token = tokens[model.start_id]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    prefix = f", [{[tokens[x] for x in settings.target_frame.opening]!r}]" * bool(settings.target_frame.opening)
    prompt = f"{tokeniser.prompt!r} + " * bool(tokeniser.prompt)
    return _EXAMPLE.format(prompt=prompt, prefix=prefix, longest=positions_for(system) // 2, **vars(settings.search))


def _set_stack(spec: Any, params: Params, model: ModelSettings, positions: int) -> None:
    spec.scale_embeddings = model.scale_embeddings
    if model.positions == "learned":
        spec.position_encodings.encodings = np.array(params["positions"])
    elif model.positions != "relative":
        table = sinusoids(np.arange(positions), model.width, model.positions == "fairseq")  # type: ignore[arg-type]
        spec.position_encodings.encodings = np.array(table)
    if model.pre_norm:
        _set_norm(spec.layer_norm, params)
    for index, layer in enumerate(spec.layer):
        own = params[f"layers_{index}"]
        _set_attention(
            layer.self_attention, own, "self_attention", model.heads, [("query", "key", "value"), ("output",)]
        )
        if model.positions == "relative":
            layer.self_attention.relative_attention_bias = np.array(params["positions"])
            layer.self_attention.relative_attention_max_distance = np.int32(model.max_distance)
        if "cross_attention" in own:
            _set_attention(
                layer.attention, own, "cross_attention", model.heads, [("query",), ("key", "value"), ("output",)]
            )
        _set_norm(layer.ffn.layer_norm, own["around_feed_forward"])
        for ours, dense in own["feed_forward"].items():
            _set_linear(
                getattr(layer.ffn, {"inner": "linear_0", "linear": "linear_0_noact", "output": "linear_1"}[ours]), dense
            )


def _set_attention(spec: Any, layer: Params, name: str, heads: int, groups: list[tuple[str, ...]]) -> None:
    _set_norm(spec.layer_norm, layer[f"around_{name}"])
    spec.queries_scale = (layer[name]["query"]["kernel"].shape[1] / heads) ** -0.5  # Heads need not divide the width.
    for linear, group in zip(spec.linear, groups, strict=True):
        _set_linear(linear, *(layer[name][part] for part in group))


def _set_linear(spec: Any, *layers: Params) -> None:
    """Joins layers that read the same input, as CTranslate2 stores them."""
    spec.weight = np.ascontiguousarray(np.concatenate([layer["kernel"].T for layer in layers]))
    if "bias" in layers[0]:
        spec.bias = np.concatenate([layer["bias"] for layer in layers])


def _set_norm(spec: Any, owner: Params) -> None:
    spec.gamma = np.array(owner["norm"]["scale"])
    if "bias" in owner["norm"]:
        spec.beta = np.array(owner["norm"]["bias"])

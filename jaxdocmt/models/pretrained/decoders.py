"""Decoder-only models: Llama, Mistral, Qwen2, Qwen3, Hunyuan, Gemma 2 and Gemma 3. They differ in a few switches."""

import json
import re
from typing import Any

from jaxdocmt.data.templates import Template
from jaxdocmt.errors import UserError, require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side, activation
from jaxdocmt.models.settings import ModelSettings, Rotation
from jaxdocmt.models.weights import Params
from jaxdocmt.vocabulary.pretrained import JsonVocabulary

_PROJECTIONS = ("query", "key", "value", "output")
_LIKE_A_CONTROL = re.compile(r"<[|｜].+[|｜]>|</?think>|<unused\d+>")
_GEMMA = {"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26, "num_attention_heads": 8} | {
    "num_key_value_heads": 4,
    "head_dim": 256,
    "query_pre_attn_scalar": 256,
    "sliding_window": 4096,
    "tie_word_embeddings": True,
}
# What transformers takes for a key that a config leaves out, where the families differ in that.
DEFAULTS: dict[str, dict[str, Any]] = {
    "llama": {},
    "mistral": {"sliding_window": 4096, "num_key_value_heads": 8},
    "qwen2": {"sliding_window": 4096, "max_window_layers": 28},
    "qwen3": {"sliding_window": 4096, "max_window_layers": 28, "head_dim": 128},
    "hunyuan_v1_dense": {"rms_norm_eps": 1e-5},
    "gemma2": _GEMMA | {"vocab_size": 256_000, "attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0},
    "gemma3_text": _GEMMA | {"vocab_size": 262_208, "rope_theta": 1e6, "sliding_window_pattern": 6},
}
_HEAD_NORMS = {"qwen3": "before", "gemma3_text": "before", "hunyuan_v1_dense": "after"}


def _config(checkpoint: Checkpoint) -> dict[str, Any]:
    config = checkpoint.config
    if config["model_type"] == "gemma3":  # It also reads images.
        config = config["text_config"] | {"model_type": "gemma3_text"}
    return DEFAULTS[config["model_type"]] | config


def _settings(checkpoint: Checkpoint) -> ModelSettings:
    config = _config(checkpoint)
    kind, heads, windowed = config["model_type"], config["num_attention_heads"], _windowed_layers(config)
    is_gemma, head_width = kind.startswith("gemma"), config.get("head_dim") or config["hidden_size"] // heads
    require(not config.get("use_bidirectional_attention"), "This model makes embeddings, and cannot write text.")
    return ModelSettings(
        width=config["hidden_size"],
        heads=heads,
        key_value_heads=config.get("num_key_value_heads") or heads,
        head_width=head_width,
        feed_forward=config["intermediate_size"],
        encoder_layers=0,
        decoder_layers=config["num_hidden_layers"],
        source_vocabulary=config["vocab_size"],
        target_vocabulary=config["vocab_size"],
        start_id=0,  # It depends on whether the model is prompted.
        separator_id=None,
        activation=activation(
            (config.get("hidden_activation") or "gelu_new") if is_gemma else config.get("hidden_act", "silu")
        ),
        gated=True,
        biases=kind == "llama" and config.get("mlp_bias", False),
        attention_biases=_PROJECTIONS[:3] if kind == "qwen2" else _PROJECTIONS * bool(config.get("attention_bias")),
        rms_norm=True,
        norm_epsilon=config.get("rms_norm_eps", 1e-6),
        head_norm=_HEAD_NORMS.get(kind, ""),
        output_norms=is_gemma,
        query_width=config["query_pre_attn_scalar"] if is_gemma else 0,
        attention_cap=(kind == "gemma2" and config["attn_logit_softcapping"]) or 0.0,
        output_cap=(is_gemma and config.get("final_logit_softcapping")) or 0.0,
        positions="rotary",
        rotation=_rotation(config, "full_attention", head_width),
        window=config["sliding_window"] if windowed else 0,
        windowed_layers=windowed,
        window_rotation=_rotation(config, "sliding_attention", head_width) if kind == "gemma3_text" else None,
        scale_embeddings=is_gemma,
        tied_output=config.get("tie_word_embeddings", False),
    )


def _windowed_layers(config: dict[str, Any]) -> tuple[int, ...]:
    kind, layers = config["model_type"], range(config["num_hidden_layers"])
    is_off = kind in ("llama", "hunyuan_v1_dense") or (kind.startswith("qwen") and not config.get("use_sliding_window"))
    if is_off or not config["sliding_window"]:
        return ()
    if kind == "mistral":
        return tuple(layers)
    if config.get("layer_types"):
        return tuple(at for at in layers if config["layer_types"][at] == "sliding_attention")
    if kind.startswith("qwen"):
        return tuple(layers[config["max_window_layers"] :])
    return tuple(at for at in layers if (at + 1) % config.get("sliding_window_pattern", 2))


def _rotation(config: dict[str, Any], layer_type: str, head_width: int) -> Rotation:
    """Newer configs have `rope_parameters`, perhaps for each type of layer, and older ones several keys."""
    newer = config.get("rope_parameters") or {}
    older = {"rope_theta": config.get("rope_theta", 1e4)} | (config.get("rope_scaling") or {})
    if layer_type == "sliding_attention":
        older = {"rope_theta": config.get("rope_local_base_freq", 1e4)}
    own = older | newer.get(layer_type, newer)
    kind, base = own.get("rope_type") or own.get("type") or "default", float(own["rope_theta"])
    share = own.get("partial_rotary_factor") or config.get("partial_rotary_factor") or 1
    require(share == 1, "This model rotates only a part of each head (partial_rotary_factor), which is not supported.")
    if kind == "default":
        return Rotation(base=base)
    if kind == "linear":
        return Rotation(base=base, slowdown=float(own["factor"]))
    if kind == "llama3":
        short, long = (own["original_max_position_embeddings"] / own[f"{x}_freq_factor"] for x in ("high", "low"))
        return Rotation(base=base, slowdown=float(own["factor"]), short_wavelength=short, long_wavelength=long)
    if kind == "dynamic" and own.get("alpha") and config["model_type"] == "hunyuan_v1_dense":
        # Despite its name, it does not depend on the length.
        return Rotation(base=base * own["alpha"] ** (head_width / (head_width - 2)))
    raise UserError(
        f"This model scales its positions by {kind}, which is not supported. Supported are linear and llama3."
    )


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    """Returns the sides of a language model, which reads a document as lines."""
    require(checkpoint.has("tokenizer.json"), "This model has no tokenizer.json. Save it again with transformers.")
    spec, template = json.loads(checkpoint.read("tokenizer.json")), checkpoint.chat_template
    for token in spec["added_tokens"]:  # Some that the template writes are not marked as control tokens.
        is_markup = token["content"].startswith(("<", "[")) and token["content"] in template
        token["special"] |= bool(is_markup or _LIKE_A_CONTROL.fullmatch(token["content"]))
    if spec["model"].get("byte_fallback"):  # It lacks no character.
        spec["model"]["unk_token"] = None
    if "merges" in spec["model"]:  # No typed text may add up to a control token.
        controls, merges = {x["content"] for x in spec["added_tokens"] if x["special"]}, spec["model"]["merges"]
        spec["model"]["merges"] = [
            x for x in merges if "".join(x.split(" ") if isinstance(x, str) else x) not in controls
        ]
    vocabulary = JsonVocabulary(json.dumps(spec).encode())
    frame = Template(eos=vocabulary.line_feed, separator=vocabulary.line_feed)
    return Side(direction.source or "und", vocabulary, frame), Side(direction.target or "und", vocabulary, frame)


def _params(checkpoint: Checkpoint, settings: ModelSettings) -> Params:
    """The matrices stay as they are in their files, and are read only as they are used."""

    def dense(name: str, biased: bool) -> Params:
        bias = {"bias": checkpoint.tensor(f"{name}.bias")} if biased else {}
        return {"kernel": checkpoint.stored(f"{name}.weight").T, **bias}

    def norm(name: str) -> Params:
        offset = 1 if settings.output_norms else 0  # Gemma stores its gains less 1.
        return {"scale": checkpoint.tensor(f"{name}.weight") + offset}

    def block(prefix: str) -> Params:
        biased = settings.attention_biases or ()
        attention = {x: dense(f"{prefix}.self_attn.{x[0]}_proj", x in biased) for x in _PROJECTIONS}
        for side in ("query", "key") if settings.head_norm else ():
            name = f"{side}_layernorm" if settings.head_norm == "after" else f"{side[0]}_norm"
            attention[f"{side}_norm"] = norm(f"{prefix}.self_attn.{name}")
        layers = {"inner": "gate", "linear": "up", "output": "down"}
        first, second = {"norm": "input"}, {"norm": "post_attention"}
        if settings.output_norms:
            first |= {"output_norm": "post_attention"}
            second = {"norm": "pre_feedforward", "output_norm": "post_feedforward"}
        return {
            "self_attention": attention,
            "feed_forward": {x: dense(f"{prefix}.mlp.{y}_proj", settings.biases) for x, y in layers.items()},
            "around_self_attention": {x: norm(f"{prefix}.{y}_layernorm") for x, y in first.items()},
            "around_feed_forward": {x: norm(f"{prefix}.{y}_layernorm") for x, y in second.items()},
        }

    blocks = {f"layers_{at}": block(f"layers.{at}") for at in range(settings.decoder_layers)}
    return {
        "target_embedding": checkpoint.stored("embed_tokens.weight", "lm_head.weight"),
        "decoder": blocks | {"norm": norm("norm")},
    } | ({} if settings.tied_output else {"output_embedding": checkpoint.stored("lm_head.weight")})


DECODERS = Family("Llama, Mistral, Qwen2, Qwen3, Hunyuan (dense), Gemma 2 and Gemma 3", _sides, _settings, _params)

"""GPT-2, a language model. It reads a document as lines, so a line feed closes each sentence."""

import numpy as np
import tokenizers

from jaxdocmt.data.templates import Template
from jaxdocmt.errors import require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side, activation
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params
from jaxdocmt.vocabulary.pretrained import JsonVocabulary

LINE_FEED = "Ċ"  # As byte-level pieces spell it.


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    vocabulary = JsonVocabulary(_tokenizer(checkpoint))
    line_feed = vocabulary.piece_id(LINE_FEED)
    frame = Template(eos=line_feed, separator=line_feed)
    return Side(direction.source or "und", vocabulary, frame), Side(direction.target or "und", vocabulary, frame)


def _tokenizer(checkpoint: Checkpoint) -> bytes:
    if checkpoint.has("tokenizer.json") or not (checkpoint.has("vocab.json") and checkpoint.has("merges.txt")):
        return checkpoint.read("tokenizer.json")
    tokenizer = tokenizers.ByteLevelBPETokenizer(*(str(checkpoint.folder / x) for x in ("vocab.json", "merges.txt")))
    tokenizer.add_special_tokens([tokenizer.id_to_token(checkpoint.config["bos_token_id"])])
    return str(tokenizer.to_str()).encode()


def _settings(checkpoint: Checkpoint) -> ModelSettings:
    config = checkpoint.config
    require(
        config.get("scale_attn_weights", True) and not config.get("scale_attn_by_inverse_layer_idx"),
        "This model scales its attention otherwise than GPT-2 does, which is not supported.",
    )
    return ModelSettings(
        width=config["n_embd"],
        heads=config["n_head"],
        feed_forward=config.get("n_inner") or 4 * config["n_embd"],
        encoder_layers=0,
        decoder_layers=config["n_layer"],
        source_vocabulary=config["vocab_size"],
        target_vocabulary=config["vocab_size"],
        start_id=config["bos_token_id"],
        separator_id=None,
        activation=activation(config.get("activation_function", "gelu_new")),
        norm_epsilon=config.get("layer_norm_epsilon", 1e-5),
        positions="learned",
        position_rows=config["n_positions"],
        scale_embeddings=False,
        tied_output=config.get("tie_word_embeddings", True),
    )


def _params(checkpoint: Checkpoint, settings: ModelSettings) -> Params:
    layers = {f"layers_{index}": _block(checkpoint, f"h.{index}") for index in range(settings.decoder_layers)}
    return {
        "target_embedding": checkpoint.tensor("wte.weight", "lm_head.weight"),
        "decoder": layers | {"positions": checkpoint.tensor("wpe.weight"), "norm": checkpoint.norm("ln_f")},
    } | ({} if settings.tied_output else {"output_embedding": checkpoint.tensor("lm_head.weight")})


def _block(checkpoint: Checkpoint, prefix: str) -> Params:
    def dense(name: str) -> Params:  # Stored input by output, unlike other PyTorch weights.
        return {
            "kernel": checkpoint.tensor(f"{prefix}.{name}.weight"),
            "bias": checkpoint.tensor(f"{prefix}.{name}.bias"),
        }

    thirds = {part: np.split(array, 3, axis=-1) for part, array in dense("attn.c_attn").items()}
    attention = {name: {part: thirds[part][at] for part in thirds} for at, name in enumerate(("query", "key", "value"))}
    return {
        "self_attention": attention | {"output": dense("attn.c_proj")},
        "feed_forward": {"inner": dense("mlp.c_fc"), "output": dense("mlp.c_proj")},
        "around_self_attention": {"norm": checkpoint.norm(f"{prefix}.ln_1")},
        "around_feed_forward": {"norm": checkpoint.norm(f"{prefix}.ln_2")},
    }


GPT2 = Family("GPT-2", _sides, _settings, _params)

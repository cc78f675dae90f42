"""T5 and flan-T5, which are told the languages in words."""

import itertools
import json
import re

import sentencepiece

from jaxdocmt.data.frames import Frame
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side, activation
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import Params
from jaxdocmt.text.borrowed import JsonVocabulary, MappedVocabulary
from jaxdocmt.text.languages import choose_language, standard_code
from jaxdocmt.text.vocabulary import Vocabulary

NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}  # What its vocabulary was made for.


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    if direction.training:
        source, target = standard_code(str(direction.source)), standard_code(str(direction.target))
    else:
        pairs = _pairs(checkpoint)
        source = choose_language(direction.source, sorted({one for one, _ in pairs}), direction.flag("source"))
        target = choose_language(direction.target, [to for one, to in pairs if one == source], direction.flag("target"))
    vocabulary, eos = _vocabulary(checkpoint), checkpoint.config.get("eos_token_id", 1)
    request = vocabulary.encode(f"translate {NAMES.get(source, source)} to {NAMES.get(target, target)}:")
    return Side(source, vocabulary, Frame(eos, opening=tuple(request))), Side(target, vocabulary, Frame(eos))


def _pairs(checkpoint: Checkpoint) -> list[tuple[str, str]]:
    """The first T5 learnt only the tasks in its config. flan-T5, which is gated, follows other requests too."""
    tasks = re.findall(r"translation_(\w+)_to_(\w+)", " ".join(checkpoint.config.get("task_specific_params") or ()))
    return tasks if tasks and not _settings(checkpoint).gated else list(itertools.permutations(NAMES, 2))


def _vocabulary(checkpoint: Checkpoint) -> Vocabulary:
    if checkpoint.has("tokenizer.json") or not checkpoint.has("spiece.model"):
        return JsonVocabulary(checkpoint.read("tokenizer.json"))
    pieces = sentencepiece.SentencePieceProcessor(model_proto=checkpoint.read("spiece.model"))
    numbering = {pieces.id_to_piece(index): index for index in range(len(pieces))}
    return MappedVocabulary(checkpoint.read("spiece.model"), json.dumps(numbering).encode())


def _settings(checkpoint: Checkpoint) -> ModelSettings:
    config = checkpoint.config
    feed_forward = config.get("feed_forward_proj", "relu")
    scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    return ModelSettings(
        width=config["d_model"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        feed_forward=config["d_ff"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        source_vocabulary=config["vocab_size"],
        target_vocabulary=config["vocab_size"],
        start_id=config.get("decoder_start_token_id") or 0,
        separator_id=None,
        activation=activation("gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-")),
        gated=feed_forward.startswith("gated-"),
        biases=False,
        rms_norm=True,
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
        positions="relative",
        position_rows=config.get("relative_attention_num_buckets", 32),
        max_distance=config.get("relative_attention_max_distance", 128),
        scale_embeddings=False,
        tied_output=scaled,
    )


def _params(checkpoint: Checkpoint, settings: ModelSettings) -> Params:
    embedding = checkpoint.tensor("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
    params: Params = {"target_embedding": embedding}
    for stack, depth in (("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers)):
        params[stack] = {f"layers_{index}": _block(checkpoint, settings, stack, index) for index in range(depth)} | {
            "positions": checkpoint.tensor(f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"),
            "norm": checkpoint.norm(f"{stack}.final_layer_norm"),
        }
    if settings.tied_output:  # T5 then scales its last state, which a norm's gain can do as well.
        params["decoder"]["norm"]["scale"] = params["decoder"]["norm"]["scale"] * settings.width**-0.5
    else:
        params["output_embedding"] = checkpoint.tensors.get("lm_head.weight", embedding)
    return params


def _block(checkpoint: Checkpoint, settings: ModelSettings, stack: str, index: int) -> Params:
    prefix = f"{stack}.block.{index}.layer"

    def attention(name: str) -> Params:
        parts = {part: checkpoint.dense(f"{prefix}.{name}.{part[0]}") for part in ("query", "key", "value", "output")}
        # Our attention scales its queries down, and T5's does not.
        return parts | {"query": {"kernel": parts["query"]["kernel"] * settings.head_width**0.5}}

    block = {"self_attention": attention("0.SelfAttention")}
    if stack == "decoder":
        block["cross_attention"] = attention("1.EncDecAttention")
    names = {"inner": "wi_0", "linear": "wi_1", "output": "wo"} if settings.gated else {"inner": "wi", "output": "wo"}
    feed_forward = f"{prefix}.{len(block)}.DenseReluDense"
    block["feed_forward"] = {ours: checkpoint.dense(f"{feed_forward}.{theirs}") for ours, theirs in names.items()}
    norms = {
        f"around_{name}": {"norm": checkpoint.norm(f"{prefix}.{number}.layer_norm")}
        for number, name in enumerate(block)
    }
    return block | norms


T5 = Family("T5 and flan-T5", _sides, _settings, _params)

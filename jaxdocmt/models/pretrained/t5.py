"""T5 and flan-T5, which are told the languages in words, and MADLAD-400, which is told its target as in <2de>."""

import itertools
import json
import re

import sentencepiece

from jaxdocmt.data.templates import Template
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side, activation
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params
from jaxdocmt.text.languages import choose_language, standard_code, written_code
from jaxdocmt.vocabulary.pretrained import JsonVocabulary, MappedVocabulary
from jaxdocmt.vocabulary.subwords import Vocabulary

NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}  # What its vocabulary was made for.
_REQUEST = re.compile(r"<2\w+>")  # One of MADLAD-400's. Besides its languages, it has some such as <2translate>.
_TARGET = re.compile(r"<2([a-z]{2,3}(?:_\w+)?)>")


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    vocabulary, eos = _vocabulary(checkpoint), checkpoint.config.get("eos_token_id", 1)
    pieces = _pieces(vocabulary)
    if targets := {match[1]: match[0] for match in map(_TARGET.fullmatch, pieces) if match}:
        piece = targets[choose_language(direction.target, list(targets), direction.flag("target"))]
        request = [pieces[piece]] if piece in vocabulary.controls else vocabulary.encode(piece)
        vocabulary = _with_controls(vocabulary, {x: index for x, index in pieces.items() if _REQUEST.fullmatch(x)})
    else:
        if not direction.source and len(sources := {one for one, _ in _pairs(checkpoint)}) == 1:
            direction = direction._replace(source=sources.pop())
        request = vocabulary.encode(_request_in_words(checkpoint, direction))
    source, target = (written_code(code or "und") for code in direction[:2])
    return Side(source, vocabulary, Template(eos, opening=tuple(request))), Side(target, vocabulary, Template(eos))


def _request_in_words(checkpoint: Checkpoint, direction: Direction) -> str:
    if direction.training:
        source, target = standard_code(str(direction.source)), standard_code(str(direction.target))
    else:
        pairs = _pairs(checkpoint)
        source = choose_language(direction.source, sorted({one for one, _ in pairs}), direction.flag("source"))
        target = choose_language(direction.target, [to for one, to in pairs if one == source], direction.flag("target"))
    return f"translate {NAMES.get(source, source)} to {NAMES.get(target, target)}:"


def _pairs(checkpoint: Checkpoint) -> list[tuple[str, str]]:
    """Returns the language pairs that the model knows: the tasks in its config, and for flan-T5 others too."""
    tasks = re.findall(r"translation_(\w+)_to_(\w+)", " ".join(checkpoint.config.get("task_specific_params") or ()))
    return tasks if tasks and not _settings(checkpoint).gated else list(itertools.permutations(NAMES, 2))


def _vocabulary(checkpoint: Checkpoint) -> JsonVocabulary | MappedVocabulary:
    if checkpoint.has("tokenizer.json") or not checkpoint.has("spiece.model"):
        return JsonVocabulary(checkpoint.read("tokenizer.json"))
    pieces = sentencepiece.SentencePieceProcessor(model_proto=checkpoint.read("spiece.model"))
    numbering = {pieces.id_to_piece(index): index for index in range(len(pieces))}
    return MappedVocabulary(checkpoint.read("spiece.model"), json.dumps(numbering).encode())


def _pieces(vocabulary: Vocabulary) -> dict[str, int]:
    """Returns the ids of those pieces that could be requests, by their spelling."""
    if "vocab.json" in vocabulary.files:
        return dict(json.loads(vocabulary.files["vocab.json"]))
    if b'"<2' not in vocabulary.files["tokenizer.json"]:  # Most have none, and need not be parsed again.
        return {}
    spec = json.loads(vocabulary.files["tokenizer.json"])
    added = {token["content"]: token["id"] for token in spec["added_tokens"]}
    return {piece: index for index, (piece, _) in enumerate(spec["model"]["vocab"])} | added


def _with_controls(vocabulary: Vocabulary, controls: dict[str, int]) -> JsonVocabulary | MappedVocabulary:
    """Returns a vocabulary in which these pieces are control tokens: no typed text is one, and search writes none."""
    if "vocab.json" in vocabulary.files:  # Such a vocabulary knows its control tokens by Marian's spelling.
        numbering = {f">>{x}<<" if x in controls else x: index for x, index in _pieces(vocabulary).items()}
        return MappedVocabulary(vocabulary.files["spm"], json.dumps(numbering).encode())
    spec = json.loads(vocabulary.files["tokenizer.json"])
    options = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    added = [token for token in spec["added_tokens"] if token["content"] not in controls]
    added += [{"id": index, "content": piece} | options for piece, index in controls.items()]
    return JsonVocabulary(json.dumps(spec | {"added_tokens": sorted(added, key=lambda token: token["id"])}).encode())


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
    shared = "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"
    params: Params = {"target_embedding": checkpoint.tensor(*shared)}
    for stack, depth in (("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers)):
        params[stack] = {f"layers_{index}": _block(checkpoint, settings, stack, index) for index in range(depth)} | {
            "positions": checkpoint.tensor(f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"),
            "norm": checkpoint.norm(f"{stack}.final_layer_norm"),
        }
    if settings.tied_output:  # T5 then scales its last state, which a norm's gain can do as well.
        params["decoder"]["norm"]["scale"] = params["decoder"]["norm"]["scale"] * settings.width**-0.5
    else:
        params["output_embedding"] = checkpoint.tensor("lm_head.weight", *shared)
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


T5 = Family("T5, flan-T5 and MADLAD-400", _sides, _settings, _params)

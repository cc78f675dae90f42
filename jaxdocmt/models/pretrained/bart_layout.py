"""The config keys and weight names that Marian and M2M100 both take from BART."""

from jaxdocmt.errors import require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import activation
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params


def read_settings(checkpoint: Checkpoint) -> ModelSettings:
    config = checkpoint.config
    for key in ("attention_heads", "ffn_dim"):
        require(
            config[f"encoder_{key}"] == config[f"decoder_{key}"],
            f"This model's encoder and decoder differ in {key}. Only models in which they agree are supported.",
        )
    shared = config.get("share_encoder_decoder_embeddings", True)
    return ModelSettings(
        width=config["d_model"],
        heads=config["encoder_attention_heads"],
        feed_forward=config["encoder_ffn_dim"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        source_vocabulary=config["vocab_size"],
        target_vocabulary=config["vocab_size" if shared else "decoder_vocab_size"],
        start_id=config["decoder_start_token_id"],
        separator_id=None,
        shared_embeddings=shared,
        activation=activation(config["activation_function"]),
        norm_epsilon=1e-5,
        scale_embeddings=config["scale_embedding"],
        tied_output=config.get("tie_word_embeddings", True),
    )


def read_params(checkpoint: Checkpoint, settings: ModelSettings) -> Params:
    tied = ["lm_head.weight"] if settings.tied_output else []
    names = ["shared.weight", "decoder.embed_tokens.weight"][:: 1 if settings.shared_embeddings else -1]
    params: Params = {"target_embedding": checkpoint.tensor(*names, *tied)}
    if not settings.shared_embeddings:
        params["source_embedding"] = checkpoint.tensor("encoder.embed_tokens.weight")
    if not settings.tied_output:
        params["output_embedding"] = checkpoint.tensor("lm_head.weight")
    if settings.output_bias:
        params["output_bias"] = checkpoint.tensor("final_logits_bias").ravel()
    for stack, depth in (("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers)):
        params[stack] = {f"layers_{index}": _block(checkpoint, stack, index) for index in range(depth)}
        if settings.pre_norm:
            params[stack]["norm"] = checkpoint.norm(f"{stack}.layer_norm")
    return params


def _block(checkpoint: Checkpoint, stack: str, index: int) -> Params:
    prefix = f"{stack}.layers.{index}"
    block: Params = {
        "feed_forward": {"inner": checkpoint.dense(f"{prefix}.fc1"), "output": checkpoint.dense(f"{prefix}.fc2")},
        "around_feed_forward": {"norm": checkpoint.norm(f"{prefix}.final_layer_norm")},
    }
    attentions = {"self_attention": "self_attn"} | ({"cross_attention": "encoder_attn"} if stack == "decoder" else {})
    projections = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
    for ours, theirs in attentions.items():
        block[ours] = {part: checkpoint.dense(f"{prefix}.{theirs}.{name}") for part, name in projections.items()}
        block[f"around_{ours}"] = {"norm": checkpoint.norm(f"{prefix}.{theirs}_layer_norm")}
    return block

"""Small decoder-only models of every family, with random weights, as transformers saves them."""

import json

import tokenizers

from tests.pretrained.random_models import ENGLISH, GERMAN, torch, transformers

CONTROLS = ["<pad>", "<s>", "</s>", "<|turn|>", "<|end|>"]
CHAT = (
    "{{ bos_token }}{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content | trim }}<|end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
INSTRUCT = (
    "{{ bos_token }}{% for message in messages %}{% if message.role == 'user' %}[INST] {{ message.content }} [/INST]"
    "{% else %} {{ message.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
SHAPE = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
SHAPE |= {"num_key_value_heads": 2, "bos_token_id": 1, "eos_token_id": [2, 4], "pad_token_id": 0}
WINDOW = {"sliding_window": 24}
LLAMA_3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
GEMMA_3 = WINDOW | {
    "head_dim": 16,
    "query_pre_attn_scalar": 12,
    "layer_types": ["sliding_attention", "full_attention"],
    "rope_parameters": {
        "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e4},
    },
}
FAMILIES = {
    "llama": {
        "rope_parameters": LLAMA_3 | {"rope_theta": 500.0, "original_max_position_embeddings": 64},
        "attention_bias": True,
        "mlp_bias": True,
    },
    "mistral": WINDOW,
    "qwen2": WINDOW | {"use_sliding_window": True, "max_window_layers": 1, "tie_word_embeddings": True},
    "qwen3": {"head_dim": 16},
    "hunyuan_v1_dense": {
        "head_dim": 8,
        "rope_parameters": {"rope_type": "dynamic", "alpha": 1000.0, "factor": 1.0, "rope_theta": 1e4},
    },
    "gemma2": WINDOW
    | {"head_dim": 16, "query_pre_attn_scalar": 12, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    "gemma3_text": GEMMA_3,
    "gemma3": GEMMA_3,
}


def tokenizer(template=CHAT, controls=()):
    """With `INSTRUCT`, it marks spaces and falls back on bytes, as those that come from SentencePiece do."""
    own = tokenizers.Tokenizer(tokenizers.models.BPE())
    special, lines = [*CONTROLS, *controls], [*ENGLISH, *GERMAN]
    if template == INSTRUCT:
        own.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
        own.train_from_iterator(lines, tokenizers.trainers.BpeTrainer(vocab_size=200, special_tokens=special))
        learnt = transformers.PreTrainedTokenizerFast(tokenizer_object=own).get_vocab()
        learnt |= {f"<0x{byte:02X}>": len(learnt) + byte for byte in range(256)}
        merges = [tuple(x) for x in json.loads(own.to_str())["model"]["merges"]]
        own.model, steps = tokenizers.models.BPE(learnt, merges, byte_fallback=True), tokenizers.decoders
        own.decoder = steps.Sequence([steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1)])
    else:
        own.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        own.decoder, alphabet = tokenizers.decoders.ByteLevel(), own.pre_tokenizer.alphabet()
        trainer = tokenizers.trainers.BpeTrainer(vocab_size=400, special_tokens=special, initial_alphabet=alphabet)
        own.train_from_iterator(lines, trainer)
    own.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=own, bos_token="<s>", eos_token="</s>", pad_token="<pad>", chat_template=template
    )


def save_random_decoder(family, folder, own_tokenizer=None):
    """Qwen3's is in bfloat16 and in shards, as large models are."""
    own_tokenizer = own_tokenizer or tokenizer(INSTRUCT if family == "mistral" else CHAT)
    own_tokenizer.save_pretrained(folder)
    options = SHAPE | FAMILIES[family] | {"vocab_size": len(own_tokenizer) + 3}
    if family == "gemma3":
        vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        options = {"text_config": options, "vision_config": vision}
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(family, **options))
    generator = torch.Generator().manual_seed(0)
    for tensor in model.state_dict().values():
        tensor.copy_(0.3 * torch.randn(tensor.shape, generator=generator))
    is_large = family == "qwen3"
    model.to(torch.bfloat16 if is_large else torch.float32)
    model.save_pretrained(folder, max_shard_size="30KB" if is_large else "1GB")
    return folder

"""Small models of every family, with random weights and their own tokenisers, as transformers saves them."""

import io
import json
import tempfile
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

from tests.helpers import pairs

torch = pytest.importorskip("torch", reason="the extra `bench` is not installed")
transformers = pytest.importorskip("transformers", reason="the extra `bench` is not installed")

ENGLISH, GERMAN = zip(*pairs(200), strict=True)
BART_SHAPE = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "scale_embedding": True} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in (("attention_heads", 2), ("ffn_dim", 24))
}


def segmenter(lines, **options):
    """A SentencePiece model's path, and its pieces past the three control symbols."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=120,
        hard_vocab_limit=False,
        minloglevel=2,
        **options,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [pieces.id_to_piece(index) for index in range(3, len(pieces))]


def numbered(pieces):
    return {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}


def file(scratch, name, content):
    (scratch / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return str(scratch / name)


def marian(scratch, targets=()):
    (source, source_pieces), (target, target_pieces) = segmenter(ENGLISH), segmenter(GERMAN)
    ids = numbered(["</s>", "<unk>", *targets, *sorted(source_pieces + target_pieces), "<pad>"])
    files = (file(scratch, *x) for x in (("source.spm", source), ("target.spm", target), ("vocab.json", ids)))
    tokenizer = transformers.MarianTokenizer(*files, source_lang="en", target_lang="gem" if targets else "de")
    controls = {"pad_token_id": ids["<pad>"], "decoder_start_token_id": ids["<pad>"], "eos_token_id": 0}
    config = transformers.MarianConfig(vocab_size=len(ids), activation_function="swish", **BART_SHAPE, **controls)
    return tokenizer, transformers.MarianMTModel(config)


def marian_with_several_targets(scratch):
    return marian(scratch, [">>nld<<", ">>deu<<"])


def m2m100(scratch):
    model, pieces = segmenter(ENGLISH + GERMAN)
    ids = numbered(["<s>", "<pad>", "</s>", "<unk>", *reversed(pieces)])
    tokenizer = transformers.M2M100Tokenizer(file(scratch, "vocab.json", ids), file(scratch, "pieces.model", model))
    config = transformers.M2M100Config(vocab_size=len(ids) + 108, **BART_SHAPE)
    return tokenizer, transformers.M2M100ForConditionalGeneration(config)


def nllb(scratch):
    learner = tokenizers.SentencePieceBPETokenizer()
    learner.train_from_iterator(ENGLISH + GERMAN, 200, special_tokens=["<s>", "<pad>", "</s>", "<unk>"])
    learnt = json.loads(learner.to_str())["model"]
    tokenizer = transformers.NllbTokenizer(vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])))
    config = transformers.M2M100Config(vocab_size=len(tokenizer) + 2, **BART_SHAPE)
    return tokenizer, transformers.M2M100ForConditionalGeneration(config)


def madlad_segmenter():
    return segmenter(ENGLISH + GERMAN, user_defined_symbols=["<2de>", "<2de_CH>", "<2ja>", "<2translate>"])[0]


def madlad(scratch):
    """Its requests are ordinary pieces, and its start, padding and end tokens all differ."""
    pieces = sentencepiece.SentencePieceProcessor(model_proto=madlad_segmenter())
    learnt = tokenizers.SentencePieceUnigramTokenizer()._tokenizer
    learnt.model = tokenizers.models.Unigram(
        [(pieces.id_to_piece(x), pieces.get_score(x)) for x in range(len(pieces))], 0
    )
    learnt.post_processor = tokenizers.processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 2)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=learnt, unk_token="<unk>", pad_token="<s>", eos_token="</s>"
    )
    shape = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 1, "num_heads": 2, "feed_forward_proj": "gated-gelu"}
    controls = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = transformers.T5Config(vocab_size=len(pieces), tie_word_embeddings=False, **shape, **controls)
    return tokenizer, transformers.T5ForConditionalGeneration(config)


def gpt2(scratch):
    learner = tokenizers.ByteLevelBPETokenizer()
    learner.train_from_iterator(GERMAN, 300, special_tokens=["<|endoftext|>"])
    learnt = json.loads(learner.to_str())["model"]
    tokenizer = transformers.GPT2Tokenizer(vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])))
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_head=2, n_layer=2, n_positions=256, bos_token_id=0, eos_token_id=0
    )
    return tokenizer, transformers.GPT2LMHeadModel(config)


BUILDERS = {build.__name__: build for build in (marian, marian_with_several_targets, m2m100, nllb, madlad, gpt2)}


def save_random_model(name, folder):
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer, model = BUILDERS[name](Path(scratch))
        tokenizer.save_pretrained(folder)
    # Biases begin at 0 and gains at 1, which would hide their being lost or swapped.
    generator = torch.Generator().manual_seed(0)
    for key, tensor in model.state_dict().items():
        if "embed_positions" not in key:
            tensor.copy_(0.3 * torch.randn(tensor.shape, generator=generator))
    model.save_pretrained(folder)
    return folder

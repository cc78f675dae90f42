"""Beam search on a model of t5-small's shape with random weights: ours, and that of transformers."""

import functools
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.search import beam_step
from jaxdocmt.engine.engine import Engine
from jaxdocmt.engine.requests import Method, SearchRequest
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.t5 import T5
from jaxdocmt.text.documents import batched

BEAM, START, EOS = 4, 0, 1
PEER_BATCHES = (128, 512)

Sentences = Sequence[list[int]]
Translate = Callable[[Sentences], Sentences]


def sentences(count: int) -> Sentences:
    """Returns sources of 8 to 55 subwords. Each engine writes as many, since random weights never end a sentence."""
    rng = np.random.default_rng(0)
    return [rng.integers(EOS + 1, 32_000, length).tolist() for length in rng.integers(8, 56, count)]


def rate(translate: Translate, sources: Sentences) -> float:
    started = time.perf_counter()
    translate(sources)
    return len(sources) / (time.perf_counter() - started)


def ours(dtype: str) -> Translate:
    with tempfile.TemporaryDirectory() as folder:
        _model().save_pretrained(folder)
        checkpoint = Checkpoint(Path(folder))
        settings = T5.settings(checkpoint)
        params = T5.params(checkpoint, settings)
    words_V = np.arange(settings.target_vocabulary) != EOS
    masks = TokenMasks(words_V, words_V, START, EOS)
    engine = Engine(TransformerDecoder(settings, dtype), [params], masks, EOS)

    def translate(sources: Sentences) -> Sentences:
        method = Method(beam_step, BEAM, 1.0)
        requests = [SearchRequest(source=x, method=method, limits=[len(x)], terminator=EOS) for x in sources]
        return [future.result()[0].tokens[:-1] for future in engine.submit(requests)]

    return translate


def peer(dtype: str, batch_size: int) -> Translate:
    """Takes sources in batches of like length."""
    model = transformers.T5ForConditionalGeneration(_model().config)
    model.load_state_dict(_model().state_dict())
    model = model.to("cuda", getattr(torch, dtype)).eval()

    @torch.inference_mode()
    def translate(sources: Sentences) -> Sentences:
        found: dict[int, list[int]] = {}
        for places in batched(sorted(range(len(sources)), key=lambda at: len(sources[at])), batch_size):
            longest = len(sources[places[-1]])
            ids = torch.tensor([sources[at] + [START] * (longest - len(sources[at])) for at in places], device="cuda")
            outputs = model.generate(ids, attention_mask=ids != START, num_beams=BEAM, max_new_tokens=longest)
            found |= dict(zip(places, outputs[:, 1:].tolist(), strict=True))
        return [found[at] for at in range(len(sources))]

    return translate


@functools.cache
def _model() -> Any:
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(decoder_start_token_id=START))
    with torch.no_grad():
        for name, weight in model.named_parameters():  # As drawn, it would say its last token again and again.
            weight *= 8 if name.endswith((".o.weight", ".wo.weight")) else 1
        model.shared.weight[EOS] = 0
    return model

"""Finds a model's cross-attention heads that show which source word a target word translates.

They differ from model to model, and so does the step at which they show it: some look at a word's source as the decoder
predicts the word, and others one step later, as it reads it. So each model is shown lists of names and numbers with
their copies, whose alignment is known in any language, and each head counts by how much of its attention is right.
"""

import itertools
import weakref

import numpy as np

from jaxdocmt.engine.engine import Engine
from jaxdocmt.engine.requests import AttentionRequest, Shares
from jaxdocmt.systems.settings import DirectSettings
from jaxdocmt.text.alignment import word_alignment
from jaxdocmt.vocabulary.subwords import Vocabulary

SHARPNESS = 4  # The power of a head's accuracy that is its share. Chosen on the dev sets in docs/placeholders.md.
SHORTEST_ROW = 64  # The attention of every head takes much memory.
_LISTS = ("Laura 58 Oslo 31 David 94", "Boston 72 Maria 16 Toyota 45", "Peter 83 Lima 27 Anna 60")

_found = weakref.WeakKeyDictionary[Engine, tuple[Shares, Shares]]()


def alignment_heads(
    engine: Engine, settings: DirectSettings, source: Vocabulary, target: Vocabulary
) -> tuple[Shares, Shares]:
    """Returns the heads' shares at the step that predicts a subword and at the next. The first call runs the model."""
    if engine not in _found:
        shares_2M = _accuracies(engine, settings, source, target) ** SHARPNESS + 1e-30
        shares_2LH = (shares_2M / shares_2M.sum()).reshape(2, -1, settings.model.heads)
        _found[engine] = _as_shares(shares_2LH[0]), _as_shares(shares_2LH[1])
    return _found[engine]


def at_both_steps(attention_MTS: np.ndarray, settings: DirectSettings) -> tuple[np.ndarray, np.ndarray]:
    """Returns the attention as each target subword is predicted, and as it is read, without the control tokens."""
    own_MTS = attention_MTS[:, len(settings.target_frame.opening) :, len(settings.source_frame.opening) : -1]
    return own_MTS[:, :-1], own_MTS[:, 1:]


def _accuracies(engine: Engine, settings: DirectSettings, source: Vocabulary, target: Vocabulary) -> np.ndarray:
    """Returns [2, heads]: at either step, the mean attention that a copied word gives to its original."""
    layers, heads = settings.model.decoder_layers, settings.model.heads
    lists, orders = [x.split() for x in _LISTS], ([0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2])  # Position alone must not do.
    trials = [*itertools.product(lists, orders)]
    texts = [(", ".join(words) + ".", ", ".join(words[at] for at in order) + ".") for words, order in trials]
    ids = [(source.encode(x), target.encode(y)) for x, y in texts]
    pairs = [(tuple(settings.source_frame.join([x])), tuple(settings.target_frame.join([y]))) for x, y in ids]
    each_head = tuple(map(_as_shares, np.eye(layers * heads).reshape(-1, layers, heads)))
    (answer,) = engine.submit([AttentionRequest(pairs, each_head, SHORTEST_ROW)])
    right = []
    for (_, order), own, (x, y), attention_MTS in zip(trials, texts, ids, answer.result(), strict=True):
        attention_2MTS = np.stack(at_both_steps(attention_MTS, settings))
        weights_2MTS = word_alignment(*own, source.pieces(x), target.pieces(y), attention_2MTS).weights_TS
        right += [weights_2MTS[..., 2 * at, 2 * origin] for at, origin in enumerate(order)]  # Commas stand between.
    return np.asarray(np.mean(right, axis=0, dtype=float))


def _as_shares(shares_LH: np.ndarray) -> Shares:
    return tuple(map(tuple, shares_LH.tolist()))

"""Finds a model's attention heads that show which source word a target word translates.

They differ from model to model, and so does the step at which they show it: some look at a word's source as the decoder
predicts the word, and others one step later, as it reads it. So each model is shown lists of names and numbers with
their copies, whose alignment is known in any language, and each head counts by how much of its attention is right.
"""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxdocmt.decoding.trees import Pair
from jaxdocmt.engine.engine import Engine
from jaxdocmt.engine.requests import AttentionRequest, Shares
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.text.alignment import word_alignment
from jaxdocmt.vocabulary.subwords import Vocabulary

SHARPNESS = 4  # The power of a head's accuracy that is its share. Chosen on the dev sets in docs/placeholders.md.
SHORTEST_ROW = 64  # The attention of every head takes much memory.
_LISTS = ("Laura 58 Oslo 31 David 94", "Boston 72 Maria 16 Toyota 45", "Peter 83 Lima 27 Anna 60")

_found = weakref.WeakKeyDictionary[Engine, tuple[Shares, Shares]]()


class Framed(NamedTuple):
    """A sentence and its translation with the model's control tokens, and where their own subwords are."""

    pair: Pair
    queries: slice  # Those that predict the translation and its end.
    keys: slice

    def at_both_steps(self, attention_MTS: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the attention to the source as each target subword is predicted, and as it is read."""
        own_MTS = attention_MTS[:, self.queries, self.keys]
        return own_MTS[:, :-1], own_MTS[:, 1:]


Frame = Callable[[Sequence[int], Sequence[int]], Framed]


def alignment_heads(
    engine: Engine, model: ModelSettings, frame: Frame, source: Vocabulary, target: Vocabulary
) -> tuple[Shares, Shares]:
    """Returns the heads' shares at the step that predicts a subword and at the next. The first call runs the model."""
    if engine not in _found:
        shares_2M = _accuracies(engine, model, frame, source, target) ** SHARPNESS + 1e-30
        shares_2LH = (shares_2M / shares_2M.sum()).reshape(2, -1, model.heads)
        _found[engine] = _as_shares(shares_2LH[0]), _as_shares(shares_2LH[1])
    return _found[engine]


def _accuracies(
    engine: Engine, model: ModelSettings, frame: Frame, source: Vocabulary, target: Vocabulary
) -> np.ndarray:
    """Returns [2, heads]: at either step, the mean attention that a copied word gives to its original."""
    layers, heads = model.decoder_layers, model.heads
    lists, orders = [x.split() for x in _LISTS], ([0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2])  # Position alone must not do.
    trials = [*itertools.product(lists, orders)]
    texts = [(", ".join(words) + ".", ", ".join(words[at] for at in order) + ".") for words, order in trials]
    ids = [(source.encode(x), target.encode(y)) for x, y in texts]
    framed = [frame(*pair) for pair in ids]
    each_head = tuple(map(_as_shares, np.eye(layers * heads).reshape(-1, layers, heads)))
    (answer,) = engine.submit([AttentionRequest([x.pair for x in framed], each_head, SHORTEST_ROW)])
    right = []
    for (_, order), own, (x, y), each, attention_MTS in zip(trials, texts, ids, framed, answer.result(), strict=True):
        attention_2MTS = np.stack(each.at_both_steps(attention_MTS))
        weights_2MTS = word_alignment(*own, source.pieces(x), target.pieces(y), attention_2MTS).weights_TS
        right += [weights_2MTS[..., 2 * at, 2 * origin] for at, origin in enumerate(order)]  # Commas stand between.
    return np.asarray(np.mean(right, axis=0, dtype=float))


def _as_shares(shares_LH: np.ndarray) -> Shares:
    return tuple(map(tuple, shares_LH.tolist()))

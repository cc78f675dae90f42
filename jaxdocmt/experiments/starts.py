"""What a model is before its first update: new, or another model made ready for its examples."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util

from jaxdocmt.data.examples import Encoder
from jaxdocmt.experiments.preparing import learn_vocabularies
from jaxdocmt.experiments.store import digest_of
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.transformer import Params, initial_params
from jaxdocmt.systems.loading import open_model
from jaxdocmt.text.vocabulary import EOS, SEPARATOR


class Start(NamedTuple):
    source: Encoder
    target: Encoder
    settings: ModelSettings
    params: Callable[[], Params]
    knows_separator: bool
    content: Any  # What the first weights depend on.
    sentence_tokens: int = 32  # It can take a source sentence of this length, however short its examples are.


def from_nothing(shop: Workshop, member: int) -> Start:
    choices = shop.setup.model
    source, target = learn_vocabularies(shop)
    settings = ModelSettings(
        **SIZES[choices.size],
        source_vocabulary=len(source.vocabulary),
        target_vocabulary=len(target.vocabulary),
        start_id=EOS,
        separator_id=SEPARATOR,
        shared_embeddings=shop.setup.vocabulary.joint,
        pre_norm=choices.pre_norm,
        sentence_aware=choices.sentence_aware,
        dropout=choices.dropout,
    )
    key = jax.random.key(shop.setup.train.seed + member)
    return Start(source, target, settings, functools.partial(initial_params, settings, key), True, None)


def from_pretrained(shop: Workshop, member: int) -> Start:
    choices, data = shop.setup.model, shop.setup.data
    system = open_model(choices.pretrained, Direction(data.source_lang, data.target_lang, training=True))
    params = system.members[member % len(system.members)]
    start = Start(
        source=Encoder(system.source_vocabulary, system.settings.source_frame),
        target=Encoder(system.target_vocabulary, system.settings.target_frame),
        settings=dataclasses.replace(system.settings.model, dropout=choices.dropout),
        params=lambda: params,
        knows_separator=system.settings.context.max_sentences > 1,
        content=digest_of(np.ascontiguousarray(array).data for array in jax.tree.leaves(params)),
        sentence_tokens=system.settings.max_sentence_tokens,
    )
    return start if start.settings.encoder_layers else _with_encoder(start, shop.setup.train.seed + member)


def with_separator(start: Start) -> Start:
    """A sentence model has never seen a separator. The end of a sentence is the nearest thing that it knows.

    A vocabulary that has no separator gets one, past the last row of either table.
    """
    settings, separator = start.settings, start.target.frame.separator
    if separator is None:
        separator = max(settings.source_vocabulary, settings.target_vocabulary)
        settings = dataclasses.replace(
            settings, source_vocabulary=separator + 1, target_vocabulary=separator + 1, separator_id=separator
        )

    def params() -> Params:
        params = dict(start.params())
        for name in params.keys() & {"source_embedding", "target_embedding", "output_embedding", "output_bias"}:
            side, table = start.source if name == "source_embedding" else start.target, np.asarray(params[name])
            filling = np.broadcast_to(table.mean(axis=0), (max(0, separator + 1 - len(table)), *table.shape[1:]))
            params[name] = np.concatenate([table, filling])
            params[name][separator] = table[side.frame.eos]
        return params

    source, target = (
        side._replace(frame=dataclasses.replace(side.frame, separator=separator))
        for side in (start.source, start.target)
    )
    return Start(source, target, settings, params, True, [start.content, "with a separator"], start.sentence_tokens)


def _with_encoder(start: Start, seed: int) -> Start:
    """Gives a language model a new encoder. It adds nothing at first, so the model's fluency is kept."""
    settings = dataclasses.replace(start.settings, encoder_layers=start.settings.decoder_layers)

    def params() -> Params:
        new = traverse_util.flatten_dict(initial_params(settings, jax.random.key(seed)))
        silent = {path: 0 * array for path, array in new.items() if path[-3:-1] == ("cross_attention", "output")}
        return dict(traverse_util.unflatten_dict(new | silent | traverse_util.flatten_dict(start.params())))

    return start._replace(settings=settings, params=params)

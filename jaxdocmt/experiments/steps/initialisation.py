"""A model before its first update: new, or another model with what its new training needs added."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.examples import Tokeniser
from jaxdocmt.data.templates import Template
from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.store import digest_of
from jaxdocmt.models import adapters
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.transformer import initial_params, param_shapes
from jaxdocmt.models.weights import Params
from jaxdocmt.prompts.prompting import Prompting, read_prompt, repair_prompt
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.loading import open_model
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR, OwnVocabulary, Vocabulary

_TABLES = {"source_embedding", "target_embedding", "output_embedding", "output_bias"}


class InitialModel(NamedTuple):
    """A model's tokenisers, shape and weights before its first update."""

    source: Tokeniser
    target: Tokeniser
    settings: ModelSettings
    params: Callable[[], Params]
    knows_separator: bool
    content: Any  # What the first weights depend on.
    sentence_tokens: int = 32  # It can take a source sentence of this length, however short its examples are.
    steps: int = 0  # Updates that its weights have had in the run's earlier models.
    prompting: Prompting | None = None


def from_scratch(setup: Setup, part: Model, tokenisers: Sequence[Tokeniser], seed: int) -> InitialModel:
    choices, lm = setup.model, setup.lm
    source, target = tokenisers[:: -1 if part.reverse else 1]
    shape = SIZES[choices.size]
    if part.is_language_model:  # It cannot know where a document ends, so every sentence closes alike.
        target = target._replace(frame=Template(SEPARATOR, SEPARATOR))
        shape = SIZES[lm.size or choices.size] | {"encoder_layers": 0, "final_norm": lm.final_norm}
    source = source if part.translates else target
    settings = ModelSettings(
        **shape,
        source_vocabulary=len(source.vocabulary),
        target_vocabulary=len(target.vocabulary),
        start_id=EOS,
        separator_id=SEPARATOR,
        shared_embeddings=setup.vocabulary.joint or part.both_ways or not part.translates,
        pre_norm=choices.pre_norm or part.is_language_model,
        sentence_aware=choices.sentence_aware,
        local=choices.local,
        priors=choices.priors,
    )
    return InitialModel(source, target, settings, lambda: initial_params(settings, jax.random.key(seed)), True, None)


def from_pretrained(setup: Setup, part: Model, member: int, seed: int) -> InitialModel:
    name, data = setup.pretrained(part), setup.data
    source, target = (data.source_lang, data.target_lang)[:: -1 if part.reverse else 1]
    prompt = read_prompt(Path(setup.model.prompt).expanduser()) if setup.model.prompt and part.translates else None
    system = open_model(name, Direction(source, target, True, prompt, part.is_language_model))
    if not isinstance(system, DirectSystem):
        raise UserError(f"{name} is several models. Start from one of its folders: {', '.join(system.parts)}.")
    prompting, translates = system.settings.prompting, not isinstance(system, LanguageModel)
    require(not (part.is_language_model and translates), f"lm.pretrained is {name}, which is not a language model.")
    require(
        not (prompting and (part.both_ways or part.context.focused)),
        f"{name} is a decoder alone, which cannot be Doc2Sent or a model of both directions. Leave those systems out.",
    )
    require(
        translates or part.is_language_model or not (setup.model.lora_rank or system.settings.model.rotation),
        f"{name} is a language model that takes no prompt. To translate, start from another or give model.lora_rank=0.",
    )
    require(
        not part.regularized or all(map(_is_unigram, (system.source_vocabulary, system.target_vocabulary))),
        f"Subword regularization needs a unigram vocabulary that was trained here, and {name} has another.",
    )
    params = system.members[member % len(system.members)]
    start = InitialModel(
        source=Tokeniser(system.source_vocabulary, system.settings.source_frame),
        target=Tokeniser(system.target_vocabulary, system.settings.target_frame),
        settings=system.settings.model,
        params=lambda: params,
        knows_separator=system.max_sentences > 1,
        content=digest_of_weights(params),
        sentence_tokens=system.settings.max_sentence_tokens,
        prompting=prompting and dataclasses.replace(prompting, tuned=True),
    )
    if start.settings.lora_rank:
        settings = dataclasses.replace(start.settings, lora_rank=0, trained_whole=())
        start = start._replace(settings=settings, params=lambda: adapters.merged(params))
    return start if translates or part.is_language_model else _with_encoder(start, seed)


def digest_of_weights(params: Any) -> str:
    return digest_of(np.ascontiguousarray(array).view(np.uint8).data for array in jax.tree.leaves(params))


def _is_unigram(vocabulary: Vocabulary) -> bool:
    return isinstance(vocabulary, OwnVocabulary) and vocabulary.is_unigram


def fit_to(start: InitialModel, part: Model, setup: Setup, seed: int = 0) -> InitialModel:
    """Returns the initial model with the tokens, weights and adapters added that its training needs."""
    rank = setup.model.lora_rank if setup.pretrained(part) else 0
    if start.prompting:
        prompting = start.prompting if part.translates else dataclasses.replace(start.prompting, prompt=repair_prompt())
        fitted = start._replace(prompting=prompting)
    else:
        fitted = _with_tokens(start, part, setup.scheme(part))
    if not rank or start.settings.lora_rank:
        return fitted
    # A new token must come to differ from the one that it was copied from, and Doc2Sent's mark from zero.
    has_new_tokens = (fitted.knows_separator, fitted.settings.target_vocabulary) != (
        start.knows_separator,
        start.settings.target_vocabulary,
    )
    whole = param_shapes(fitted.settings).keys() & {"focus_embedding", *(_TABLES if has_new_tokens else ())}
    settings = dataclasses.replace(fitted.settings, lora_rank=rank, trained_whole=tuple(sorted(whole)))
    return fitted._replace(settings=settings, params=lambda: adapters.with_new(fitted.params(), rank, seed))


def _with_tokens(start: InitialModel, part: Model, scheme: ContextScheme) -> InitialModel:
    if not part.both_ways:
        start = _with_frames(start, *(dataclasses.replace(side.frame, turned_opening=None) for side in start[:2]))
    if not part.translates and start.source != start.target:
        settings = dataclasses.replace(
            start.settings, shared_embeddings=True, source_vocabulary=start.settings.target_vocabulary
        )
        start = _changed(start._replace(source=start.target), settings, "monolingual", source_embedding=None)
    if scheme.max_sentences > 1 and not start.knows_separator:
        start = _with_separator(start)
    if part.both_ways and not start.source.frame.turns:
        start = _with_tags(start)
    if part.context.focused != start.settings.focused:
        marks = np.zeros((2, start.settings.width), np.float32) if part.context.focused else None
        settings = dataclasses.replace(
            start.settings, focused=part.context.focused, separator_id=start.target.frame.separator
        )
        start = _changed(start, settings, "focus", focus_embedding=marks)
    return start


def _changed(start: InitialModel, settings: ModelSettings, name: str, **weights: Any) -> InitialModel:
    """Returns the initial model with other settings and some weights replaced. `None` removes a weight."""

    def params() -> Params:
        return {key: value for key, value in (start.params() | weights).items() if value is not None}

    return start._replace(settings=settings, params=params, content=[start.content, name])


def _with_separator(start: InitialModel) -> InitialModel:
    """Prepares a sentence model for documents: its separator's embedding starts as that of a similar token.

    A vocabulary without a separator gets one, past the last row of either table.
    """
    settings, separator = start.settings, start.target.frame.separator
    if separator is None:
        separator = max(settings.source_vocabulary, settings.target_vocabulary)
        settings = dataclasses.replace(
            settings, source_vocabulary=separator + 1, target_vocabulary=separator + 1, separator_id=separator
        )

    def params() -> Params:
        params = _with_rows(start.params(), separator + 1)
        for name in params.keys() & _TABLES:
            params[name][separator] = params[name][
                _like_a_separator(start.source if name == "source_embedding" else start.target)
            ]
        return params

    framed = _with_frames(start, *(dataclasses.replace(side.frame, separator=separator) for side in start[:2]))
    return framed._replace(
        settings=settings, params=params, knows_separator=True, content=[start.content, "with a separator"]
    )


def _like_a_separator(side: Tokeniser) -> int:
    """Returns the token to copy: the end of a sentence for our models, and a dash for published ones."""
    own, dash = side.frame.separator is not None, side.vocabulary.encode("a \N{EN DASH}")[-1]
    return side.frame.eos if own or dash == side.vocabulary.unknown else dash


def _with_tags(start: InitialModel) -> InitialModel:
    """Adds two tokens to the vocabulary, which open a source and name its direction."""
    require(start.settings.shared_embeddings, "A model of both directions must start from one with a joint vocabulary.")
    first, (source, target) = start.settings.target_vocabulary, (start.source.frame, start.target.frame)

    def params() -> Params:
        params = _with_rows(start.params(), first + 2)
        table_VD = params["target_embedding"]
        table_VD[first:] += np.random.default_rng(0).normal(0, table_VD.std(), table_VD[first:].shape)
        return params

    return _with_frames(
        start,
        dataclasses.replace(source, opening=(first, *source.opening), turned_opening=target.opening),
        dataclasses.replace(target, turned_opening=(first + 1, *source.opening)),
    )._replace(
        settings=dataclasses.replace(start.settings, source_vocabulary=first + 2, target_vocabulary=first + 2),
        params=params,
        content=[start.content, "with tags"],
    )


def _with_frames(start: InitialModel, source: Template, target: Template) -> InitialModel:
    return start._replace(source=start.source._replace(frame=source), target=start.target._replace(frame=target))


def _with_rows(params: Params, rows: int) -> Params:
    """Returns the weights with each embedding table grown to `rows` at least. A new row is the mean of the old."""
    tables = {name: np.asarray(params[name]) for name in params.keys() & _TABLES}
    return params | {
        name: np.concatenate([x, np.broadcast_to(x.mean(axis=0), (max(0, rows - len(x)), *x.shape[1:]))])
        for name, x in tables.items()
    }


def _with_encoder(start: InitialModel, seed: int) -> InitialModel:
    """Gives a language model a new encoder. It adds nothing at first, so the model's fluency is kept."""
    settings = dataclasses.replace(start.settings, encoder_layers=start.settings.decoder_layers)

    def params() -> Params:
        new = traverse_util.flatten_dict(initial_params(settings, jax.random.key(seed)))
        silent = {path: 0 * array for path, array in new.items() if path[-3:-1] == ("cross_attention", "output")}
        return dict(traverse_util.unflatten_dict(new | silent | traverse_util.flatten_dict(start.params())))

    return start._replace(settings=settings, params=params)

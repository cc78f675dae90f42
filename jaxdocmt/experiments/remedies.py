"""The domain-robustness paper's methods. Each takes a part and returns a part, so they combine with any scheme."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import Any, cast

from jaxdocmt.errors import require
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.parts import Model

_log = logging.getLogger(__name__)


def subword_regularization(model: Model) -> Model:
    """Returns the model with a unigram vocabulary, trained on a new segmentation in each epoch."""
    return _with_its_starts(model, regularized=True)


def distillation(teacher: Model) -> Model:
    """Returns a student that starts from the teacher, and learns the teacher's translations of the training text."""
    return dataclasses.replace(teacher, corpus=parts.Distilled(teacher), continues=teacher, reconstructs=False)


def multilingual(model: Model) -> Model:
    """Returns the model trained in both directions."""
    return _with_its_starts(model, both_ways=True)


def reconstruction(model: Model) -> Model:
    """Returns the multilingual model, tuned further to get each source back from its own translation."""
    start = multilingual(model)
    return start if start.reconstructs else dataclasses.replace(start, continues=start, reconstructs=True)


def reranking(model: Model) -> parts.NoisyChannel:
    """Returns the model reranked by three mean log-probabilities. A multilingual model is its own channel model."""
    backward = model if model.both_ways else parts.model(context=parts.sentence())
    lm = parts.language_model(context=parts.sentence())
    return parts.NoisyChannel(model, dataclasses.replace(backward, reverse=True), lm, "means")


_IN_ORDER: list[Callable[[Model], Any]] = [
    subword_regularization,
    distillation,
    multilingual,
    reconstruction,
    reranking,
]


def add_to(system: parts.System, names: str) -> parts.System:
    """Applies the methods that the config's `add` names. Of several models, the one that translates first gets them."""
    wanted, known = {name.strip() for name in names.split(",")} - {""}, [remedy.__name__ for remedy in _IN_ORDER]
    require(wanted <= set(known), f"add is {names!r}. Give some of {', '.join(known)}, with commas between.")
    if not wanted:
        return system
    if not any(parts.models_in(system)):
        _log.warning("A phrase-based or untrained system takes nothing under add, so it stays as it is.")
        return system
    if isinstance(system, Model):
        require(system.translates, "A language model takes nothing under add.")
        return functools.reduce(
            lambda part, remedy: remedy(part), [x for x in _IN_ORDER if x.__name__ in wanted], system
        )
    if isinstance(system, parts.WithSearch):
        require("reranking" not in wanted, "add=reranking takes no system that has a search of its own.")
        return dataclasses.replace(system, model=cast(Model, add_to(system.model, names)))
    require("reranking" not in wanted, "add=reranking takes a system of one model, and this one has several.")
    if isinstance(system, parts.Repair):
        return dataclasses.replace(system, draft=cast(Model, add_to(system.draft, names)))
    assert isinstance(system, parts.NoisyChannel)
    direct = cast(Model, add_to(system.direct, names))
    channel = reranking(direct).channel if system.channel.trained_as == system.direct else system.channel
    return dataclasses.replace(system, direct=direct, channel=channel)


def _with_its_starts(model: Model, **changes: bool) -> Model:
    """Changes a model and all that it starts from, since they must share a vocabulary and their directions."""
    require(isinstance(model, Model) and model.translates, "This method takes one model that translates.")
    starts = {
        name: _with_its_starts(x, **changes) for name in ("warm_start", "continues") if (x := getattr(model, name))
    }
    fields: dict[str, Any] = starts | changes
    if isinstance(model.corpus, parts.Distilled):  # Its teacher is its start.
        fields["corpus"] = parts.Distilled(_with_its_starts(model.corpus.by, **changes))
    return dataclasses.replace(model, **fields)

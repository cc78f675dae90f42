"""From parts to systems. Whatever a part needs is built first, and only once."""

import dataclasses
import logging
from typing import Any

from jaxdocmt.experiments import parts, starts
from jaxdocmt.experiments.assembling import Built, assemble
from jaxdocmt.experiments.models import Lessons, Trained, train_model
from jaxdocmt.experiments.rewriting import rewrite
from jaxdocmt.experiments.settings import Recipe
from jaxdocmt.experiments.tuning import tune_search, tune_weights, untuned
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.repair import RepairSystem

_log = logging.getLogger(__name__)


def build(shop: Workshop, part: parts.System, label: str = "") -> Built:
    """With its search or its weights tuned on dev."""
    match part:
        case parts.Repair(draft, repairer):
            pieces = {"draft": build(shop, draft), "repairer": _direct(shop, repairer)}
            return tune_search(shop, _joined(label, RepairSystem, pieces))
        case parts.NoisyChannel(direct, channel, lm):
            pieces = {"direct": build(shop, direct), "channel": _direct(shop, channel), "lm": build(shop, lm)}
            settings = shop.setup.rerank
            if not lm.context.reads_documents:
                settings = dataclasses.replace(settings, per_token=True, weights=(1, 1, 1, 0))
            return tune_weights(shop, _joined(label, NoisyChannel, pieces, settings=settings))
    built = _direct(shop, part, label, 1 if part.is_language_model else shop.setup.model.ensemble)
    return (
        built
        if part.is_language_model
        else shop.once(part, lambda: tune_search(shop, built))._replace(label=built.label)
    )


def _joined(label: str, kind: Any, pieces: dict[str, Built], **fields: Any) -> Built:
    system = kind(**{name: piece.system for name, piece in pieces.items()}, **fields)
    return Built(label, system, [model for piece in pieces.values() for model in piece.models])


def _direct(shop: Workshop, part: parts.Model, label: str = "", members: int = 1) -> Built:
    label = label or str(part)
    trained = [
        _trained(shop, part, f"{label} #{index + 1}" if members > 1 else label, index) for index in range(members)
    ]
    built = assemble(shop, part, label, trained)
    return built if part.is_language_model else untuned(shop, built)


def _trained(shop: Workshop, part: parts.Model, label: str, member: int) -> Trained:
    """`member` is the model's place in an ensemble. The first one chooses the recipe for all."""
    recipes = shop.setup.recipes(part)
    settings = {
        recipe: vars(recipe.train) | {"dropout": recipe.dropout, "upsample": recipe.upsample} for recipe in recipes
    }
    varied = [key for key in settings[recipes[0]] if len({each[key] for each in settings.values()}) > 1]

    def describe(recipe: Recipe) -> str:
        return "".join(f", {key} {settings[recipe][key]}" for key in varied)

    def train(recipe: Recipe, member: int) -> Trained:
        return shop.once((part, recipe, member), lambda: _train(shop, part, label + describe(recipe), recipe, member))

    def choose() -> Recipe:
        losses = {recipe: train(recipe, 0).step.result["chosen_loss"] for recipe in recipes}
        best = min(losses, key=lambda recipe: losses[recipe])
        _log.info(f"{label}{describe(best)} has the lowest dev loss of {len(recipes)}: {losses[best]:.3f}.")
        return best

    return train(recipes[0] if len(recipes) == 1 else shop.once((part, "recipe"), choose), member)


def _train(shop: Workshop, part: parts.Model, label: str, recipe: Recipe, member: int) -> Trained:
    setup, seed = shop.setup, recipe.train.seed + member
    if setup.pretrained(part):
        start = starts.from_pretrained(shop, part, member, seed)
        _log.info(f"{label}: from {setup.pretrained(part)}, at a peak learning rate of {recipe.train.learning_rate:g}.")
    elif setup.model.warm_start and part.warm_start:
        earlier = _trained(shop, part.warm_start, str(part.warm_start), member)
        knows_separator = earlier.statistics.most_sentences > 1
        start = earlier.start._replace(
            params=earlier.params, knows_separator=knows_separator, content=earlier.step.content
        )
    else:
        start = starts.from_nothing(shop, part, seed)
    recipe, scheme = dataclasses.replace(recipe, train=dataclasses.replace(recipe.train, seed=seed)), setup.scheme(part)
    return train_model(shop, label, starts.fit_to(start, part, scheme), scheme, _lessons(shop, part, recipe), recipe)


def _lessons(shop: Workshop, part: parts.Model, recipe: Recipe) -> Lessons:
    data, augment, seed = shop.data, shop.setup.augment, shop.setup.model_recipes[0].train.seed
    parallel = data.documents if part.context.reads_documents else data.train
    match part.corpus:
        case parts.Monolingual():
            return Lessons(data.mono or [x.target_alone() for x in parallel], [x.target_alone() for x in data.dev])
        case parts.BackTranslated(by, with_parallel):
            backward = _direct(shop, by, members=augment.ensemble)
            synthetic = [rewrite(shop, "Back-translating", backward, mono, seed) for mono in data.mono]
            return Lessons(synthetic + [x.repeated(recipe.upsample) for x in parallel if with_parallel], data.dev)
        case parts.RoundTrip(there, back):
            abroad = [rewrite(shop, "Translating", _direct(shop, there), mono) for mono in data.mono]
            forward, seeds = build(shop, back), range(seed, seed + augment.round_trips)
            train = [rewrite(shop, "Sampling a round trip of", forward, x, seed) for x in abroad for seed in seeds]
            return Lessons(train, [rewrite(shop, "Drafting", forward, x) for x in data.dev], augment.noise)
    if part.reverse:
        return Lessons([x.reversed() for x in parallel], [x.reversed() for x in data.dev])
    return Lessons(parallel, data.dev)

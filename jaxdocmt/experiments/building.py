"""From parts to systems. Whatever a part needs is built first, and only once."""

import dataclasses
import logging
from typing import Any

from jaxdocmt.data.examples import Examples
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.equal_steps import WRITERS
from jaxdocmt.experiments.settings import Hyperparameters
from jaxdocmt.experiments.steps import initialisation
from jaxdocmt.experiments.steps.augmentation import rewrite
from jaxdocmt.experiments.steps.export import TrainedSystem, assemble, pretrained_baseline
from jaxdocmt.experiments.steps.phrase_tables import build_phrase_based
from jaxdocmt.experiments.steps.preprocessing import learn_vocabularies
from jaxdocmt.experiments.steps.training import Trained, TrainingData, train_model
from jaxdocmt.experiments.steps.tuning import FIRST_WEIGHTS, tune_search, tune_weights, untuned
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.settings import Formula

_log = logging.getLogger(__name__)


def build(shop: RunContext, part: parts.System, label: str = "") -> TrainedSystem:
    """With its search or its weights tuned on dev."""
    match part:
        case parts.Repair(draft, repairer):
            pieces = {"draft": build(shop, draft), "repairer": _direct(shop, repairer)}
            return tune_search(shop, _joined(label, part, RepairSystem, pieces))
        case parts.Searching(model, changes):
            return build(shop, model)._replace(label=label).with_search(**dict(changes))
        case parts.Pretrained():
            return shop.once(part, lambda: tune_search(shop, pretrained_baseline(shop, label)))._replace(label=label)
        case parts.PhraseBased(corpus):
            return build_phrase_based(shop, shop.parallel(corpus), label)
        case parts.NoisyChannel(direct, channel, lm, formula):
            pieces = {"direct": build(shop, direct), "channel": _direct(shop, channel), "lm": build(shop, lm)}
            penalised = formula == Formula.MEANS and not shop.setup.pretrained(lm)  # That one has seen other text too.
            unseen = _unseen(trained_model(shop, lm, str(lm), 0)) if penalised else ()
            settings = dataclasses.replace(
                shop.setup.rerank, formula=Formula(formula), weights=FIRST_WEIGHTS[Formula(formula)], unseen=unseen
            )
            return tune_weights(shop, _joined(label, part, NoisyChannel, pieces, settings=settings))
    built = _direct(shop, part, label, 1 if part.is_language_model else shop.setup.model.ensemble)
    return (
        built
        if part.is_language_model
        else shop.once(part, lambda: tune_search(shop, built))._replace(label=built.label)
    )


def _unseen(lm: Trained) -> tuple[int, ...]:
    return tuple(sorted(set(range(len(lm.start.target.vocabulary))) - Examples.open(lm.examples).ids(1)))


def _joined(
    label: str, part: parts.System, kind: Any, pieces: dict[str, TrainedSystem], **fields: Any
) -> TrainedSystem:
    system = kind(**{name: piece.system for name, piece in pieces.items()}, **fields)
    steps = max(piece.total_steps for name, piece in pieces.items() if name in WRITERS[type(part)])
    return TrainedSystem(label, system, [model for piece in pieces.values() for model in piece.models], steps)


def _direct(shop: RunContext, part: parts.Model, label: str = "", members: int = 1) -> TrainedSystem:
    label = label or str(part)
    trained = [
        trained_model(shop, part.trained_as, f"{label} #{index + 1}" if members > 1 else label, index)
        for index in range(members)
    ]
    built = assemble(shop, part, label, trained)
    return built if part.is_language_model else untuned(shop, built)


def trained_model(shop: RunContext, part: parts.Model, label: str, member: int) -> Trained:
    """`member` is the model's place in an ensemble. The first one chooses the recipe for all."""
    recipes = shop.setup.recipes(part)
    settings = {
        recipe: vars(recipe.train) | {"dropout": recipe.dropout, "upsample": recipe.upsample} for recipe in recipes
    }
    varied = [key for key in settings[recipes[0]] if len({each[key] for each in settings.values()}) > 1]

    def describe(recipe: Hyperparameters) -> str:
        return "".join(f", {key} {settings[recipe][key]}" for key in varied)

    def train(recipe: Hyperparameters, member: int) -> Trained:
        return shop.once((part, recipe, member), lambda: _train(shop, part, label + describe(recipe), recipe, member))

    def choose() -> Hyperparameters:
        losses = {recipe: train(recipe, 0).step.result["chosen_loss"] for recipe in recipes}
        best = min(losses, key=lambda recipe: losses[recipe])
        _log.info(f"{label}{describe(best)} has the lowest dev loss of {len(recipes)}: {losses[best]:.3f}.")
        return best

    return train(recipes[0] if len(recipes) == 1 else shop.once((part, "recipe"), choose), member)


def _train(shop: RunContext, part: parts.Model, label: str, recipe: Hyperparameters, member: int) -> Trained:
    setup, seed = shop.setup, recipe.train.seed + member
    if before := setup.start_of(part):
        earlier = trained_model(shop, before, str(before), member)
        knows_separator = earlier.statistics.most_sentences > 1
        start = earlier.start._replace(
            params=earlier.params,
            knows_separator=knows_separator,
            content=earlier.step.content,
            steps=earlier.total_steps,
        )
        if part.added_steps:
            _log.info(f"{label}: {part.added_steps:,} more steps, to match the other systems (model.equal_steps).")
    elif setup.pretrained(part):
        start = initialisation.from_pretrained(setup, part, member, seed)
        how = f"with {recipe.train.optimizer} at a peak learning rate of {recipe.train.learning_rate:g}"
        _log.info(f"{label}: from {setup.pretrained(part)}, {how}.")
    else:
        start = initialisation.from_scratch(setup, part, learn_vocabularies(shop, part), seed)
    recipe = dataclasses.replace(recipe, train=dataclasses.replace(recipe.train, seed=seed))
    start = initialisation.fit_to(start, part, setup.scheme(part))
    return train_model(shop, label, part, start, lessons_of(shop, part, recipe), recipe)


def lessons_of(shop: RunContext, part: parts.Model, recipe: Hyperparameters) -> TrainingData:
    data, augment, seed = shop.data, shop.setup.augment, shop.setup.model_recipes[0].train.seed
    parallel = shop.parallel(part.corpus)
    parallel = data.documents if part.context.reads_documents and parallel is data.train else parallel
    match part.corpus:
        case parts.Monolingual():
            return TrainingData(data.mono or [x.target_alone() for x in parallel], [x.target_alone() for x in data.dev])
        case parts.BackTranslated(by, with_parallel):
            backward = _direct(shop, by, members=augment.ensemble)
            synthetic = [rewrite(shop, "Back-translating", backward, x, seed, augment.temperature) for x in data.mono]
            return TrainingData(synthetic + [x.repeated(recipe.upsample) for x in parallel if with_parallel], data.dev)
        case parts.RoundTrip(there, back):
            backward, most = _direct(shop, there), augment.round_trip_lines
            abroad = [rewrite(shop, "Translating", backward, mono, most_lines=most) for mono in data.mono]
            forward, seeds = build(shop, back), range(seed, seed + augment.round_trips)
            train = [rewrite(shop, "Sampling a round trip of", forward, x, seed) for x in abroad for seed in seeds]
            return TrainingData(train, [rewrite(shop, "Drafting", forward, x) for x in data.dev], augment.noise)
        case parts.Distilled(by):
            teacher = build(shop, by).with_search(beam_size=augment.teacher_beam)
            train, dev = (
                [rewrite(shop, "The teacher translates", teacher, x.source_alone()).reversed() for x in datasets]
                for datasets in (parallel, data.dev)
            )
            return TrainingData(train, dev)
    if part.reverse:
        return TrainingData([x.reversed() for x in parallel], [x.reversed() for x in data.dev])
    return TrainingData(parallel, data.dev)

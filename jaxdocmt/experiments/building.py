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
from jaxdocmt.experiments.steps.assembly import TrainedSystem, assemble, pretrained_baseline
from jaxdocmt.experiments.steps.augmentation import translate_corpus
from jaxdocmt.experiments.steps.phrase_tables import build_phrase_based
from jaxdocmt.experiments.steps.preprocessing import learn_vocabularies
from jaxdocmt.experiments.steps.training import TrainedModel, TrainingData, train_model
from jaxdocmt.experiments.steps.tuning import FIRST_WEIGHTS, tune_search, tune_weights, untuned
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.settings import Formula
from jaxdocmt.training.history import cost

_log = logging.getLogger(__name__)


def build(run: RunContext, part: parts.System, label: str = "") -> TrainedSystem:
    """Returns the system that a part describes, trained, and with its search or its weights tuned on dev."""
    match part:
        case parts.Repair(draft, repairer):
            pieces = {"draft": build(run, draft), "repairer": _direct(run, repairer, "repairer")}
            return tune_search(run, _joined(label, part, RepairSystem, pieces))
        case parts.WithSearch(model, changes):
            return build(run, model)._replace(label=label).with_search(**dict(changes))
        case parts.Pretrained():
            return run.once(part, lambda: tune_search(run, pretrained_baseline(run, label)))._replace(label=label)
        case parts.PhraseBased(corpus):
            return build_phrase_based(run, run.parallel(corpus), label)
        case parts.NoisyChannel(direct, channel, lm, formula, features):
            pieces = {"direct": build(run, direct), "channel": _direct(run, channel, "channel"), "lm": build(run, lm)}
            # A pretrained language model gets no penalty for subwords that our corpus lacks: it has seen other text.
            penalised = formula == Formula.MEANS and not run.setup.pretrained(lm)
            unseen = _unseen(trained_model(run, lm, str(lm), 0)) if penalised else ()
            weights = FIRST_WEIGHTS[Formula(formula)] + (1.0,) * len(features)
            settings = dataclasses.replace(
                run.setup.rerank, formula=Formula(formula), weights=weights, unseen=unseen, features=features
            )
            return tune_weights(run, _joined(label, part, NoisyChannel, pieces, settings=settings))
    built = _direct(run, part, label=label)
    return (
        built if part.is_language_model else run.once(part, lambda: tune_search(run, built))._replace(label=built.label)
    )


def _unseen(lm: TrainedModel) -> tuple[int, ...]:
    """Returns the ids of the language model's subwords that its training text lacks."""
    return tuple(sorted(set(range(len(lm.start.target.vocabulary))) - Examples.open(lm.examples).ids(1)))


def _joined(
    label: str, part: parts.System, kind: Any, pieces: dict[str, TrainedSystem], **fields: Any
) -> TrainedSystem:
    """Returns a system of the class `kind`, whose parts are `pieces`."""
    system = kind(**{name: piece.system for name, piece in pieces.items()}, **fields)
    steps = max(piece.total_steps for name, piece in pieces.items() if name in WRITERS[type(part)])
    return TrainedSystem(label, system, [model for piece in pieces.values() for model in piece.models], steps)


def _direct(run: RunContext, part: parts.Model, role: str = "", label: str = "") -> TrainedSystem:
    """Returns a model or an ensemble as a system whose search is not tuned. `role` is its field in another part."""
    label, members = label or str(part), run.setup.ensemble_size(part, role)
    trained = [
        trained_model(run, part.trained_as, f"{label} #{index + 1}" if members > 1 else label, index)
        for index in range(members)
    ]
    built = assemble(run, part, label, trained)
    return built if part.is_language_model else untuned(run, built)


def trained_model(run: RunContext, part: parts.Model, label: str, member: int) -> TrainedModel:
    """Returns one trained model. `member` is its place in an ensemble.

    If the setup lists several hyperparameters, the first member trains with each, and the dev set chooses for all.
    """
    grid = run.setup.hyperparameters(part)
    settings = {
        hparams: vars(hparams.train) | {"dropout": hparams.dropout, "upsample": hparams.upsample} for hparams in grid
    }
    varied = [key for key in settings[grid[0]] if len({each[key] for each in settings.values()}) > 1]

    def describe(hparams: Hyperparameters) -> str:
        return "".join(f", {key} {settings[hparams][key]}" for key in varied)

    def train(hparams: Hyperparameters, member: int) -> TrainedModel:
        return run.once((part, hparams, member), lambda: _train(run, part, label + describe(hparams), hparams, member))

    def choose() -> Hyperparameters:
        results, by = {hparams: train(hparams, 0).step.result for hparams in grid}, grid[0].train.choose_by
        costs = {x: cost(by, own["chosen_loss"], own.get("chosen_scores", {})) for x, own in results.items()}
        best = min(costs, key=lambda hparams: costs[hparams])
        run.chosen[part] = {key: settings[best][key] for key in varied}
        title = {"loss": "lowest dev loss", "bleu": "highest dev BLEU", "chrf": "highest dev chrF"}[by]
        _log.info(f"{label}{describe(best)} has the {title} of {len(grid)}: {abs(costs[best]):.3f}.")
        return best

    return train(grid[0] if len(grid) == 1 else run.once((part, "best hyperparameters"), choose), member)


def _train(run: RunContext, part: parts.Model, label: str, hparams: Hyperparameters, member: int) -> TrainedModel:
    setup, seed = run.setup, hparams.train.seed + member
    if before := setup.start_of(part):
        earlier = trained_model(run, before, str(before), member)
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
        how = f"with {hparams.train.optimizer} at a peak learning rate of {hparams.train.learning_rate:g}"
        _log.info(f"{label}: from {setup.pretrained(part)}, {how}.")
    else:
        start = initialisation.from_scratch(setup, part, learn_vocabularies(run, part), seed)
    hparams = dataclasses.replace(hparams, train=dataclasses.replace(hparams.train, seed=seed))
    start = initialisation.fit_to(start, part, setup, seed)
    trained = train_model(run, label, part, start, training_data(run, part, hparams), hparams)
    return trained.mixed_with_start(setup.model.start_share) if setup.pretrained(part) and not before else trained


def training_data(run: RunContext, part: parts.Model, hparams: Hyperparameters) -> TrainingData:
    """Returns the corpora that a model trains and validates on, and first makes those that are synthetic."""
    data, augment, seed = run.data, run.setup.augment, run.setup.model_grid[0].train.seed
    parallel = run.parallel(part.corpus)
    parallel = data.documents if part.context.reads_documents and parallel is data.train else parallel
    mono = [(x, 1) for x in data.mono]  # With how many times each counts.
    own_targets = [(x.target_alone(), augment.own_targets) for x in data.documents if augment.own_targets]
    match part.corpus:
        case parts.Monolingual():
            return TrainingData(data.mono or [x.target_alone() for x in parallel], [x.target_alone() for x in data.dev])
        case parts.BackTranslated(by, with_parallel):
            backward = _direct(run, by, "by")
            synthetic = [
                translate_corpus(run, "Back-translating", backward, x, seed, augment.temperature).repeated(times)
                for x, times in mono + ([] if with_parallel else own_targets)
            ]
            return TrainingData(synthetic + [x.repeated(hparams.upsample) for x in parallel if with_parallel], data.dev)
        case parts.RoundTrip(there, back):
            backward, most = _direct(run, there, "there"), augment.round_trip_lines
            abroad = [
                (translate_corpus(run, "Translating", backward, x, most_lines=most), times)
                for x, times in mono + own_targets
            ]
            forward, seeds = build(run, back), range(seed, seed + augment.round_trips)
            train = [
                translate_corpus(run, "Sampling a round trip of", forward, x, seed).repeated(times)
                for x, times in abroad
                for seed in seeds
            ]
            drafts = [translate_corpus(run, "Drafting", forward, x) for x in data.dev]
            return TrainingData(train, drafts, augment.noise)
        case parts.Distilled(by):
            teacher = build(run, by).with_search(beam_size=augment.teacher_beam)
            train, dev = (
                [
                    translate_corpus(run, "The teacher translates", teacher, x.source_alone()).reversed()
                    for x in datasets
                ]
                for datasets in (parallel, data.dev)
            )
            return TrainingData(train, dev)
    if part.reverse:
        return TrainingData([x.reversed() for x in parallel], [x.reversed() for x in data.dev])
    return TrainingData(parallel, data.dev)

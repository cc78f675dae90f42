"""The step that trains a model."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import jax

from jaxdocmt.data.examples import Examples, Statistics
from jaxdocmt.data.noise import Noise
from jaxdocmt.data.variations import VariedExamples
from jaxdocmt.errors import require
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.provenance import versions
from jaxdocmt.experiments.settings import Hyperparameters
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.initialisation import InitialModel
from jaxdocmt.experiments.steps.model_system import model_system
from jaxdocmt.experiments.steps.preprocessing import as_conversations, encode_examples
from jaxdocmt.experiments.store import VERSIONS, Step, as_json, digest_of
from jaxdocmt.experiments.workdir import runs
from jaxdocmt.files.atomic import atomic_folder
from jaxdocmt.metrics.corpus import measure
from jaxdocmt.models import adapters
from jaxdocmt.models.mixing import mixed
from jaxdocmt.models.transformer import param_shapes
from jaxdocmt.models.weights import Params, load_weights, save_weights
from jaxdocmt.prompts.chat import Chat
from jaxdocmt.runtime import cluster
from jaxdocmt.runtime.sharding import count_weights
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.saving import BESIDE_CHECKPOINTS, MANIFEST, save_system
from jaxdocmt.training.curves import EVENT_FILES
from jaxdocmt.training.history import History
from jaxdocmt.training.loop import Job, model_to_train, train
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.vocabulary.pretrained import JsonVocabulary
from jaxdocmt.vocabulary.subwords import UNKNOWN, OwnVocabulary

WEIGHTS = "weights.safetensors"

_log = logging.getLogger(__name__)


class TrainedModel(NamedTuple):
    step: Step
    start: InitialModel
    statistics: Statistics
    examples: Path
    start_share: float = 0.0

    @property
    def total_steps(self) -> int:
        return self.start.steps + int(self.step.result["steps"])

    def params(self) -> Params:
        trained = load_weights(self.step.folder / WEIGHTS)
        if self.start_share:
            trained = mixed(trained, adapters.split(self.start.params(), self.start.settings)[0], self.start_share)
        return adapters.joined(trained, _frozen(self.start))

    def mixed_with_start(self, share: float) -> "TrainedModel":
        """Returns the model with this share of its first weights mixed back in."""
        step = dataclasses.replace(self.step, content=[*self.step.content, f"{share} of the start"])
        return self._replace(step=step, start_share=share) if share else self


def _frozen(start: InitialModel) -> Params:
    """Returns the weights that training leaves as they are, which its step and its checkpoints do not hold."""
    return adapters.split(start.params(), start.settings)[1] if start.settings.lora_rank else {}


class TrainingData(NamedTuple):
    train: Sequence[Dataset]
    dev: Sequence[Dataset]
    random_words: float = 0.0  # The share of its source that is replaced each time that an example is used.


def train_model(
    run: RunContext, label: str, part: Model, start: InitialModel, data: TrainingData, hparams: Hyperparameters
) -> TrainedModel:
    setup, settings, scheme = run.setup, hparams.train, run.setup.scheme(part)
    start = start._replace(settings=hparams.applied_to(start.settings))
    require(
        start.settings.positions != "learned" or scheme.max_tokens <= start.settings.position_rows,
        f"This model reads at most {start.settings.position_rows:,} subwords. Lower context.max_tokens.",
    )
    tokenisers = (start.source, start.target)
    cues = setup.augment.cues if part.context.reads_documents else None
    cues = cues.without_registers() if cues and part.context.focused else cues  # It sees no earlier translation.
    examples = encode_examples(run, f"{label}, train", data.train, tokenisers, scheme, cues)
    dev = encode_examples(run, f"{label}, dev", data.dev, tokenisers, scheme) if data.dev else None
    statistics = Statistics(**examples.result)
    require(statistics.examples, f"No training pair fits context.max_tokens ({scheme.max_tokens:,}). Raise it.")
    noise = Noise(
        frame=start.source.frame,
        target_frame=start.target.frame,
        mask=UNKNOWN if start.source.vocabulary.unknown is None else start.source.vocabulary.unknown,
        random_words=data.random_words,
        coword=settings.coword_dropout,
        last_sentence=scheme.stepwise,
        respelling=setup.augment.respelling * (part.context.reads_documents and not part.context.focused),
    )
    if start.prompting:
        chat = Chat(start.prompting, cast(JsonVocabulary, start.target.vocabulary), setup.languages(part))
        examples, dev = as_conversations(run, examples, chat), dev and as_conversations(run, dev, chat)
        if noise.coword or noise.respelling:
            _log.warning(f"{label} is a decoder alone, so it gets no train.coword_dropout or augment.respelling.")
        noise = Noise(frame=noise.frame, mask=noise.mask)
    regularization = setup.regularization if part.regularized else None
    frames, vocabularies = [x.frame for x in tokenisers], cast(list[OwnVocabulary], [x.vocabulary for x in tokenisers])
    reconstruction = Reconstruction(setup.reconstruction, *frames) if part.reconstructs else None

    def as_system(members: list[Params]) -> DirectSystem:
        return model_system(run, part, start, statistics, members)

    def make(folder: Path) -> dict[str, Any]:
        model = model_to_train(start.settings, setup.runtime, scheme.max_sentences)
        trained, left = map(count_weights, adapters.split(param_shapes(start.settings), start.settings))
        size = f"{trained:,} weights" + f" beside {left:,} frozen ones" * bool(left)
        _log.info(f"{label}: {size}, {model.dtype}, {jax.device_count()} x {jax.default_backend()}, in {folder}")
        frozen = _frozen(start)
        store, bucket = run.store, run.store.bucket
        unsized = as_json(inputs | {"train": dataclasses.replace(settings, steps=1), "version": VERSIONS["model"]})
        shorter = runs.shorter_runs(store, folder, settings.steps, unsized)
        scores_dev = dev and not part.is_language_model and (setup.runtime.log_bleu or settings.choose_by != "loss")
        if cluster.is_leader():
            with atomic_folder(beside := folder / runs.CHECKPOINTS / BESIDE_CHECKPOINTS) as draft:
                save_system(as_system([frozen] if frozen else []), draft)
            if bucket:
                bucket.send_folder(beside, MANIFEST)
            runs.link_checkpoints(store, label, folder)
        job = Job(
            model=model,
            initial_params=start.params,
            examples=VariedExamples(Examples.open(examples.folder), regularization, vocabularies),
            dev_examples=VariedExamples(Examples.open(dev.folder)) if dev else None,
            settings=settings,
            run=setup.runtime,
            checkpoint_folder=runs.checkpoint_folder(store, folder),
            curve_folder=runs.curve_folder(store, label, folder) if cluster.is_leader() else None,
            noise=noise,
            reconstruction=reconstruction,
            losses=part.losses,
            score_dev=(lambda x: _scores(as_system([adapters.joined(x, frozen)]), data.dev)) if scores_dev else None,
            shorter_runs=[(steps, runs.checkpoint_folder(store, own)) for steps, own in shorter],
        )
        with run.progress(f"Training {label}", settings.steps, "step") as advance:
            params, history = train(job, lambda history: advance(history.step, _describe(history)))
        _log.info(f"{label}: {_describe_end(history, settings.steps)}")
        if cluster.is_leader():
            save_weights(folder / WEIGHTS, params)
        if bucket and job.curve_folder:
            bucket.send(next(job.curve_folder.glob(EVENT_FILES)))
        kept = {
            name: getattr(history, name)
            for name in ("chosen_steps", "chosen_loss", "tokens", "seconds", "train", "dev")
        }
        scores = {"dev_scores": history.dev_scores, "chosen_scores": history.chosen_scores} if scores_dev else {}
        return {"steps": history.step, **kept, **scores, "versions": versions()}

    inputs = {
        "model": start.settings,
        "start": start.content,
        "train": settings,
        "noise": noise,
        "regularization": regularization and [regularization, [digest_of(x.files.values()) for x in vocabularies]],
        "reconstruction": reconstruction,
        "dtype": setup.runtime.dtype,
        "examples": examples.content,
        "dev": dev and dev.content,
    } | ({"losses": part.losses} if part.losses else {})
    step = run.store.step("model", inputs, make, shared=True)
    runs.link_checkpoints(run.store, label, step.folder)
    return TrainedModel(step, start, statistics, examples.folder)


def _scores(system: DirectSystem, datasets: Sequence[Dataset]) -> dict[str, float]:
    """Returns the BLEU and chrF of greedy translations. All processes get the leader's, so they stop together."""
    rows, greedy = [row for x in datasets for row in x.split.pairs()], system.with_search(beam_size=1)
    lines = zip(rows, greedy.translate_rows(rows, warn=False), strict=True)
    scores = measure((row._replace(texts=(line, row.texts[1])) for row, line in lines), system.languages[1])
    return dict(cluster.gather({name: scores[name] for name in ("bleu", "chrf")})[0])


def _describe_end(history: History, most_steps: int) -> str:
    *earlier, last = history.chosen_steps
    kept = f"the mean of {len(earlier) + 1} checkpoints, steps {earlier[0]:,} to" if earlier else "step"
    stopped = "it no longer improves on dev. " if history.step < most_steps else ""
    return f"{stopped}{'Keeping' if stopped else 'keeping'} {kept} {last:,}."


def _describe(history: History) -> str:
    if not history.seconds:
        return "" if history.step else "compiling"
    loss = history.unlogged_loss / history.unlogged_tokens if history.unlogged_tokens else history.train[-1].value
    dev = f", dev {history.dev[-1].value:.2f}" if history.dev else ""
    if scores := [points[-1].value for name in ("bleu", "chrf") if (points := history.dev_scores.get(name))]:
        dev += ", dev BLEU {:.1f}, chrF {:.1f}".format(*scores)
    return f"loss {loss:.2f}{dev}, {history.tokens / history.seconds:,.0f} tokens/s"

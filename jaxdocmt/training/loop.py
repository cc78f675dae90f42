"""Trains a model to its end, from wherever the last run stopped."""

import contextlib
import dataclasses
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from jaxdocmt.data import packing
from jaxdocmt.data.noise import Noise
from jaxdocmt.errors import UserError
from jaxdocmt.extensions import Extension
from jaxdocmt.models.transformer import Params, Transformer
from jaxdocmt.runtime.sharding import make_mesh
from jaxdocmt.training import signals
from jaxdocmt.training.checkpoints import Checkpoints
from jaxdocmt.training.curves import Curves
from jaxdocmt.training.history import History, Point
from jaxdocmt.training.optimizer import make_optimizer
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.training.settings import RunSettings, TrainSettings
from jaxdocmt.training.step import StepSettings, TrainStep, cached_train_step

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job:
    model: Transformer
    initial_params: Callable[[], Params]  # Not called when the run resumes.
    examples: packing.ExampleSource
    dev_examples: packing.ExampleSource | None
    settings: TrainSettings
    run: RunSettings
    checkpoint_folder: Path | str  # Or a URL.
    curve_folder: Path | None  # Only one process draws them.
    noise: Noise | None = None
    reconstruction: Reconstruction | None = None
    losses: Sequence[Extension] = ()


def train(job: Job, on_step: Callable[[History], None] = lambda history: None) -> tuple[Params, History]:
    """Returns the best or the averaged weights. `on_step` is called at the start and after each update."""
    settings, run = job.settings, job.run
    train_step = train_step_for(job.model, settings, run, job.reconstruction, job.losses)
    told_to_stop = threading.Event()
    with (
        signals.on_sigterm(told_to_stop.set),
        contextlib.closing(Checkpoints(job.checkpoint_folder, train_step.layout)) as checkpoints,
        contextlib.closing(Curves(job.curve_folder, settings))
        if job.curve_folder
        else contextlib.nullcontext() as curves,
    ):
        state, history = checkpoints.latest() or (train_step.start(job.initial_params()), History())
        if history.step:
            _log.info(f"Resuming at step {history.step:,}.")

        def report() -> None:
            if curves:
                curves.update(history)
            on_step(history)

        report()
        share = None if job.noise else train_step.own_rows  # Noise draws on the whole batch.
        batches = packing.batches(job.examples, settings.batch_tokens, settings.seed, history.cursor, share)
        batch, cursor = next(batches)
        laps = _laps()
        while not history.finished(settings):
            if job.noise:
                batch = job.noise.add_to(batch, np.random.default_rng([settings.seed, history.step, 1]))
            state, metrics = train_step.update(state, batch, settings, history, told_to_stop.is_set())
            upcoming = next(batches)  # Assembled while the devices work.
            loss, tokens, gradient_norm, stopping = jax.device_get(metrics)
            history.add(float(loss), int(tokens), cursor)
            batch, cursor = upcoming
            _require_finite(float(loss) + float(gradient_norm), history.step)
            validating = history.step % settings.validate_every == 0 or history.step == settings.steps
            if validating and job.dev_examples:
                history.dev.append(Point(history.step, _dev_loss(train_step, state.params, job.dev_examples, settings)))
                _require_finite(history.dev[-1].loss, history.step)
            if history.step % run.log_every == 0 or history.finished(settings):
                history.log()
            history.seconds += next(laps)
            if validating or stopping or history.step % run.checkpoint_every == 0:
                # The loss above was taken before the update, and these weights are about to replace good ones.
                _require_finite(train_step.measure(state.params, batch)[0], history.step)
                checkpoints.save(state, history, keep=[history.best_step, *history.steps_to_average(settings)])
            report()
            if stopping:
                _log.info(f"Saved step {history.step:,}.")
                signals.stop()
        history.chosen_steps, history.chosen_loss = _choose_steps(job, train_step, checkpoints, history)
        params = checkpoints.average(history.chosen_steps)
    if told_to_stop.is_set():
        signals.stop()
    return params, history


def train_step_for(
    model: Transformer,
    settings: TrainSettings,
    run: RunSettings,
    reconstruction: Reconstruction | None,
    losses: Sequence[Extension],
) -> TrainStep:
    """Returns the compiled programs that train this model, which models with the same settings share."""
    optimizer = make_optimizer(settings.optimizer, settings.adam_beta2, settings.adam_epsilon)
    terms = tuple(loss.resolve() for loss in losses)
    step_settings = StepSettings(settings.label_smoothing, optimizer, settings.clip_value, reconstruction, terms)
    return cached_train_step(model, step_settings, make_mesh(run.param_shards, run.tensor_shards), run.device_tokens)


def _choose_steps(
    job: Job, train_step: TrainStep, checkpoints: Checkpoints, history: History
) -> tuple[list[int], float | None]:
    """Returns the steps to average and their dev loss: the last checkpoints, unless the best one beats their mean."""
    last = history.steps_to_average(job.settings)
    if last and job.dev_examples:
        mean_loss = _dev_loss(train_step, train_step.place(checkpoints.average(last)), job.dev_examples, job.settings)
        if mean_loss <= history.best.loss:
            return last, mean_loss
    return ([history.best_step], history.best.loss) if history.dev else (last or [history.step], None)


def _dev_loss(train_step: TrainStep, params: Params, examples: packing.ExampleSource, settings: TrainSettings) -> float:
    batches = packing.one_pass(examples, settings.batch_tokens, train_step.own_rows)
    losses, tokens = zip(*(train_step.measure(params, batch) for batch in batches), strict=True)
    return float(sum(losses) / sum(tokens))


def _require_finite(value: float, step: int) -> None:
    if not math.isfinite(value):
        raise UserError(
            f"The loss is not finite at step {step:,}, so training has stopped. Earlier checkpoints are kept.\n"
            "Lower train.learning_rate, or raise train.warmup_steps."
        )


def _laps() -> Iterator[float]:
    """Yields the seconds since the call, and then the seconds since the last value."""
    last = time.monotonic()

    def lap() -> float:
        nonlocal last
        previous, last = last, time.monotonic()
        return last - previous

    return iter(lap, None)

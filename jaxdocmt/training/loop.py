"""Trains a model to its end, from wherever the last run stopped."""

import contextlib
import dataclasses
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np

from jaxdocmt.data import packing
from jaxdocmt.data.noise import Noise
from jaxdocmt.data.variations import BATCHES_A_GROUP, TOKENS_A_GROUP
from jaxdocmt.errors import UserError
from jaxdocmt.extensions import Extension
from jaxdocmt.models import adapters
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import Transformer
from jaxdocmt.models.weights import Params
from jaxdocmt.runtime.kernels import fastest_dtype
from jaxdocmt.runtime.sharding import make_mesh, on_host
from jaxdocmt.training import signals
from jaxdocmt.training.checkpoints import Checkpoints
from jaxdocmt.training.curves import Curves
from jaxdocmt.training.history import History, cost
from jaxdocmt.training.optimizer import make_optimizer
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.training.settings import RunSettings, TrainSettings
from jaxdocmt.training.step import Metrics, Rows, StepSettings, TrainStep, cached_train_step

UPDATES_AHEAD = 2  # That the host may have started and the devices not finished.
MOST_BATCHES_AHEAD = 256

Item = TypeVar("Item")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job:
    model: Transformer
    initial_params: Callable[[], Params]  # A run that resumes needs only those that are frozen.
    examples: packing.ExampleSource
    dev_examples: packing.ExampleSource | None
    settings: TrainSettings
    run: RunSettings
    checkpoint_folder: Path | str  # Or a URL.
    curve_folder: Path | None  # Only one process draws them.
    noise: Noise | None = None
    reconstruction: Reconstruction | None = None
    losses: Sequence[Extension] = ()
    score_dev: Callable[[Params], dict[str, float]] | None = None  # Returns BLEU and chrF for weights on the host.
    shorter_runs: Sequence[
        tuple[int, Path | str]
    ] = ()  # The steps and checkpoints of runs that differ in nothing else.


def train(job: Job, on_step: Callable[[History], None] = lambda history: None) -> tuple[Params, History]:
    """Returns the best or the averaged weights, without frozen ones. `on_step` is called first and at each update.

    The devices never wait for the host: batches are sent ahead, and losses are read only to log, validate or save.
    """
    settings, run = job.settings, job.run
    train_step = train_step_for(job.model, settings, run, job.reconstruction, job.losses)
    notice = signals.Notice(lead=UPDATES_AHEAD)
    with contextlib.ExitStack() as stack:
        stack.enter_context(signals.on_sigterm(notice.give))
        checkpoints = stack.enter_context(contextlib.closing(Checkpoints(job.checkpoint_folder, train_step.layout)))
        curves = job.curve_folder and stack.enter_context(contextlib.closing(Curves(job.curve_folder, settings)))
        _copy_shorter_run(job, train_step, checkpoints)
        state, history = checkpoints.latest() or (train_step.start(_initial(job)[0]), History())
        frozen = train_step.place_frozen(_initial(job)[1]) if job.model.settings.lora_rank else {}
        if history.step:
            _log.info(f"Resuming at step {history.step:,}.")

        def report() -> None:
            if curves:
                curves.update(history)
            on_step(history)

        report()
        # Enough to last while the next group of examples is sampled.
        count = min(MOST_BATCHES_AHEAD, max(BATCHES_A_GROUP, TOKENS_A_GROUP // settings.batch_tokens) * 2)
        count = min(count, max(1, settings.steps - history.step))
        batches = stack.enter_context(_ahead(_batches(job, train_step, history.step, history.cursor), count))
        laps, unread = _laps(), list[Metrics]()
        while not history.finished(settings):
            if len(unread) >= UPDATES_AHEAD:
                unread[-UPDATES_AHEAD].loss.block_until_ready()
            stopping = notice.is_due(history.step + 1)
            rows, history.cursor = next(batches)
            state, metrics = train_step.update(state, rows, settings, history, frozen)
            unread.append(metrics)
            history.step += 1
            validating = history.step % settings.validate_every == 0 or history.step == settings.steps
            saving = validating or stopping or history.step == settings.steps_before_decay
            saving |= any(every and history.step % every == 0 for every in (run.checkpoint_every, run.keep_every))
            if saving or history.step % run.log_every == 0:
                _read(unread, history)
                checkpoints.check()
                if validating and job.dev_examples:
                    history.validated(*_validate(job, train_step, state.params, frozen, history.step))
                if history.step % run.log_every == 0:
                    history.log()
                history.seconds += next(laps)
            if saving:
                # The last loss was taken before its update, and these weights are about to replace good ones.
                _finite(float(train_step.measure(state.params, rows, frozen)[0]), history.step)
                checkpoints.save(state, history, history.steps_to_keep(settings) | _asked_for(run, checkpoints))
            report()
            if stopping:
                checkpoints.wait()
                _log.info(f"Saved step {history.step:,}.")
                signals.stop()
        if history.unlogged_tokens:  # After the last checkpoint, since a longer run's curve has no such point.
            history.log()
        if curves:
            curves.update(history)
        del state  # The checkpoints that are averaged need its room.
        _choose_steps(job, train_step, checkpoints, history, frozen)
        params = checkpoints.average(history.chosen_steps)
    if notice.given:
        signals.stop()
    return params, history


def model_to_train(settings: ModelSettings, run: RunSettings, most_sentences: int) -> Transformer:
    # cuDNN wants a multiple of 8, and then a sentence model and a document model mostly share their programs.
    return Transformer(settings, run.dtype or fastest_dtype(), run.remat, most_sentences + -most_sentences % 8)


def train_step_for(
    model: Transformer,
    settings: TrainSettings,
    run: RunSettings,
    reconstruction: Reconstruction | None,
    losses: Sequence[Extension],
) -> TrainStep:
    """Returns the compiled programs that train this model, which models with the same settings share."""
    optimizer = make_optimizer(settings.optimizer, settings.adam_beta2, settings.adam_epsilon, model.dtype)
    terms = tuple(loss.resolve() for loss in losses)
    step_settings = StepSettings(settings.label_smoothing, optimizer, settings.clip_value, reconstruction, terms)
    return cached_train_step(model, step_settings, make_mesh(run.param_shards, run.tensor_shards), run.device_tokens)


def _asked_for(run: RunSettings, checkpoints: Checkpoints) -> set[int]:
    checkpoints.wait()
    return {step for step in checkpoints.steps if run.keep_every and step % run.keep_every == 0}


def _copy_shorter_run(job: Job, train_step: TrainStep, checkpoints: Checkpoints) -> None:
    """Gives a run the checkpoints that it shares with the longest stored run that differs only in its steps."""
    for steps, folder in sorted(job.shorter_runs, reverse=True):
        most = dataclasses.replace(job.settings, steps=steps).steps_before_decay
        with contextlib.closing(Checkpoints(folder, train_step.layout, read_only=True)) as shorter:
            shared, own = [step for step in shorter.steps if step <= most], max(checkpoints.steps, default=0)
            if not shared or shared[-1] <= own:
                continue
            last = shorter.restore(shared[-1])[1].of_longer_run(shared[-1], job.settings)
            if not (needed := last.steps_to_keep(job.settings)) <= set(shared):
                _log.info(
                    f"The run of {steps:,} steps lacks some of its checkpoints, so this one cannot go on from it."
                )
                continue
            _log.info(f"Going on from the run of {steps:,} steps{', from before its rate fell' * (most < steps)}.")
            copied = needed | _asked_for(job.run, shorter) & set(shared) | _asked_for(job.run, checkpoints)
            for step in sorted(step for step in copied if step > own):
                state, history = shorter.restore(step)
                checkpoints.save(state, history.of_longer_run(step, job.settings), copied)
            checkpoints.wait()
            return


def _batches(
    job: Job, train_step: TrainStep, step: int, start: packing.Cursor
) -> Iterator[tuple[Rows, packing.Cursor]]:
    """Yields the batches that follow a step, on the devices."""
    settings, share = job.settings, None if job.noise else train_step.own_rows  # Noise draws on the whole batch.
    batches = packing.batches(job.examples, settings.batch_tokens, settings.seed, start, share, _shortest_row(job))
    for done, (batch, cursor) in enumerate(batches, start=step):
        if job.noise:
            batch = job.noise.add_to(batch, np.random.default_rng([settings.seed, done, 1]))
        yield train_step.send(batch, settings.seed, done + 1), cursor


@contextlib.contextmanager
def _ahead(items: Iterator[Item], count: int) -> Iterator[Iterator[Item]]:
    """Takes an endless iterator's items in another thread, so many before they are wanted."""
    thread = ThreadPoolExecutor(1)
    coming = deque(thread.submit(items.__next__) for _ in range(count))

    def take() -> Iterator[Item]:
        while True:
            coming.append(thread.submit(items.__next__))
            yield coming.popleft().result()

    try:
        yield take()
    finally:
        thread.shutdown(cancel_futures=True)


def _read(unread: list[Metrics], history: History) -> None:
    """Moves the metrics of the latest updates from the devices into the history."""
    for step, (loss, tokens, gradient_norm) in enumerate(jax.device_get(unread), history.step - len(unread) + 1):
        _finite(float(loss) + float(gradient_norm), step)
        history.add(float(loss), int(tokens))
    unread.clear()


def _choose_steps(job: Job, train_step: TrainStep, checkpoints: Checkpoints, history: History, frozen: Params) -> None:
    """Chooses the steps to average: the last checkpoints, unless the best one beats their mean on dev."""
    last, best = history.steps_to_average(job.settings), history.best_step(job.settings)
    if not history.dev:
        history.chosen_steps = last or [history.step]
        return
    results: dict[tuple[int, ...], tuple[float, dict[str, float]]] = {(best,): history.at(best)}
    if last:  # It comes first, so it wins a tie.
        mean = train_step.place(checkpoints.average(last))
        results = {tuple(last): _validate(job, train_step, mean, frozen, last[-1])} | results
    steps = min(results, key=lambda steps: cost(job.settings.choose_by, *results[steps]))
    history.chosen_steps, (history.chosen_loss, history.chosen_scores) = [*steps], results[steps]


def _validate(
    job: Job, train_step: TrainStep, params: Params, frozen: Params, step: int
) -> tuple[float, dict[str, float]]:
    assert job.dev_examples
    batches = packing.one_pass(job.dev_examples, job.settings.batch_tokens, train_step.own_rows, _shortest_row(job))
    measured = [train_step.measure(params, train_step.send(batch), frozen) for batch in batches]
    losses, tokens = np.array(jax.device_get(measured)).T
    loss = _finite(float(losses.sum() / tokens.sum()), step)
    return loss, job.score_dev(jax.tree.map(on_host, params)) if job.score_dev else {}


def _initial(job: Job) -> tuple[Params, Params]:
    return adapters.split(job.initial_params(), job.model.settings)


def _shortest_row(job: Job) -> int:
    return packing.shortest_row(job.model.settings.positions == "rotary", job.settings.batch_tokens)


def _finite(value: float, step: int) -> float:
    if not math.isfinite(value):
        raise UserError(
            f"The loss is not finite at step {step:,}, so training has stopped. Earlier checkpoints are kept.\n"
            "Lower train.learning_rate, or raise train.warmup_steps."
        )
    return value


def _laps() -> Iterator[float]:
    """Yields the seconds since the call, and then the seconds since the last value."""
    last = time.monotonic()

    def lap() -> float:
        nonlocal last
        previous, last = last, time.monotonic()
        return last - previous

    return iter(lap, None)

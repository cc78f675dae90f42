"""Times the real training loop, with its input pipeline, on random words."""

import contextlib
import dataclasses
import functools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import jax

from benchmarks.gpu import work
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import Transformer, initial_params
from jaxdocmt.models.weights import Params
from jaxdocmt.training import loop
from jaxdocmt.training.footprint import memory_of
from jaxdocmt.training.history import History, Point
from jaxdocmt.training.settings import RunSettings, TrainSettings

LOG_EVERY = 20


class Timing(NamedTuple):
    tokens_a_second: float  # Target tokens, without padding.
    losses: list[Point]


class _Enough(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Training:
    settings: ModelSettings
    length: int
    tokens: int  # For each device.

    def run(self, logs: int) -> Timing:
        """Trains for so many log lines, and times all but the first."""
        marks, losses = list[tuple[float, int]](), list[Point]()

        def mark(history: History) -> None:
            if len(history.train) > len(marks):
                marks.append((time.perf_counter(), history.tokens))
                losses.append(history.train[-1])
            if len(marks) == logs:
                raise _Enough

        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(_Enough):
            loop.train(self._job(Path(folder)), mark)
        (started, before), (ended, after) = marks[0], marks[-1]
        return Timing((after - before) / (ended - started), losses)

    def memory(self) -> int:
        """Returns the bytes that an update needs on each device, and leaves its program compiled."""
        job = self._job(Path())
        step = loop.train_step_for(job.model, job.settings, job.run, None, ())
        return memory_of(step.program(job.settings.batch_tokens // self.length, self.length))

    def _job(self, folder: Path) -> loop.Job:
        batch_tokens = self.tokens * jax.device_count()
        return loop.Job(
            model=Transformer(self.settings, "bfloat16"),
            initial_params=functools.partial(weights, self.settings),
            examples=work.random_examples(200 * batch_tokens // self.length, self.length),
            dev_examples=None,
            settings=TrainSettings(steps=10**6, batch_tokens=batch_tokens, warmup_steps=200),
            run=RunSettings(log_every=LOG_EVERY, device_tokens=self.tokens),
            checkpoint_folder=folder,
            curve_folder=None,
        )


@functools.cache
def weights(settings: ModelSettings) -> Params:
    return dict(jax.device_get(initial_params(settings, jax.random.key(0))))

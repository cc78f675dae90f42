"""What a config would do: its steps, which of them are stored, and what its models ask of a device."""

import contextlib
import dataclasses
import functools
import json
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from jaxdocmt.data.batches import padded_length
from jaxdocmt.data.examples import Tokeniser
from jaxdocmt.data.packing import SHORTEST_ROW
from jaxdocmt.errors import UserError
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.building import build, trained_model, training_data
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.plan import check_plan, make_plan
from jaxdocmt.experiments.results import Baseline, results_of
from jaxdocmt.experiments.rows import baseline_of, seeded_rows
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import initialisation
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.experiments.steps.preprocessing import learn_vocabularies
from jaxdocmt.experiments.store import RECORD, Step, Store
from jaxdocmt.experiments.sweeps import points_of, suffixes
from jaxdocmt.models.transformer import param_shapes
from jaxdocmt.progress import Progress
from jaxdocmt.runtime.sharding import count_weights, start_devices, use_virtual_devices
from jaxdocmt.training.footprint import Footprint, footprint_of
from jaxdocmt.training.loop import model_to_train, train_step_for
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.training.step import TrainStep
from jaxdocmt.vocabulary.subwords import Vocabulary

_REWRITING = {parts.BackTranslated: "back-translate", parts.RoundTrip: "make round trips", parts.Distilled: "distil"}
_BULKY = ("corpus", "examples")  # Not worth a download: only training opens their files.

_log = logging.getLogger(__name__)


class Planned(NamedTuple):
    """One step of a dry run. Only a step that trains a model has `weights` and a `footprint`."""

    action: str
    stored: bool
    weights: int = 0
    footprint: Footprint | None = None


class _NotStored(Exception):
    pass


class ReadOnlyStore(Store):
    """A store that finds stored steps, and raises `_NotStored` where it would make one."""

    def step(
        self, kind: str, inputs: dict[str, Any], make: Any, folder: Path | None = None, shared: bool = False
    ) -> Step:
        hparams, name, folder = self._locate(kind, inputs, folder)
        if self.bucket and kind in _BULKY:
            record = json.loads(self.bucket.read(folder / RECORD) or "null")
        else:
            record = self._record(folder, hparams)
        if not record:
            raise _NotStored
        return Step(name, folder, record["result"], record["content"])

    def discard(self, folder: Path) -> None:
        pass


def plan_steps(
    named: NamedConfig,
    workdir: str | os.PathLike[str] | None,
    name: str | None,
    devices: int | None,
    progress: Progress,
) -> list[Planned]:
    """Returns the steps that `run_experiment` would take, sized for `devices` virtual CPUs if that is given."""
    if devices is not None:
        use_virtual_devices(devices)
    start_devices()
    steps = []
    with progress("Compiling and looking up steps", None, "step") as advance:
        for step in _steps(named, ReadOnlyStore(named.workdir(workdir)), name, progress):
            steps.append(step)
            advance(len(steps))
    return steps


def _steps(named: NamedConfig, store: Store, name: str | None, progress: Progress) -> Iterator[Planned]:
    """Each point of a sweep and each seed lists all that it needs, though a real run makes what they share once."""
    points, prefix = points_of(named.config), f"{name}-" if name else ""
    for point, suffix in zip(points, suffixes(points), strict=True):
        plan = make_plan(point.configs[0], name or named.name, prefix)
        seeded = {x for x in seeded_rows(named, [*plan], prefix) if any(parts.models_in(plan[x]))}
        for at, config in enumerate(point.configs):
            own = {x + suffix + f"+seed={config.seed}" * bool(at): plan[x] for x in plan if not at or x in seeded}
            yield from _steps_of(Setup.from_config(config), own, store, progress) if own else ()


def _steps_of(setup: Setup, plan: dict[str, parts.System], store: Store, progress: Progress) -> Iterator[Planned]:
    seen = set[Any]()
    stored_run = _open_run(setup, plan, store, progress)

    def stored(make: Callable[[RunContext], Any]) -> bool:
        if stored_run:
            with contextlib.suppress(_NotStored), _quietly():
                make(stored_run)
                return True
        return False

    yield Planned("read and clean the data", bool(stored_run))

    def of_model(model: parts.Model, label: str, members: int) -> Iterator[Planned]:
        vocabulary = setup.vocabulary_of(model)
        if not (setup.pretrained(model) or setup.start_of(model) or vocabulary in seen):
            seen.add(vocabulary)
            action = f"learn a {vocabulary.algorithm} vocabulary of up to {vocabulary.size:,}"
            yield Planned(action, stored(lambda run: learn_vocabularies(run, model)))
        if verb := _REWRITING.get(type(model.corpus)):
            yield Planned(
                f"{verb} for {label}", stored(lambda run: training_data(run, model, setup.hyperparameters(model)[0]))
            )
        runs = len(setup.hyperparameters(model)) + members - 1
        done = stored(lambda run: [trained_model(run, model, label, member) for member in range(members)])
        yield Planned(f"train {label}" + f", {runs} times" * (runs > 1), done, *_size(setup, model))

    labels = {part: label for label, part in plan.items()}
    needed = [each for part in plan.values() for each in setup.models_to_train(part)]
    members = dict(sorted(needed, key=lambda each: each[1]))  # The most that any use of a model has.
    for label, part in plan.items():
        for model, _ in setup.models_to_train(part):
            if model not in seen:
                seen.add(model)
                yield from of_model(model, labels.get(model, str(model)), members[model])

        def test(run: RunContext, label: str = label) -> Any:
            first = baseline_of(plan)
            baseline = None if label == first else Baseline(build(run, plan[first], first), run)
            return results_of(run, plan, build(run, plan[label], label), baseline)

        yield Planned(f"{'train, ' * isinstance(part, parts.PhraseBased)}tune and test {label}", stored(test))


def _open_run(setup: Setup, plan: dict[str, parts.System], store: Store, progress: Progress) -> RunContext | None:
    """Returns the run's context, or `None` if the data is not prepared yet or would stop a real run."""
    try:
        with contextlib.suppress(_NotStored), _quietly():
            uncleaned = dataclasses.replace(setup.data, max_ratio=0.0, drop_duplicates=False, drop_overlap=False)
            check_plan(RunContext(setup, find_datasets(uncleaned, store), store, progress), plan)
            return RunContext(setup, find_datasets(setup.data, store), store, progress)
    except UserError as error:
        _log.warning(f"A real run would stop here: {error}")
    return None


def _size(setup: Setup, part: parts.Model) -> tuple[int, Footprint]:
    """Returns a model's number of weights, and what an update needs with the largest vocabulary, batch and rows."""
    start, hparams = (
        _start(setup, part),
        max(setup.hyperparameters(part), key=lambda hparams: hparams.train.batch_tokens),
    )
    settings = hparams.applied_to(start.settings)
    frames = start.source.frame, start.target.frame
    reconstruction = Reconstruction(setup.reconstruction, *frames) if part.reconstructs else None
    model = model_to_train(settings, setup.runtime, setup.scheme(part).max_sentences)
    length = padded_length(setup.scheme(part).max_tokens * (2 if start.prompting else 1), SHORTEST_ROW)
    train_step = train_step_for(model, hparams.train, setup.runtime, reconstruction, part.losses)
    return count_weights(param_shapes(settings)), _footprint(
        train_step, max(1, hparams.train.batch_tokens // length), length
    )


@functools.cache
def _footprint(train_step: TrainStep, rows: int, length: int) -> Footprint:
    return footprint_of(train_step.trace_update(rows, length).lower().compile())


def _start(setup: Setup, part: parts.Model) -> initialisation.InitialModel:
    if before := setup.start_of(part):
        start = _start(setup, before)
    elif setup.pretrained(part):
        start = initialisation.from_pretrained(setup, part, member=0, seed=0)
    else:
        sized = cast(Vocabulary, range(setup.vocabulary_of(part).size))  # Only its length is asked for.
        start = initialisation.from_scratch(setup, part, [Tokeniser(sized)] * 2, seed=0)
    return initialisation.fit_to(start, part, setup)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)

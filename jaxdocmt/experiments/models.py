"""The step that trains a model, and where its first weights come from."""

import dataclasses
import functools
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxdocmt.data.examples import Examples, Statistics
from jaxdocmt.errors import require
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.preparing import Vocabularies, encode_examples, learn_vocabularies, read_vocabularies
from jaxdocmt.experiments.store import Step, digest
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.models.kernels import fastest_dtype
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.sharding import count_weights
from jaxdocmt.models.transformer import Params, Transformer, initial_params, param_shapes
from jaxdocmt.models.weights import load_weights, save_weights
from jaxdocmt.systems.saving import load_system
from jaxdocmt.text.vocabulary import EOS, SEPARATOR
from jaxdocmt.training.history import History
from jaxdocmt.training.loop import Job, train

WEIGHTS = "weights.safetensors"

_log = logging.getLogger(__name__)


class Start(NamedTuple):
    """What a model is before its first update."""

    vocabularies: Vocabularies
    settings: ModelSettings
    params: Callable[[], Params]
    knows_separator: bool
    content: Any


class Trained(NamedTuple):
    step: Step
    vocabularies: Vocabularies
    settings: ModelSettings
    statistics: Statistics

    def params(self) -> Params:
        return load_weights(self.step.folder / WEIGHTS)


def train_model(shop: Workshop, part: Model, label: str, member: int = 0) -> Trained:
    """`member` is the model's place in an ensemble."""
    setup, scheme = shop.setup, shop.setup.scheme(part)
    settings = dataclasses.replace(setup.train, seed=setup.train.seed + member)
    start = _start(shop, part, label, member)
    examples = encode_examples(shop, f"{label}, train", shop.data.train, start.vocabularies, scheme)
    dev = encode_examples(shop, f"{label}, dev", shop.data.dev, start.vocabularies, scheme) if shop.data.dev else None
    statistics = Statistics(**examples.result)
    require(statistics.examples, f"No training pair fits context.max_tokens ({scheme.max_tokens:,}). Raise it.")
    needs_separator = statistics.most_sentences > 1 and not start.knows_separator

    def first_params() -> Params:
        return _with_separator(start.params()) if needs_separator else start.params()

    def make(folder: Path) -> dict[str, Any]:
        model = Transformer(start.settings, setup.run.dtype or fastest_dtype(), setup.run.remat)
        weights = count_weights(param_shapes(start.settings))
        _log.info(
            f"{label}: {weights:,} weights, {model.dtype}, {jax.device_count()} x {jax.default_backend()}, in {folder}"
        )
        job = Job(
            model=model,
            initial_params=first_params,
            examples=Examples.open(examples.folder),
            dev_examples=Examples.open(dev.folder) if dev else None,
            settings=settings,
            run=setup.run,
            checkpoint_folder=folder / "checkpoints",
            curve_folder=shop.store.workdir / "tensorboard" / folder.name,
        )
        with shop.progress(f"Training {label}", settings.steps, "step") as advance:
            params, history = train(job, lambda history: advance(history.step, _describe(history)))
        _log.info(f"{label}: {_describe_end(history, settings.steps)}")
        save_weights(folder / WEIGHTS, params)
        kept = {name: getattr(history, name) for name in ("chosen_steps", "tokens", "seconds", "train", "dev")}
        return {"steps": history.step, **kept}

    inputs = {
        "model": start.settings,
        "start": [start.content, needs_separator],
        "train": settings,
        "dtype": setup.run.dtype,
        "examples": examples.content,
        "dev": dev and dev.content,
    }
    step = shop.store.step("model", inputs, make)
    shutil.rmtree(step.folder / "checkpoints", ignore_errors=True)
    return Trained(step, start.vocabularies, start.settings, statistics)


def _start(shop: Workshop, part: Model, label: str, member: int) -> Start:
    choices, data = shop.setup.model, shop.setup.data
    if choices.pretrained:
        folder = Path(choices.pretrained).expanduser()
        system = load_system(folder, source_lang=data.source_lang, target_lang=data.target_lang)
        return Start(
            vocabularies=read_vocabularies(folder),
            settings=dataclasses.replace(system.settings.model, dropout=choices.dropout),
            params=lambda: system.members[member % len(system.members)],
            knows_separator=system.settings.context.max_sentences > 1,
            content=[digest(sorted(folder.glob("*.safetensors"))), member % len(system.members)],
        )
    if choices.warm_start and part.warm_start:
        earlier = train_model(shop, part.warm_start, f"the start of {label}", member)
        knows_separator = earlier.statistics.most_sentences > 1
        return Start(earlier.vocabularies, earlier.settings, earlier.params, knows_separator, earlier.step.content)
    vocabularies = learn_vocabularies(shop)
    settings = ModelSettings(
        **SIZES[choices.size],
        source_vocabulary=len(vocabularies.source),
        target_vocabulary=len(vocabularies.target),
        start_id=EOS,
        separator_id=SEPARATOR,
        shared_embeddings=shop.setup.vocabulary.joint,
        pre_norm=choices.pre_norm,
        sentence_aware=choices.sentence_aware,
        dropout=choices.dropout,
    )
    key = jax.random.key(shop.setup.train.seed + member)
    return Start(vocabularies, settings, functools.partial(initial_params, settings, key), True, None)


def _with_separator(params: Params) -> Params:
    """A sentence model has never seen a separator. The end of a sentence is the nearest thing that it knows."""
    tables = {name: np.array(table) for name, table in params.items() if name.endswith("_embedding")}
    for table in tables.values():
        table[SEPARATOR] = table[EOS]
    return params | tables


def _describe_end(history: History, most_steps: int) -> str:
    *earlier, last = history.chosen_steps
    kept = f"the mean of {len(earlier) + 1} checkpoints, steps {earlier[0]:,} to" if earlier else "step"
    stopped = "the dev loss no longer falls. " if history.step < most_steps else ""
    return f"{stopped}{'Keeping' if stopped else 'keeping'} {kept} {last:,}."


def _describe(history: History) -> str:
    if not history.seconds:
        return "compiling"
    loss = history.unlogged_loss / history.unlogged_tokens if history.unlogged_tokens else history.train[-1].loss
    dev = f", dev {history.dev[-1].loss:.2f}" if history.dev else ""
    return f"loss {loss:.2f}{dev}, {history.tokens / history.seconds:,.0f} tokens/s"

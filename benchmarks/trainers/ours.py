"""jaxdocmt's own training loop."""

import functools
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.entrant import Job, enter
from jaxdocmt.runtime.process import prepare_process

prepare_process()  # Before JAX is imported.

import jax

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import Split
from jaxdocmt.data.examples import Examples, Tokeniser, write_examples
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.transformer import Transformer, initial_params
from jaxdocmt.runtime.kernels import contract, fastest_dtype
from jaxdocmt.training import loop
from jaxdocmt.training.settings import RunSettings, TrainSettings
from jaxdocmt.vocabulary.storage import read_vocabulary
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR


def run(job: Job) -> dict[str, Any]:
    corpus, steps = Path(job["corpus"]), job["warm_up_steps"] + job["timed_steps"]
    settings = ModelSettings(
        **SIZES[job["size"]],
        source_vocabulary=job["vocabulary"],
        target_vocabulary=job["vocabulary"],
        start_id=EOS,
        separator_id=SEPARATOR,
        dropout=job["dropout"],
    )
    marks = []
    with tempfile.TemporaryDirectory() as name:
        folder, encoder = Path(name), Tokeniser(read_vocabulary(corpus, "source"))
        split = Split(corpus / "train.en", corpus / "train.de")
        write_examples(folder, [split], [encoder, encoder], ContextScheme(), pseudo_documents=False)
        training = loop.Job(
            model=Transformer(settings, fastest_dtype()),
            initial_params=functools.partial(initial_params, settings, jax.random.key(0)),
            examples=Examples.open(folder),
            dev_examples=None,
            settings=TrainSettings(steps=steps + 1, **job["train"]),  # The step that saves is not timed.
            run=RunSettings(device_tokens=job["train"]["batch_tokens"]),
            checkpoint_folder=folder / "checkpoints",
            curve_folder=folder / "curves",
        )
        loop.train(training, lambda history: marks.append((time.perf_counter(), history.tokens)))
    (started, before), (ended, after) = marks[job["warm_up_steps"]], marks[steps]
    return {"count": after - before, "seconds": ended - started, "peak_flops": _peak_flops()}


def _peak_flops() -> float:
    """The best rate of a large square product, on all devices."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), fastest_dtype())
    multiply = jax.jit(lambda x: contract("ij,jk->ik", x, x, fastest_dtype()))
    seconds = []
    for _ in range(10):
        started = time.perf_counter()
        multiply(matrix).block_until_ready()
        seconds.append(time.perf_counter() - started)
    return jax.device_count() * 2 * size**3 / min(seconds)


if __name__ == "__main__":
    enter(run)

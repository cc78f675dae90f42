"""make gpu-check: checks the kernels, resuming and search on this machine's GPUs, and prints the docs' tables."""

import argparse
import importlib.metadata
import importlib.util
import os
import statistics
import sys
import tempfile
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The main jobs and the peer share the card with this process.

import jax
import numpy as np

from benchmarks.gpu import kernels, main_job, work
from benchmarks.gpu.training import Training, weights
from jaxdocmt.runtime.kernels import fastest_dtype

LENGTHS, TOKENS = (128, 1024, 4096), 8192
SENTENCES, COMPARED, ROUNDS = 2048, 48, 3
MOST_ERROR, MOST_POINTS = 0.02, 3  # Of a kernel, relative to its result; and of accuracy that bfloat16 may lose.


class Check(NamedTuple):
    claim: str
    found: str
    holds: bool


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--size", default="big", help="of the model to train (default: %(default)s)")
    parser.add_argument("--output", type=Path, default=Path("runs/gpu-check.md"), help="default: %(default)s")
    options = parser.parse_args()
    if jax.default_backend() != "gpu" or fastest_dtype() != "bfloat16":
        parser.error("JAX finds no GPU that has bfloat16. Without one, run: python -m benchmarks compile")
    trainings = [Training(work.model_settings(options.size), length, TOKENS) for length in LENGTHS]
    has_peer = all(map(importlib.util.find_spec, ("torch", "transformers")))
    has_peer = has_peer and importlib.import_module("torch").cuda.is_available()

    # All that is not timed runs at once, since it mostly compiles.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as threads:
        compiling = [threads.submit(each.memory) for each in trainings]
        parts = [_check_kernels(), _check_main_job(Path(folder)), *([_check_search()] if has_peer else [])]
        checking = [threads.submit(_finish, part) for part in parts]
        weights(trainings[0].settings)
        memories, checks = [x.result() for x in compiling], [check for x in checking for check in x.result()]
    rows, repeats = zip(*map(_time_training, trainings, memories), strict=True)
    checks.append(Check("the same updates give the same losses", f"{sum(repeats)} of {len(rows)} runs", all(repeats)))

    versions = ", ".join(f"{x} {importlib.metadata.version(x)}" for x in ("jax", *("torch", "transformers") * has_peer))
    sections = [
        f"{jax.device_count()} x {jax.devices()[0].device_kind}; {versions}",
        work.table(["check", "found", "holds"], *([x.claim, x.found, "yes" if x.holds else "NO"] for x in checks)),
        work.table([f"{options.size}: row length", "tokens/s", "share of peak", "GB a card"], *rows),
        _time_search() if has_peer else "Search was not checked: that needs transformers, and torch with CUDA.",
    ]
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print(*sections, f"Saved as {options.output}.", sep="\n\n")
    sys.exit(not all(check.holds for check in checks))


def _finish(part: Iterator[Check]) -> list[Check]:
    """Shows each check as it ends. A part that breaks off is a check that fails, and the others go on."""
    checks = []
    try:
        for check in part:
            print(f"{'yes' if check.holds else 'NO'}: {check.claim} ({check.found})", file=sys.stderr)
            checks.append(check)
    except Exception as error:
        traceback.print_exc()
        checks.append(Check("every check runs to its end", type(error).__name__, False))
    return checks


def _check_kernels() -> Iterator[Check]:
    errors = [x for case in kernels.CASES for x in kernels.errors(case, 2 * jax.device_count(), 512, 4, 64)]
    found = f"{len(kernels.CASES)} kinds of mask, off by {np.max(errors):.1%} at most"
    yield Check("fused attention and its gradients equal the formula", found, all(x < MOST_ERROR for x in errors))


def _check_main_job(folder: Path) -> Iterator[Check]:
    runs = [(folder / "a", "float32"), (folder / "b", "bfloat16"), (folder / "c", "bfloat16", True)]
    with ThreadPoolExecutor() as threads:
        exact, fast, resumed = threads.map(lambda arguments: main_job.run(*arguments), runs)
    pairs = {name: (fast.accuracies[name], accuracy) for name, accuracy in exact.accuracies.items()}
    found = ", ".join(f"{name} {ours:.0f} against {theirs:.0f}" for name, (ours, theirs) in pairs.items())
    reached = all(ours >= theirs - MOST_POINTS for ours, theirs in pairs.values())
    yield Check("bfloat16 reaches float32's accuracies on the built-in corpus", found, reached)
    same = resumed.weights == fast.weights
    yield Check("a stopped run resumes to an unbroken one's weights", "the same bytes" if same else "others", same)


def _check_search() -> Iterator[Check]:
    from benchmarks.gpu import search

    # Of one length, since the peer has one limit for a batch. We end with a further token, which may reorder a beam.
    sources = [source[:8] for source in search.sentences(COMPARED)]
    ours, theirs = search.ours("float32")(sources), search.peer("float32", COMPARED)(sources)
    same = sum(x == y for x, y in zip(ours, theirs, strict=True))
    yield Check("beam search in float32 equals transformers'", f"{same} of {COMPARED}", same >= 0.9 * COMPARED)


def _time_training(training: Training, memory: int) -> tuple[list[str], bool]:
    """Returns a row of the table, and whether a second run had the same losses."""
    first, second = training.run(logs=2), training.run(logs=6)
    peak = next((flops for name, flops in work.PEAK_FLOPS.items() if name in jax.devices()[0].device_kind), None)
    flops = second.tokens_a_second * work.operations_a_token(training.settings, training.length) / jax.device_count()
    row = [f"{training.length:,}", f"{second.tokens_a_second:,.0f}", f"{flops / peak:.0%}" if peak else ""]
    print(f"Rows of {row[0]}: {row[1]} tokens/s", file=sys.stderr)
    return [*row, f"{memory / 1e9:.1f}"], first.losses == second.losses[:2]


def _time_search() -> str:
    from benchmarks.gpu import search

    engines = {"jaxdocmt": search.ours("bfloat16")}
    engines |= {f"transformers, batches of {x}": search.peer("bfloat16", x) for x in search.PEER_BATCHES}
    sources = search.sentences(SENTENCES)
    engines["jaxdocmt"](sources)  # It compiles.
    rounds = [[search.rate(translate, sources) for translate in engines.values()] for _ in range(ROUNDS)]
    rows = ([name, f"{statistics.median(own):,.0f}"] for name, *own in zip(engines, *rounds, strict=True))
    return work.table(["beam search in bfloat16", "sentences/s"], *rows)


if __name__ == "__main__":
    main()

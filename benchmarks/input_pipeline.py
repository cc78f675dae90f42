"""The speed of the input pipeline on sentences and on documents: plain, with input noise and with subword sampling.

python -m benchmarks.input_pipeline PREFIX [PREFIX ...] [--batch_tokens=N] [--tokens=N]

Each corpus is PREFIX.en and PREFIX.de. One vocabulary of 32,000 pieces is learnt from them all. Batches are made in a
background thread, as in training, and the main thread measures how long it has to wait for the interpreter meanwhile.
"""

import argparse
import dataclasses
import itertools
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import report
from jaxdocmt.data import packing
from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.examples import Examples, Tokeniser, write_examples
from jaxdocmt.data.noise import Noise
from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.data.variations import Regularization, VariedExamples
from jaxdocmt.vocabulary.subwords import UNKNOWN, VocabularySettings, train_vocabulary

SCHEMES = {"sentences": ContextScheme(), "documents": ContextScheme(max_sentences=1000, max_tokens=1000)}
NOISE = Noise(frame=OWN_TEMPLATE, mask=UNKNOWN, random_words=0.1, coword=0.1, respelling=0.1)
NAP_SECONDS = 0.001


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", type=Path, nargs="+")
    parser.add_argument("--batch_tokens", type=int, default=32_768)
    parser.add_argument(
        "--tokens", type=int, default=1_000_000, help="with sampling; the others take ten times as many"
    )
    options = parser.parse_args()
    splits = [find_split(x, "en", "de") or parser.error(f"There is no {x}.en") for x in options.prefixes]
    texts = (text for split in splits for row in split.pairs() for text in row.texts)
    vocabularies: list = [train_vocabulary(texts, VocabularySettings(size=32_000), sides=2)] * 2
    print(report.machine(), end="\n\n")
    print("| examples | batches | target tokens/s | per CPU second | first batch | mean and longest wait |")
    print("|---|---|---|---|---|---|")
    for (prefix, split), (unit, scheme) in itertools.product(
        zip(options.prefixes, splits, strict=True), SCHEMES.items()
    ):
        with tempfile.TemporaryDirectory() as folder:
            counts = write_examples(Path(folder), [split], [*map(Tokeniser, vocabularies)], scheme, True)
            stored = Examples.open(Path(folder))
            # A whole slice, as a large corpus has. Not with sampling, which repeated words would make faster.
            large = dataclasses.replace(stored, ranges_N2=np.resize(stored.ranges_N2, (packing.EXAMPLES_A_SLICE, 2)))
            sampled = VariedExamples(stored, Regularization(), vocabularies)
            name = f"{prefix.parent.name}, {unit} of {counts.target_tokens / counts.examples:.0f} tokens"
            for kind, corpus, noise, tokens in (
                ("plain", large, None, 10 * options.tokens),
                ("noise", large, NOISE, 10 * options.tokens),
                ("sampling and noise", sampled, NOISE, options.tokens),
            ):
                print(f"| {name} | {kind} | {_measure(corpus, noise, options.batch_tokens, tokens)} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB")


def _measure(corpus: packing.ExampleSource, noise: Noise | None, batch_tokens: int, tokens: int) -> str:
    def consume() -> str:
        count, first, rng, start = 0, 0.0, np.random.default_rng(0), time.perf_counter()
        for batch, _ in packing.batches(corpus, batch_tokens, 0, packing.Cursor()):
            count += int(np.count_nonzero((noise.add_to(batch, rng) if noise else batch).target_examples_BT))
            first = first or time.perf_counter() - start
            if count >= tokens:
                break
        return f"{count / (time.perf_counter() - start):,.0f} | {count / time.thread_time():,.0f} | {first:.2f} s"

    with ThreadPoolExecutor(1) as background:
        clock, result = [time.perf_counter()], background.submit(consume)
        while len(clock) < 2 or not result.done():
            time.sleep(NAP_SECONDS)
            clock.append(time.perf_counter())
    waits = (np.diff(clock) - NAP_SECONDS) * 1000
    return f"{result.result()} | {waits.mean():.1f} ms, {waits.max():.0f} ms"


if __name__ == "__main__":
    main()

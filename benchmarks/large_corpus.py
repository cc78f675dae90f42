"""Time and peak memory of preparing a large corpus.

python -m benchmarks.large_corpus PREFIX PAIRS [--workdir=DIR]

The corpus is the pairs of PREFIX.en and PREFIX.de over and over, each with its number so that none is a duplicate.
"""

import argparse
import itertools
import resource
import tempfile
import time
from pathlib import Path

from jaxdocmt.runtime.process import prepare_process

prepare_process()  # Before JAX is imported.

from benchmarks import report
from jaxdocmt.data.corpus import find_split
from jaxdocmt.experiments import setups
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.experiments.steps.preprocessing import encode_examples, learn_vocabularies
from jaxdocmt.experiments.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("pairs", type=int)
    parser.add_argument("--workdir", type=Path, help="where its temporary files go")
    options = parser.parse_args()
    print(report.machine())
    with tempfile.TemporaryDirectory(dir=options.workdir) as folder:
        _write_corpus(options.prefix, options.pairs, Path(folder))
        _measure(Path(folder))


def _write_corpus(prefix: Path, count: int, folder: Path) -> None:
    split = find_split(prefix, "en", "de")
    if not split:
        raise SystemExit(f"There is no {prefix}.en")
    pairs = itertools.islice(itertools.cycle([row.texts for row in split.pairs()]), count)
    with open(folder / "train.en", "w", encoding="utf-8") as en, open(folder / "train.de", "w", encoding="utf-8") as de:
        for number, (english, german) in enumerate(pairs):
            en.write(f"{english} {number}\n")
            de.write(f"{german} {number}\n")


def _measure(folder: Path) -> None:
    setup = Setup.from_config(load_config("configs/sent.py:base", {"data.path": str(folder)}).config)
    sent, store, clock = setups.system("sent"), Store(folder / "run"), [time.perf_counter()]

    def lap(name: str) -> None:
        clock.append(time.perf_counter())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{name}: {clock[-1] - clock[-2]:.1f} s, peak so far {peak:,.0f} MB", flush=True)

    run = RunContext(setup, find_datasets(setup.data, store), store)
    lap("cleaning")
    tokenisers = learn_vocabularies(run, sent)
    lap("vocabulary")
    encode_examples(run, "train", run.data.train, tokenisers, setup.scheme(sent))
    lap("encoding")
    print(f"in all: {clock[-1] - clock[0]:.1f} s")


if __name__ == "__main__":
    main()

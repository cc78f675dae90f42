"""Times a saved sentence reranker: making 50-best lists, and then all that reranking and its grid search add.

python -m benchmarks.list_costs SYSTEM SOURCE REFERENCE
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from jaxdocmt.runtime.process import prepare_process

prepare_process()  # Before JAX is imported.

import numpy as np

import jaxdocmt
from benchmarks import report
from jaxdocmt.data.corpus import Split
from jaxdocmt.engine.coroutines import gather, run
from jaxdocmt.experiments.steps.tuning import search_weights
from jaxdocmt.metrics.corpus import new_metrics
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.window_model import Prompt

SIZE = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("system", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--lines", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    system = cast(NoisyChannel, jaxdocmt.load(options.system))
    pairs = [row.texts for row in itertools.islice(Split(options.source, options.reference).pairs(), options.lines)]
    _, *rounds = (dict(_seconds(system, pairs)) for _ in range(1 + options.rounds))  # The first one compiles.
    print(report.machine())
    for name in rounds[0]:
        print(f"{name}: {statistics.median(each[name] for each in rounds):.2f} s")


def _seconds(system: NoisyChannel, pairs: list[tuple[str, ...]]) -> Iterator[tuple[str, float]]:
    direct, sources, clock = system.direct, [source for source, _ in pairs], [time.perf_counter()]

    def lap() -> float:
        clock.append(time.perf_counter())
        return clock[-1] - clock[-2]

    found = run(gather(direct.model.search(Prompt([direct.source_vocabulary.encode(x)]), SIZE) for x in sources))
    lists = [[*dict.fromkeys(direct.target_vocabulary.decode(ids) for (ids,) in own)] for own in found]
    yield "generating", lap()
    entries = [([source], [text]) for source, texts in zip(sources, lists, strict=True) for text in texts]
    scores = iter(direct.score_last([source for source, _ in entries], [text for _, text in entries]))
    yield "  direct scores", lap()
    scored = [[Translation(text, score=next(scores)) for text in texts] for texts in lists]
    candidates = run(system.terms([*zip(sources, scored, strict=True)]))
    yield "  channel scores", lap()
    bleu = new_metrics(system.languages[1])["bleu"]
    counts = [[np.array([bleu.add(text, y) for text in texts])] for (_, y), texts in zip(pairs, lists, strict=True)]
    yield "  BLEU counts", lap()
    search_weights(system, [[each] for each in candidates], counts, bleu)
    yield "  language model and grid", lap()
    yield "reranking", clock[-1] - clock[1]


if __name__ == "__main__":
    main()

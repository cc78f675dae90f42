"""Times one document by default, against its sentences translated alone, with the model loaded and compiled.

python -m benchmarks.consistency.timing DATA_FOLDER [--lines=200] [--rounds=3]
"""

import itertools
import statistics
import time

from benchmarks.consistency.revised import load, parser
from jaxdocmt.files.lines import read_lines


def main() -> None:
    arguments = parser(__doc__, 200)
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    systems = load(context_sentences=0), load()
    for name in ("ted-en-de/test", "wmt-news-en-de/newstest2018"):
        document = [*itertools.islice(read_lines(options.data / f"{name}.en.gz"), options.lines)]
        seconds = list[list[float]]([[], []])
        for _, (own, system) in itertools.product(range(1 + options.rounds), zip(seconds, systems, strict=True)):
            start = time.perf_counter()
            system.translate([document])
            own.append(time.perf_counter() - start)
        alone, revised = (statistics.median(own[1:]) for own in seconds)  # The first round compiles.
        print(f"| {name} | alone {alone:.1f} s | by default {revised:.1f} s | {revised / alone:.2f}x |", flush=True)


if __name__ == "__main__":
    main()

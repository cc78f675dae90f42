"""Profiles t5-small's steps of search on a CPU, and holds their products against the kernel's best rate.

python -m benchmarks.search_step DATA_FOLDER [--lines=300] [--dtype=int8]
"""

import itertools
import re
import tempfile
import timeit
from collections import defaultdict
from pathlib import Path

import jax
import numpy as np

import jaxdocmt
from benchmarks.consistency.revised import MODEL, parser
from jaxdocmt.decoding import programs
from jaxdocmt.files.lines import read_lines
from jaxdocmt.runtime import int8, packed

WEIGHTS = 6 * (6 * 512 * 512 + 2 * 512 * 2048) + 512 * 32_128  # That a step multiplies a hypothesis by.
BEAM = 4


def main() -> None:
    arguments = parser(__doc__, 300)
    arguments.add_argument("--dtype", choices=["int8", "float32"], default="int8")
    options = arguments.parse_args()
    lines = [*itertools.islice(read_lines(options.data / "wmt-news-en-de/newstest2018.en.gz"), options.lines)]
    system = jaxdocmt.load(
        MODEL, source_lang="en", target_lang="de", dtype=options.dtype, context_sentences=0, guard=False
    )
    system.translate([lines])
    texts = (x.as_text() for x in programs.advance._found.values())
    kernels = dict(re.findall(r'%(ffi_call[.\d]*) = .*custom_call_target="jaxdocmt_[^_]+_(\w+)"', "".join(texts)))

    settings, seconds = jax.profiler.ProfileOptions(), defaultdict[str, float](float)
    settings.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=settings):
            (outputs,) = system.translate([lines])
        planes = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb")))).planes
        for event in (event for plane in planes for line in plane.lines for event in line.events):
            program = dict(event.stats).get("hlo_module", "")
            if program and not event.name.startswith("while"):
                part = kernels.get(event.name, "XLA") if program.endswith("advance") else "outside the steps"
                seconds[part] += event.duration_ns / 1e9
    for part, own in sorted(seconds.items(), key=lambda x: -x[1]):
        print(f"| {part} | {own / sum(seconds.values()):.0%} |")
    # A beam goes on for a few steps after its best hypothesis has ended, so this is too low.
    steps = sum(system.length(text) for text in outputs)  # type: ignore[attr-defined]
    rate = 2 * WEIGHTS * BEAM * steps / sum(own for part, own in seconds.items() if part.startswith("multiply"))
    print(f"Products: at least {rate / 1e9:.0f} G operations/s a core, of {best_rate(options.dtype) / 1e9:.0f}")


def best_rate(dtype: str) -> float:
    """Returns the kernel's operations a second on a matrix that stays in the processor's cache."""
    rows, right = 240, np.ones((512, 2048), np.float32)
    matrix = (int8.quantise if dtype == "int8" else packed.pack)(right)
    arguments = jax.device_put((matrix, np.ones((rows, len(right)), np.float32), np.ones(rows, bool)))
    multiply = jax.jit(lambda own, *left: own.product(*left))
    seconds = min(timeit.repeat(lambda: multiply(*arguments).block_until_ready(), number=1, repeat=200))
    return 2 * rows * right.size / seconds


if __name__ == "__main__":
    main()

"""Compares t5-small's translations by default with those in float32, with context and the guard off.

python -m benchmarks.precision DATA_FOLDER [--lines=2000]
"""

import itertools

import sacrebleu

import jaxdocmt
from benchmarks.consistency.revised import MODEL, parser
from jaxdocmt.files.lines import read_lines


def main() -> None:
    options = parser(__doc__, 2000).parse_args()
    for name in ("wmt-news-en-de/newstest2018", "ted-en-de/test"):
        sources, references = (
            [*itertools.islice(read_lines(options.data / f"{name}.{x}.gz"), options.lines)] for x in ("en", "de")
        )
        outputs = [translate(sources, dtype) for dtype in ("float32", None)]
        metrics = sacrebleu.corpus_bleu, sacrebleu.corpus_chrf
        scores = " | ".join(f"{metric(own, [references]).score:.2f}" for metric in metrics for own in outputs)
        print(f"| {name} | {scores} | {sum(map(str.__eq__, *outputs)) / len(sources):.0%} the same |", flush=True)


def translate(lines: list[str], dtype: str | None) -> list[str]:
    system = jaxdocmt.load(MODEL, source_lang="en", target_lang="de", dtype=dtype, context_sentences=0, guard=False)
    return system.translate([lines])[0]


if __name__ == "__main__":
    main()

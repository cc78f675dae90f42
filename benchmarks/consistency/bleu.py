"""BLEU by default, against sentences translated alone, on whole documents.

python -m benchmarks.consistency.bleu DATA_FOLDER [--lines=N] [--sets=ted-en-de/test,...] [--known]

--lines takes a seeded sample of each set's documents. With --known, every other line comes with its reference, as in a
half-translated file, and a window of one sentence is measured too.
"""

import itertools
import random

import sacrebleu

from benchmarks.consistency.revised import drafts_and_translations, load, parser
from jaxdocmt.text.documents import group, read_rows


def main() -> None:
    arguments = parser(__doc__, None)
    arguments.add_argument("--sets", default="ted-en-de/test,wmt-news-en-de/newstest2018")
    arguments.add_argument("--known", action="store_true")
    options = arguments.parse_args()
    systems = {"by default": load()} | ({"in a window": load(context_sentences=1)} if options.known else {})
    for name in options.sets.split(","):
        *sides, ids = (options.data / f"{name}.{suffix}.gz" for suffix in ("en", "de", "docids"))
        documents = [[row.texts for row in own] for own in group(read_rows(sides, ids))]
        random.Random(0).shuffle(documents)
        starts = itertools.accumulate(map(len, documents), initial=0)
        documents = [
            x for x, start in zip(documents, starts, strict=False) if not options.lines or start < options.lines
        ]
        given = [
            [(x, y if options.known and at % 2 == 0 else None) for at, (x, y) in enumerate(own)] for own in documents
        ]
        for way, system in systems.items():
            columns = (itertools.chain(*x) for x in (given, documents, drafts_and_translations(system, given)))
            rows = [(pair[1], *found) for (_, known), pair, found in zip(*columns, strict=True) if not known]
            references, *outputs = zip(*rows, strict=True)
            alone, revised = (sacrebleu.corpus_bleu(own, [references]).score for own in outputs)
            changed = sum(draft != text for _, draft, text in rows)
            print(
                f"| {name} | {len(rows):,} lines | alone {alone:.2f} | {way} {revised:.2f} | {changed} changed |",
                flush=True,
            )


if __name__ == "__main__":
    main()

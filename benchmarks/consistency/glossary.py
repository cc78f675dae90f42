"""Measures how many terms a glossary gets into translations, and chrF with it and without. Each line has its own.

python -m benchmarks.consistency.glossary DATA_FOLDER [--lines=N] [--sets=dinu-en-de/dev,...] [--timing]

A term counts as written if the translation has it as a substring, in any case. It counts as present if each of its
words is there with any Snowball ending. With --timing, it times what 50,000 further entries cost instead.
"""

import itertools
import json
import random
import re
import statistics
import string
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import sacrebleu
import Stemmer

from benchmarks.consistency.revised import load, parser
from jaxdocmt.files.lines import read_lines
from jaxdocmt.text.documents import Row, in_blocks
from jaxdocmt.text.glossary import Glossary
from jaxdocmt.text.guidance import Guidance

SETS = "dinu-en-de/test-iate,dinu-en-de/test-wiktionary,wmt25-en-de/dev"
ENTRIES, TIMED_LINES, ROUNDS = 50_000, 200, 3
GERMAN = Stemmer.Stemmer("german")


class Example(NamedTuple):
    source: str
    reference: str
    terms: list[tuple[str, str]]


def main() -> None:
    arguments = parser(__doc__, None)
    arguments.add_argument("--sets", default=SETS)
    arguments.add_argument("--timing", action="store_true")
    options = arguments.parse_args()
    for name in options.sets.split(",")[: 1 if options.timing else None]:
        *sides, terms = (read_lines(options.data / "terminology" / f"{name}.{x}.gz") for x in ("en", "de", "terms"))
        examples = [*map(Example, *sides, map(json.loads, terms))]
        count = options.lines or (TIMED_LINES if options.timing else len(examples))
        (time_entries if options.timing else measure)(
            name, random.Random(0).sample(examples, min(count, len(examples)))
        )


def measure(name: str, examples: Sequence[Example]) -> None:
    system = load()
    for way in ("without", "with"):
        glossaries = (Glossary.of(x.terms, system.languages) if way == "with" else None for x in examples)
        rows = (
            Row((x.source,), True, guidance=Guidance(glossary=y)) for x, y in zip(examples, glossaries, strict=True)
        )
        outputs = [x.text for x in system.translate_lines(in_blocks(rows))]
        pairs = [(term.lower(), y.lower()) for x, y in zip(examples, outputs, strict=True) for _, term in x.terms]
        written = statistics.mean(term in output for term, output in pairs)
        present = statistics.mean(term in output or stems(term) in stems(output) for term, output in pairs)
        chrf = sacrebleu.corpus_chrf(outputs, [[x.reference for x in examples]]).score
        print(
            f"| {name} | {len(examples)} lines, {len(pairs)} terms | {way} a glossary "
            f"| written {100 * written:.1f} | present {100 * present:.1f} | chrF {chrf:.1f} |",
            flush=True,
        )


def stems(text: str) -> str:
    return " ".join(["", *GERMAN.stemWords(re.findall(r"\w+", text)), ""])


def time_entries(name: str, examples: Sequence[Example]) -> None:
    """The further entries are made up. Half begin with a word of the text, which makes the look-up go on."""
    system, draw, document = load(), random.Random(0), [x.source for x in examples]
    words, own = re.findall(r"[a-z]+", " ".join(document)), [term for x in examples for term in x.terms]
    made_up = ("".join(draw.choices(string.ascii_lowercase, k=9)) for _ in range(ENTRIES))
    further = [(f"{draw.choice(words)} {x}" if at % 2 else x, x.title()) for at, x in enumerate(made_up)]
    glossaries = {"none": [], "the further entries": further, "the set's terms": own, "both": own + further}
    seconds = {way: list[float]() for way in glossaries}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "terms.tsv"
        for _, (way, entries) in itertools.product(range(1 + ROUNDS), glossaries.items()):
            path.write_text("".join(f"{source}\t{target}\n" for source, target in entries), encoding="utf-8")
            start = time.perf_counter()
            system.translate([document], glossary=path if entries else None)
            seconds[way].append(time.perf_counter() - start)
    for way, times in seconds.items():  # The first round compiles.
        print(f"| {name} | {len(examples)} lines | {way} | {statistics.median(times[1:]):.1f} s |")


if __name__ == "__main__":
    main()

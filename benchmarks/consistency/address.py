"""How often a translation has the form of address that was asked for, in CoCoA-MT, English to German.

python -m benchmarks.consistency.address DATA_FOLDER [--lines=N] [--dev]

A line matches a register if it has the words of a phrase that is marked in that reference, and of none in the other.
"""

import random
import re
from collections import Counter

import sacrebleu

from benchmarks.consistency.revised import load, parser
from jaxdocmt.files.lines import read_lines
from jaxdocmt.text.guidance import Formality

FORMS: tuple[Formality, ...] = ("formal", "informal")


def main() -> None:
    arguments = parser(__doc__, None)
    arguments.add_argument("--dev", action="store_true")
    options = arguments.parse_args()
    stem = "formality-cocoa-dev/dev" if options.dev else "contrastive/formality-cocoa/formality-control.test.en-de"
    names = ("en", *(f"{form}.annotated.de" for form in FORMS))
    rows = [*zip(*(read_lines(options.data / f"{stem}.{name}.gz") for name in names), strict=True)]
    rows = random.Random(0).sample(rows, options.lines or len(rows))
    system = load()
    for asked in (None, *FORMS):
        found = [text for (text,) in system.translate([[row[0]] for row in rows], formality=asked)]
        counts = Counter(tuple(_has_mark(text, x) for x in row[1:]) for text, row in zip(found, rows, strict=True))
        formal, informal = counts[True, False], counts[False, True]
        references = ([re.sub(r"\[/?F\]", "", row[side]) for row in rows] for side in (1, 2))
        chrf = " and ".join(f"{sacrebleu.corpus_chrf(found, [own]).score:.1f}" for own in references)
        matching = f"{(formal + informal) / len(rows):.1%} of {len(rows)} lines match"
        print(f"| formality={asked} | {matching} | {formal} formal, {informal} informal | chrF {chrf} |", flush=True)


def _has_mark(text: str, reference: str) -> bool:
    """Words end only at spaces, which is strict: "Ihnen." is not "Ihnen"."""
    return any(set(phrase.split()) <= set(text.split()) for phrase in re.findall(r"\[F\](.*?)\[/F\]", reference))


if __name__ == "__main__":
    main()

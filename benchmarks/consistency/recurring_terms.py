"""Counts the mentions of a term that are not translated as most others on their page are.

The count uses nothing of the toolkit: no alignment, no table of endings, and not its idea of a term. A term is an
English word that a page has in several lines, and for which the reference has the same noun in each. The training
set tells which nouns go with which words. In a translation, the noun that the most of those lines have is the term's.

python -m benchmarks.consistency.recurring_terms DATA_FOLDER [--lines=N] [--split=dev]
"""

import itertools
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import sacrebleu
import Stemmer

from benchmarks.consistency.revised import load, parser
from jaxdocmt.files.lines import read_lines

LEAST_DICE = 0.2  # Of a word and a noun that translates it, in the training set.
LEAST_PRECISION = 0.6  # The share of a noun's lines on the page that have the term. Below it, it is another word's.
GERMAN = Stemmer.Stemmer("german")

Page = Sequence[tuple[str, str]]  # Sources and references.
Lexicon = dict[str, set[str]]


def main() -> None:
    arguments = parser(__doc__, None)
    arguments.add_argument("--split", default="test")
    options = arguments.parse_args()
    folder = options.data / "software-manuals-en-de"
    pages, lexicon = sample(pages_of(folder, options.split), options.lines), lexicon_of(pages_of(folder, "train"))
    references = [[reference for page in pages for _, reference in page]]
    print(f"{folder.name}/{options.split}: {len(pages)} pages, {len(references[0]):,} lines")
    for name, system in {"--context_sentences=0": load(context_sentences=0), "default": load()}.items():
        outputs = system.translate([[source for source, _ in page] for page in pages])
        counts = [x for page, own in zip(pages, outputs, strict=True) for _, x in inconsistencies(page, own, lexicon)]
        bleu = sacrebleu.corpus_bleu([*itertools.chain(*outputs)], references).score
        print(
            f"| {name} | {sum(counts)} inconsistent mentions | {sum(counts) / len(pages):.2f} a page "
            f"| {counts.count(0)} of {len(counts)} terms with one translation | BLEU {bleu:.2f} |",
            flush=True,
        )


def pages_of(folder: Path, split: str) -> list[Page]:
    rows = zip(*(read_lines(folder / f"{split}.{suffix}.gz") for suffix in ("docids", "en", "de")), strict=True)
    return [[row[1:] for row in own] for _, own in itertools.groupby(rows, lambda row: row[0])]


def sample(pages: list[Page], lines: int | None) -> list[Page]:
    pages = random.Random(0).sample(pages, len(pages))
    before = itertools.accumulate(map(len, pages), initial=0)
    return [page for page, count in zip(pages, before, strict=False) if not lines or count < lines]


def words(source: str) -> set[str]:
    """Only a plural is taken off, since "filtered" is no mention of a filter."""
    return {re.sub(r"(?<![su])s$", "", word) for word in re.findall(r"[a-z]{4,}", source.lower())}


def nouns(target: str) -> set[str]:
    return set(GERMAN.stemWords([word.lower() for word in re.findall(r"\b[A-ZÄÖÜ]\w{3,}", target)]))


def stemmed(target: str) -> str:
    """A noun is looked for in this as a substring, so that it counts in a compound too."""
    return " ".join(GERMAN.stemWords(re.findall(r"\w+", target.lower()))) + f" {target.lower()}"


def lexicon_of(pages: Sequence[Page]) -> Lexicon:
    english, german, both = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for source, reference in itertools.chain(*pages):
        own = words(source), nouns(reference)
        english.update(own[0])
        german.update(own[1])
        both.update(itertools.product(*own))
    lexicon = defaultdict(set)
    for (word, noun), count in both.items():
        if count > 1 and 2 * count >= LEAST_DICE * (english[word] + german[noun]):
            lexicon[word].add(noun)
    return dict(lexicon)


def inconsistencies(page: Page, outputs: Sequence[str], lexicon: Lexicon) -> Iterator[tuple[str, int]]:
    """Yields each term of a page, with how many of its lines lack its commonest translation."""
    places = defaultdict(list)
    for at, (source, _) in enumerate(page):
        for word in sorted(words(source)):
            places[word].append(at)
    references, texts = [stemmed(reference) for _, reference in page], [*map(stemmed, outputs)]
    for word, lines in places.items():
        known = lexicon.get(word, set()) | {GERMAN.stemWord(word)}  # A name translates itself.
        known = {noun for noun in known if any(noun in nouns(page[at][1]) for at in lines)}
        if len(lines) > 1 and (wanted := {x for x in known if all(x in references[at] for at in lines)}):
            counts = {
                x: sum(x in texts[at] for at in lines) for x in wanted.union(*(nouns(outputs[at]) for at in lines))
            }
            own = (n for x, n in counts.items() if x in wanted or n >= LEAST_PRECISION * sum(x in y for y in texts))
            yield word, len(lines) - max(1, *own)


if __name__ == "__main__":
    main()

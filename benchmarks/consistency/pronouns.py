"""How often a generated sentence has the right pronoun, in ContraPro (German) and Bawden's anaphora set (French).

python -m benchmarks.consistency.pronouns DATA_FOLDER [--lines=1000]

The settings were chosen on the last 600 examples of the shuffled ContraPro, which are never measured.
"""

import itertools
import random
import re
from collections.abc import Sequence

from benchmarks.consistency.revised import drafts_and_translations, load, parser
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.text_suites import read_text_suite
from jaxdocmt.files.lines import read_lines

DEV_EXAMPLES = 600
FRENCH = {"il", "elle", "ils", "elles", "le", "la", "eux"}


def main() -> None:
    options = parser(__doc__, 1000).parse_args()
    folder = options.data / "contrastive"
    examples = read_text_suite(folder / "contrapro-en-de/sentence_groups.txt", lambda path: [*read_lines(path)])
    random.Random(0).shuffle(examples)
    german([x for x in examples if len(x.source) == 2 and "pronoun" in x.groups][:-DEV_EXAMPLES][: options.lines])
    names = ("prev.en", "prev.fr", "current.en", "current.fr")
    french([*zip(*(read_lines(folder / f"bawden-en-fr/anaphora.{name}") for name in names), strict=True)])


def german(examples: Sequence[Example]) -> None:
    """The system translates both sentences. The second must have the pronoun, and no other that the reference lacks."""
    documents = [[(re.sub(r"\w", lambda x: x[0].upper(), line, count=1), None) for line in x.source] for x in examples]
    marks = {pronoun: list[list[bool]]() for pronoun in ("es", "er", "sie")}
    for example, (_, last) in zip(examples, drafts_and_translations(load(), documents), strict=True):
        wanted = example.groups["pronoun"]
        allowed = {wanted, *_german_pronouns(example.right[-1])}
        marks[wanted].append([{wanted} <= _german_pronouns(text) <= allowed for text in last])
    for name, own in {"all": [*itertools.chain(*marks.values())], **marks}.items():
        _print_row(f"ContraPro, {name}", own)


def french(rows: Sequence[tuple[str, ...]]) -> None:
    """The first sentence's translation is given, since it decides the answer. Each right row has a wrong one next."""
    tests = []
    for (before, known, source, right), (*_, wrong) in zip(rows[::2], rows[1::2], strict=True):
        wanted, unwanted = (
            _french_pronouns(one) - _french_pronouns(other) for one, other in ((right, wrong), (wrong, right))
        )
        tests += [([(before, known), (source, None)], wanted, unwanted)] if wanted else []
    found = drafts_and_translations(load("fr"), [document for document, *_ in tests])
    marks = [
        [wanted <= _french_pronouns(text) and unwanted.isdisjoint(_french_pronouns(text)) for text in last]
        for (_, wanted, unwanted), (_, last) in zip(tests, found, strict=True)
    ]
    _print_row("Bawden, where a pronoun decides", marks)


def _german_pronouns(text: str) -> set[str]:
    """Inside a sentence, "Sie" is a form of address."""
    return {word.lower() for word in re.findall(r"\b(?:[Ee][sr]|sie)\b", re.sub(r"(^|[.!?])\W*Sie\b", " sie", text))}


def _french_pronouns(text: str) -> set[str]:
    return FRENCH.intersection(re.findall(r"\w+", text.lower()))


def _print_row(name: str, marks: Sequence[Sequence[bool]]) -> None:
    alone, chosen = (100 * sum(column) / len(marks) for column in zip(*marks, strict=True))
    print(f"| {name} | {len(marks):,} examples | alone {alone:.1f} | by default {chosen:.1f} |", flush=True)


if __name__ == "__main__":
    main()

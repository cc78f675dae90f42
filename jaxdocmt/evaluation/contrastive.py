"""How often a system ranks the right translation above every wrong one, or writes the word that is expected."""

import dataclasses
import itertools
import random
import string
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.progress import Progress
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import batched
from jaxdocmt.text.styles import restyler, style_of

EXAMPLES_AT_ONCE = 500
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Verdict(NamedTuple):
    win: bool
    tie: bool = False  # Which is not a win.


def evaluate_suites(
    system: System, path: Path, most: int | None, context: int | None, encoding: str, progress: Progress
) -> dict[str, dict[str, Any]]:
    """Returns the results of each set under `path`: of at `most` so many examples, with so much `context`."""
    require(most is None or most > 0, f"--sample is {most}. Give 1 or more.")
    require(context is None or context >= 0, f"context_sentences is {context}. Give 0 or more.")
    results = {}
    for name, examples in read_suites([path], system.languages, encoding).items():
        examples = sample(examples, most)
        examples = examples if context is None else with_context(examples, context)
        with progress(f"Testing {name}", len(examples), "example") as advance:
            results[name] = summarise(examples, judge(system, examples, advance))
        results[name]["reads_source"] = not isinstance(system, LanguageModel)
    return results


def judge(
    system: System, examples: Sequence[Example], advance: Callable[[int], None] = lambda done: None
) -> list[Verdict]:
    """Returns whether the system gets each example right."""
    verdicts: list[Verdict] = []
    for block in batched(_as_trained(system, examples), EXAMPLES_AT_ONCE):
        verdicts += (_generate if block[0].expected else _rank)(system, block)
        advance(len(verdicts))
    return verdicts


def sample(examples: list[Example], most: int | None) -> list[Example]:
    """Returns at most so many examples, the same ones every time, or all of them without a limit."""
    return random.Random(0).sample(examples, most) if most and most < len(examples) else examples


def with_context(examples: Sequence[Example], sentences: int) -> list[Example]:
    """Returns the examples with at most so many sentences before their last one."""
    return [_changed(example, lambda x: x[-sentences - 1 :], lambda y: y[-sentences - 1 :]) for example in examples]


def summarise(examples: Sequence[Example], verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """Returns a set's accuracy with Wilson's 95% interval, and its ties and chance level, all in percent."""
    from scipy.stats import binomtest  # Slow to import.

    count, wins = len(examples), sum(verdict.win for verdict in verdicts)
    results: dict[str, Any] = {
        "accuracy": 100 * wins / count,
        "ties": 100 * sum(verdict.tie for verdict in verdicts) / count,
        "interval": [100 * float(end) for end in binomtest(wins, count).proportion_ci(method="wilson")],
        "chance": None if examples[0].expected else sum(100 / (1 + len(x.wrong)) for x in examples) / count,
        "examples": count,
    }
    members = sorted(
        (group, verdict.win) for x, verdict in zip(examples, verdicts, strict=True) for group in x.groups.items()
    )
    for (name, value), alike in itertools.groupby(members, lambda member: member[0]):
        own = [win for _, win in alike]
        results.setdefault(f"by_{name}", {})[value] = {"accuracy": 100 * sum(own) / len(own), "examples": len(own)}
    return results


def has_word(translation: str, word: str) -> bool:
    """Whether a translation holds a word, whatever its case and ASCII punctuation. This is ctxpro's test."""
    text, word = (" ".join(x.lower().translate(_WITHOUT_PUNCTUATION).split()) for x in (translation, word))
    return f" {word} " in f" {text} "


def _rank(system: System, examples: Sequence[Example]) -> Iterator[Verdict]:
    pairs = [(example.source, target) for example in examples for target in (example.right, *example.wrong)]
    scores = iter(system.score_last([source for source, _ in pairs], [target for _, target in pairs]))
    for example in examples:
        right, *wrong = itertools.islice(scores, 1 + len(example.wrong))
        yield Verdict(bool(wrong) and all(right > score for score in wrong), right == max(wrong, default=right))


def _generate(system: System, examples: Sequence[Example]) -> Iterator[Verdict]:
    translations = system.with_search(split_sentences=False).translate([example.source for example in examples])
    return (Verdict(has_word(y[-1], example.expected)) for example, y in zip(examples, translations, strict=True))


def _as_trained(system: System, examples: Sequence[Example]) -> Iterator[Example]:
    """Yields the examples with as much context as the system reads, tokenised and cased like its training text."""
    given = style_of(sentence for example in examples for sentence in example.source)
    source, target = (restyler(language, given, system.style) for language in system.languages)
    for example in with_context(examples, system.max_sentences - 1):
        yield _changed(example, lambda x: [*map(source, x)], lambda y: [*map(target, y)])


def _changed(example: Example, source: Callable[[Any], Any], target: Callable[[Any], Any]) -> Example:
    return dataclasses.replace(
        example, source=source(example.source), right=target(example.right), wrong=[*map(target, example.wrong)]
    )

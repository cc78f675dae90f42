"""How often a system ranks the right translation above every wrong one, or writes the word that is expected."""

import dataclasses
import itertools
import logging
import random
import string
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.evaluation.outside_scores import read_candidate_scores
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.progress import Progress
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import batched
from jaxdocmt.text.styles import restyler, style_of

EXAMPLES_AT_ONCE = 500
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)

_log = logging.getLogger(__name__)


class Verdict(NamedTuple):
    win: bool
    tie: bool = False  # Which is not a win.
    scores: Sequence[float] = ()  # Of the candidates, the right one first.
    translation: str = ""  # Of the last sentence, where a word is expected.


def chosen_examples(
    path: Path, languages: Sequence[str], most: int | None, context: int | None, encoding: str
) -> dict[str, list[Example]]:
    """Returns the sets under `path`, with at `most` so many examples and so much `context`."""
    require(most is None or most > 0, f"--sample is {most}. Give 1 or more.")
    require(context is None or context >= 0, f"context_sentences is {context}. Give 0 or more.")
    suites = {name: sample(examples, most) for name, examples in read_suites([path], languages, encoding).items()}
    return suites if context is None else {name: with_context(own, context) for name, own in suites.items()}


def evaluate_system(
    system: System, suites: dict[str, list[Example]], by_example: bool, progress: Progress
) -> dict[str, dict[str, Any]]:
    results = {}
    for name, examples in suites.items():
        with progress(f"Testing {name}", len(examples), "example") as advance:
            results[name] = summarise(examples, judge(system, examples, advance), by_example)
        results[name]["reads_source"] = not isinstance(system, LanguageModel)
    return results


def evaluate_scores(
    path: Path, suites: dict[str, list[Example]], lower_is_better: bool, by_example: bool, encoding: str
) -> dict[str, dict[str, Any]]:
    """Returns the results of another toolkit's scores: a file for one set, or a folder with `<set>.scores` for each."""
    require(path.is_dir() or len(suites) == 1, f"There are {len(suites)} sets. Give --scores a folder of <set>.scores.")
    results = {}
    for name, examples in suites.items():
        scores = read_candidate_scores(path / f"{name}.scores" if path.is_dir() else path, examples, encoding)
        if all(score < 0 if lower_is_better else score > 0 for own in scores for score in own):
            kind, cure = ("log-probabilities", "leave out") if lower_is_better else ("losses", "give")
            _log.warning(f"The signs of {name}'s scores are those of {kind}. If they are, {cure} --lower_is_better.")
        results[name] = summarise(examples, [_verdict(own, -1 if lower_is_better else 1) for own in scores], by_example)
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


def summarise(examples: Sequence[Example], verdicts: Sequence[Verdict], by_example: bool = False) -> dict[str, Any]:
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
    return results | ({"each": [*map(_record, examples, verdicts)]} if by_example else {})


def _record(example: Example, verdict: Verdict) -> dict[str, Any]:
    if example.expected:
        found: dict[str, Any] = {"expected": example.expected, "translation": verdict.translation}
    else:
        found = {"candidates": [[*x] for x in (example.right, *example.wrong)], "scores": [*verdict.scores]}
    return {"correct": verdict.win, "tie": verdict.tie, **example.groups, "source": [*example.source], **found}


def has_word(translation: str, word: str) -> bool:
    """Whether a translation holds a word, whatever its case and ASCII punctuation. This is ctxpro's test."""
    text, word = (" ".join(x.lower().translate(_WITHOUT_PUNCTUATION).split()) for x in (translation, word))
    return f" {word} " in f" {text} "


def _rank(system: System, examples: Sequence[Example]) -> Iterator[Verdict]:
    pairs = [(example.source, target) for example in examples for target in (example.right, *example.wrong)]
    scores = iter(system.score_last([source for source, _ in pairs], [target for _, target in pairs]))
    for example in examples:
        yield _verdict([*itertools.islice(scores, 1 + len(example.wrong))])


def _verdict(scores: Sequence[float], sign: int = 1) -> Verdict:
    right, *wrong = (sign * score for score in scores)
    return Verdict(bool(wrong) and all(right > score for score in wrong), right == max(wrong, default=right), scores)


def _generate(system: System, examples: Sequence[Example]) -> Iterator[Verdict]:
    translations = system.with_search(split_sentences=False).translate([example.source for example in examples])
    for example, (*_, last) in zip(examples, translations, strict=True):
        yield Verdict(has_word(last, example.expected), translation=last)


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

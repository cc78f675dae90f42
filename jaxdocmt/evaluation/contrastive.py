"""How often a system scores the right translation above every wrong one."""

import itertools
from collections.abc import Callable, Sequence

from jaxdocmt.evaluation.suites import Example
from jaxdocmt.systems.system import System

EXAMPLES_AT_ONCE = 500


def score_suite(
    system: System,
    examples: Sequence[Example],
    advance: Callable[[int], None] = lambda done: None,
    context: int | None = None,
) -> dict[str, float]:
    """A tie is not a win. Accuracy, ties and what guessing would score are all percentages of the examples."""
    wins = ties = 0
    for start in range(0, len(examples), EXAMPLES_AT_ONCE):
        block = examples[start : start + EXAMPLES_AT_ONCE]
        pairs = [(example.source, target) for example in block for target in (example.right, *example.wrong)]
        sources, targets = zip(*pairs, strict=True)
        scores = iter(system.score_last(sources, targets, context))
        for example in block:
            right, *wrong = itertools.islice(scores, 1 + len(example.wrong))
            wins += all(right > score for score in wrong)
            ties += right == max(wrong, default=None)
        advance(start + len(block))
    return {
        "accuracy": 100 * wins / len(examples),
        "ties": 100 * ties / len(examples),
        "chance": sum(100 / (1 + len(example.wrong)) for example in examples) / len(examples),
        "examples": len(examples),
    }

"""Faults of a translation that show in its text alone."""

from jaxdocmt.metrics.reasons import Kind, Reason
from jaxdocmt.metrics.similarity import mostly_copied
from jaxdocmt.text.numbers import numbers_differ
from jaxdocmt.text.sentences import content_length

# These three were chosen on the odd rows of the set in docs/hallucinations.md.
REPEATED_RUN, MOST_REPETITION, SHORTEST_SHARE = 8, 0.15, 0.55


def symptoms(source: str, target: str) -> list[Reason]:
    """Returns the faults that a translation shows."""
    short = content_length(target) < SHORTEST_SHARE * content_length(source) or (source and not target)
    found = {
        Reason(Kind.REPETITION, "The translation repeats itself."): repetition(source, target) > MOST_REPETITION,
        Reason(Kind.OMISSION, "The translation is much shorter than the source."): short,
        Reason(Kind.UNTRANSLATED, "Most of the source is not translated."): mostly_copied(source, target),
        Reason(Kind.NUMBER, "The translation has other numbers than the source."): numbers_differ(source, target),
    }
    return [reason for reason, present in found.items() if present]


def repetition(source: str, target: str) -> float:
    """Returns how much more the target repeats itself than the source does, from 0 to 1."""

    def share(text: str) -> float:
        runs = [text[at : at + REPEATED_RUN] for at in range(len(text) - REPEATED_RUN + 1)]
        return 1 - len(set(runs)) / len(runs) if runs else 0

    return max(0, share(target.casefold()) - share(source.casefold()))

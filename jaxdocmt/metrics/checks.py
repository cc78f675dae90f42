"""Faults of a translation that show in its text alone."""

from jaxdocmt.metrics.reasons import Kind, Reason, quoted
from jaxdocmt.metrics.similarity import mostly_copied
from jaxdocmt.text.glossary import Glossary
from jaxdocmt.text.quantities import Languages, changed_numbers, changes_a_unit
from jaxdocmt.text.sentences import content_length

# These three were chosen on the odd rows of the set in docs/hallucinations.md.
REPEATED_RUN, MOST_REPETITION, SHORTEST_SHARE = 8, 0.15, 0.55


def symptoms(source: str, target: str, languages: Languages) -> list[Reason]:
    """Returns the faults that a translation shows."""
    short = content_length(target) < SHORTEST_SHARE * content_length(source) or (source and not target)
    found = {
        Reason(Kind.REPETITION, "The translation repeats itself."): repetition(source, target) > MOST_REPETITION,
        Reason(Kind.OMISSION, f"The translation is {'much shorter than the source' if target else 'empty'}."): short,
        Reason(Kind.UNTRANSLATED, "Most of the source is not translated."): mostly_copied(source, target),
    }
    return [reason for reason, present in found.items() if present] + _numbers(source, target, languages)


def wrong_words(source: str, target: str, languages: Languages, glossary: Glossary | None) -> list[Reason]:
    """Returns the faults in a translation's units and in its use of a glossary."""
    unit = Reason(Kind.UNIT, "The translation has another unit or currency than the source.")
    reasons = [unit] if changes_a_unit(source, target, languages) else []
    if missing := glossary and glossary.missing(source, target):
        wanted = ", ".join(dict.fromkeys(f"{quoted(x.targets[0])} for {quoted(x.source)}" for x in missing))
        reasons.append(Reason(Kind.TERM, f"The translation lacks what the glossary asks for: {wanted}."))
    return reasons


def _numbers(source: str, target: str, languages: Languages) -> list[Reason]:
    lost, gained = changed_numbers(source, target, languages)
    if lost and gained:
        return [Reason(Kind.NUMBER, f"The source has {quoted(*lost)}, but the translation has {quoted(*gained)}.")]
    if lost:
        return [Reason(Kind.NUMBER, f"The translation lacks the source's {quoted(*lost)}.")]
    return [Reason(Kind.NUMBER, f"The translation has {quoted(*gained)}, which the source lacks.")] if gained else []


def repetition(source: str, target: str) -> float:
    """Returns how much more the target repeats itself than the source does, from 0 to 1."""

    def share(text: str) -> float:
        runs = [text[at : at + REPEATED_RUN] for at in range(len(text) - REPEATED_RUN + 1)]
        return 1 - len(set(runs)) / len(runs) if runs else 0

    return max(0, share(target.casefold()) - share(source.casefold()))

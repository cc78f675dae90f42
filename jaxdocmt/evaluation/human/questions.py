"""What each protocol asks, and what an answer is worth."""

import math
from typing import NamedTuple

from jaxdocmt.errors import require

SCORE, PREFERENCE, FLUENCY, ADEQUACY = "score", "preference", "fluency", "adequacy"
# Fluency comes first, before a rater has seen any source.
PROTOCOLS = {"direct": [SCORE], "preference": [PREFERENCE], "adequacy": [FLUENCY, ADEQUACY]}


class Option(NamedTuple):
    answer: str  # As it is saved.
    label: str
    value: float


class Question(NamedTuple):
    prompt: str
    options: tuple[Option, ...] = ()  # Without any, the answer is a score.


def _levels(*labels: str) -> tuple[Option, ...]:
    return tuple(map(Option, ("yes", "partly", "no"), labels, (1, 0.5, 0)))


QUESTIONS = {
    SCORE: Question("How correct and complete is the translation as a whole, from 1 (not at all) to 100 (perfectly)?"),
    PREFERENCE: Question(
        "Which translation is better as a whole?",
        (Option("A", "A is better", 1), Option("equal", "They are equal", 0), Option("B", "B is better", -1)),
    ),
    FLUENCY: Question("Is this text fluent?", _levels("Fluent", "Partially fluent", "Not fluent")),
    ADEQUACY: Question(
        "Does the translation say what the source says?", _levels("Adequate", "Partially adequate", "Inadequate")
    ),
}


def value_of(question: str, answer: str, where: str) -> float:
    """Returns the number that a typed answer stands for."""
    options, number = QUESTIONS[question].options, as_number(answer)
    if not options:
        require(0 <= number <= 100, f"{where} has the score {answer!r}. Give a number up to 100.")
        return number
    values = [
        option.value
        for option in options
        if answer.casefold() in (option.answer.casefold(), option.label.casefold())
        or (question != PREFERENCE and number == option.value)
    ]
    require(values, f"{where} has the {question} {answer!r}. Give one of {', '.join(x.answer for x in options)}.")
    return values[0]


def as_number(text: str) -> float:
    """Reads a number with a decimal point or comma. Anything else is NaN."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan

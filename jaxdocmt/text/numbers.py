"""Finds the numbers in a text, in whatever way its language writes them."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

OFTEN_SPELLED = set(range(13))  # These may become words.
_NUMBER = re.compile(r"[0-9]+(?:[.,'’][0-9]+|[ \u00a0\u202f][0-9]{3}(?![0-9]))*")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(\D)[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?")
_DECIMAL = re.compile(r"[0-9]+[.,][0-9]+")
_TIME = re.compile(r"[0-2]?[0-9]\.[0-5][0-9]")
_AFTER_NOON = re.compile(r"(?::[0-5][0-9])? ?p\.?m\b", re.IGNORECASE)

Reading = set[Decimal]


class Number(NamedTuple):
    """A number in a text, with each way to read it, the likeliest first."""

    text: str
    start: int
    stop: int
    readings: list[Reading]


def find_numbers(text: str) -> list[Number]:
    """Returns the numbers that are written in digits, of any script."""
    text, numbers = text if text.isascii() else "".join(str(unicodedata.decimal(x, x)) for x in text), []
    for match in _NUMBER.finditer(text):
        numbers.append(Number(match[0], *match.span(), _readings(match[0])))
        if len(match[0]) <= 5 and _AFTER_NOON.match(text, match.end()):
            hour, *minutes = map(Decimal, re.findall("[0-9]+", match[0]))
            numbers[-1].readings.append({hour + 12, *minutes})
    return numbers


def _readings(number: str) -> list[Reading]:
    """1,000.5 and 1.000,5 are one value. A date is its parts, which may come in any order. 14.30 is either."""
    parts = {*map(Decimal, re.findall("[0-9]+", number))}
    if grouped := _GROUPED.fullmatch(number):
        return [{Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")}]
    if _DECIMAL.fullmatch(number):
        return [{Decimal(number.replace(",", "."))}, *[parts] * bool(_TIME.fullmatch(number))]
    return [parts]

"""Whether a translation has its source's quantities: the same values, in the same units and currencies.

The words for units and for large numbers, and the way numbers are written, are Unicode CLDR's.
"""

import functools
import operator
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

import babel
import babel.numbers
import babel.units
import regex
from unicode_rbnf import RbnfEngine

from jaxdocmt.text.languages import base_language
from jaxdocmt.text.numbers import OFTEN_SPELLED, Number, find_numbers

Languages = tuple[str, str]

_UNITS = {
    "length": ("millimeter", "centimeter", "meter", "kilometer", "inch", "foot", "yard", "mile"),
    "area": ("square-meter", "square-kilometer", "square-foot", "square-mile", "hectare", "acre"),
    "volume": ("milliliter", "liter", "pint", "gallon", "teaspoon", "tablespoon"),
    "mass": ("milligram", "gram", "kilogram", "ounce", "pound"),
    "speed": ("kilometer-per-hour", "mile-per-hour"),
    "temperature": ("celsius", "fahrenheit"),
    "duration": ("second", "minute", "hour", "day", "week", "month", "year"),
    "digital": ("kilobyte", "megabyte", "gigabyte", "terabyte"),
    "power": ("watt", "kilowatt", "megawatt"),
}
_CURRENCIES = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "RUB": "₽", "INR": "₹", "CHF": "CHF"}
_PLURAL_FORMS = (1, 2, 5)  # Counts that give most languages' forms of a noun.
_CURRENCY_BEFORE = regex.compile(r"([$€£¥₽₹]|\b[A-Z]{3}) ?$")
_DECADE = regex.compile(r"[12][0-9]{2}0(?:'?s|er)")
# English that a right translation gives in other digits: half past 10 is 10.30, and 9 in the evening is 21.
_RECKONED = regex.compile(
    r"(?i)\d (?:dozen|hundred|lakh|crore)\b|\b(?:half|quarter|\d+) (?:past|after) \d|quarter to \d|24/7"
    r"|\b\d\d?(?:[.:]\d\d)?(?: o'clock)? (?:(?:in the|this|last|at) (?:afternoon|evening|night)|tonight|to \d+ ?p\.?m)"
)
_NEWS_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}


class _Quantity(NamedTuple):
    number: Number
    values: list[set[Decimal]]  # Its readings, and its value times its scale.
    stop: int  # Of the words for its scale and its unit.
    scales: set[int]  # 1,000,000 for "million".
    units: set[str]  # All that the words may mean: a pound is a weight or money.
    unit_span: tuple[int, int]  # Where it names them.


def changes_a_number(source: str, target: str, languages: Languages) -> bool:
    """Whether a value is lost or gained. One may be written in words, or with another scale: 5 million, 500万."""
    return any(changed_numbers(source, target, languages))


def changed_numbers(source: str, target: str, languages: Languages) -> tuple[list[str], list[str]]:
    """Returns the numbers that only the source has, and those that only the translation has, as they are written."""
    if _RECKONED.search(source):
        return [], []
    own, other = _quantities(source, languages), _quantities(target, languages[::-1])
    lost, gained = _unmatched(own, other, target, languages[1]), _unmatched(other, own, source, languages[0])
    for x, y in _same_digits(own, other):
        if x.scales and y.scales and not x.scales & y.scales:
            return [source[x.number.start : x.stop]], [target[y.number.start : y.stop]]
    absent = {x for y in lost + gained for x in y.values[0]} - _values(other if lost else own)  # As a date's month.
    if not (lost and gained) and absent <= OFTEN_SPELLED:
        return [], []
    return [x.number.text for x in lost], [x.number.text for x in gained]


def changes_a_unit(source: str, target: str, languages: Languages) -> bool:
    """Whether a number has one unit in the source and another in the translation, as 10 feet and 10 Meter."""
    pairs = _same_digits(_quantities(source, languages), _quantities(target, languages[::-1]))
    if any(x.units and y.units and not x.units & y.units for x, y in pairs):
        return True
    own, other = _named_measures(source, languages[0]), _named_measures(target, languages[1])  # As in fifty yards.
    return bool(own - other and other - own)


def with_source_numbers(source: str, target: str, languages: Languages) -> str:
    """Returns the translation with the source's number in the place of each that is a garbled copy of it."""
    own, other = _quantities(source, languages), _quantities(target, languages[::-1])
    spare = [x.number for x in own if not any(x.values[0] == y.values[0] for y in other)]
    for garbled in (x.number for x in _unmatched(other, own, source, languages[0])[::-1]):
        shared = [_likeness(_digits(x), _digits(garbled)) for x in spare]
        if any(shared):
            number = _localised(spare.pop(shared.index(max(shared))), languages)
            target = target[: garbled.start] + number + target[garbled.stop :]
    return target


def with_source_units(source: str, target: str, languages: Languages) -> str:
    """Returns the translation with the target language's name for each unit that it changed."""
    pairs = _same_digits(_quantities(source, languages), _quantities(target, languages[::-1]))
    for own, other in sorted(pairs, key=lambda pair: -pair[1].number.start):
        if own.units and other.units and not own.units & other.units:
            # Money for money, and a measure for a measure.
            alike = {x for x in own.units if (x in _CURRENCIES) != other.units.isdisjoint(_CURRENCIES)}
            unit = max(sorted(alike or own.units), key=len)  # The longest is mile-per-hour, not mile.
            (start, stop), locale = other.unit_span, _locale(languages[1]) or babel.Locale("en")
            name = _CURRENCIES.get(unit) or _unit_name(unit, min(*own.values[0], Decimal(10**6)), "long", locale)
            target = target[:start] + (f" {name}" if start == other.number.stop else name) + target[stop:]
    return target


def _quantities(text: str, languages: Languages) -> list[_Quantity]:
    quantities = []
    for number in find_numbers(text):
        (pattern, meanings), words, at = _measures(*languages), [], number.stop
        if before := _CURRENCY_BEFORE.search(text, max(0, number.start - 5), number.start):
            words.append((meanings.get(before[1].casefold(), set()), before.span(1)))
        while len(words) < 2 and (word := pattern.match(text, at)):  # As in 5 million euros.
            words.append((meanings.get((word[2] or word[3]).casefold(), set()), word.span(1)))
            at = word.end()
        scales = {x for meant, _ in words for x in meant if isinstance(x, int)}
        units = [(own, span) for meant, span in words if (own := {x for x in meant if isinstance(x, str)})]
        units.sort(key=lambda own: own[0].isdisjoint(_CURRENCIES))  # The m of 5m euros is no metre.
        values = [*number.readings, *({x * scale for x in number.readings[0]} for scale in scales)]
        if _DECADE.match(text, number.start):
            values += [{Decimal(number.text[2:])}, {Decimal(number.text[:2]) + 1}]  # The 80s, or the 19th century.
        quantities.append(_Quantity(number, values, at, scales, *(units[0] if units else (set[str](), (at, at)))))
    return quantities


def _named_measures(text: str, language: str) -> set[str]:
    """Returns the units of length and volume that a text names in full, with a number or without."""
    meanings = _words(language)
    words = (word[:stop] for word in regex.findall(r"\p{L}{3,}", text.casefold()) for stop in (None, -1))
    meant = (x for word in words if len(word) > 3 or not word.isascii() for x in meanings.get(word, ()))
    return {x for x in meant if isinstance(x, str) and x.startswith(("length", "volume"))}


def _unmatched(own: list[_Quantity], other: list[_Quantity], text: str, language: str) -> list[_Quantity]:
    """Returns the quantities that the other text has neither in digits nor in words."""
    known = _values(other)
    unknown = [x for x in own if not any(reading <= known for reading in x.values)]
    letters = _letters(text) if unknown else ""
    return [x for x in unknown if not any(word in letters for y in x.values for word in _in_words(y, language))]


def _values(quantities: list[_Quantity]) -> set[Decimal]:
    return {value for x in quantities for reading in x.values for value in reading}


def _same_digits(own: list[_Quantity], other: list[_Quantity]) -> list[tuple[_Quantity, _Quantity]]:
    """Pairs the quantities whose number each text has once."""
    sides = defaultdict[frozenset[Decimal], tuple[list[_Quantity], list[_Quantity]]](lambda: ([], []))
    for side, quantities in enumerate((own, other)):
        for quantity in quantities:
            sides[frozenset(quantity.values[0])][side].append(quantity)
    return [(x[0], y[0]) for x, y in sides.values() if len(x) == len(y) == 1]


@functools.cache
def _measures(language: str, other: str) -> tuple[regex.Pattern[str], dict[str, set[str | int]]]:
    """Returns a pattern for a unit or a scale after a number, and what each such word may mean.

    A word that the language lacks means what it does in the other, since models copy words. A German Billion does not.
    """
    meanings = _words(other) | _words(language)
    words = sorted(meanings, key=len, reverse=True)
    inflected, exact = ("|".join(regex.escape(x) for x in words if (len(x) > 3) == long) for long in (True, False))
    return regex.compile(
        rf"(?i)(?:(?<=\p{{L}})\.(?=\s))?[\s-]?(({inflected or '(?!)'})\p{{L}}{{0,2}}|({exact}))(?![\p{{LC}}'’])"
    ), meanings


@functools.cache
def _words(language: str) -> dict[str, set[str | int]]:
    meanings = defaultdict[str, set[str | int]](set)
    for code, symbol in _CURRENCIES.items():
        meanings[code.casefold()].add(code)
        meanings[symbol.casefold()].add(code)
    english = base_language(language) == "en"
    for word, scale in _NEWS_SCALES.items() if english else ():
        meanings[word].add(scale)
    for locale in filter(None, [_locale(language), babel.Locale("en", "GB") if english else None]):
        for count in _PLURAL_FORMS:
            for length in ("long", "short"):
                for unit in (f"{kind}-{name}" for kind, names in _UNITS.items() for name in names):
                    meant = {unit, unit.replace("speed", "length").removesuffix("-per-hour")}  # 60 miles an hour
                    meanings[_unit_name(unit, count, length, locale).casefold().rstrip(".")] |= meant
                for scale in (10**power for power in (3, 4, 6, 8, 9, 12)):
                    compact = babel.numbers.format_compact_decimal(count * scale, format_type=length, locale=locale)
                    if word := regex.fullmatch(rf"{count}\s?(\p{{L}}{{2,}}|\p{{Lo}})\.?", compact):
                        meanings[word[1].casefold()].add(scale)
            for code in _CURRENCIES:
                for word in regex.findall(r"\p{L}{3,}", babel.numbers.get_currency_name(code, count, locale)):
                    meanings[word.casefold()] |= {code} if len(word) > 3 or word.casefold() == "yen" else set()
    # These abbreviations are more often ordinary words.
    return {word: meant for word, meant in meanings.items() if meant and word not in ("", "in", "a", "an", "am", "°")}


def _unit_name(unit: str, count: int | Decimal, length: str, locale: babel.Locale) -> str:
    written = babel.units.format_unit(count, unit, length, locale=locale)  # type: ignore[arg-type]
    return " ".join(regex.sub(r"\d[\d.,]*", "", written).split())


@functools.cache
def _locale(language: str) -> babel.Locale | None:
    code = base_language(language)
    return babel.Locale(code) if code.isalpha() and babel.localedata.exists(code) else None


def _in_words(reading: set[Decimal], language: str) -> list[str]:
    """Returns the letters of a whole number's names, without the last, which inflection may change."""
    (value, *others), speller = reading, _speller(language)
    if others or value > 10**12 or value % 1 or value in OFTEN_SPELLED or not speller:
        return []
    names = map(_letters, speller.format_number(int(value)).text_by_ruleset.values())
    return [name.removeprefix("one" if value in (100, 1000) else "")[:-1] for name in names if len(name) > 2]


@functools.cache
def _speller(language: str) -> RbnfEngine | None:
    code = base_language(language)
    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold().replace(" and ", "")))


def _digits(number: Number) -> str:
    return "".join(filter(str.isdigit, number.text))


def _likeness(digits: str, copy: str) -> int:
    """Returns how many digits of a number a garbled copy has in their place, or 0 if it is another number."""
    same = sum(map(operator.eq, digits, copy))
    one_is_wrong = len(digits) == len(copy) > 2 and same == len(digits) - 1
    long_and_alike = len(digits) > 4 and 0.7 <= len(copy) / len(digits) <= 1.3 and digits[0] == copy[0]
    return same if one_is_wrong or long_and_alike else 0


def _localised(number: Number, languages: Languages) -> str:
    """Returns an amount with the target language's separators. A date or a time stays as it is written."""
    source, target = map(_locale, languages)
    if not (source and target) or len(number.readings) > 1 or len(number.readings[0]) > 1:
        return number.text
    symbols = (babel.numbers.get_group_symbol, babel.numbers.get_decimal_symbol)
    return number.text.translate({ord(symbol(source)): symbol(target) for symbol in symbols})

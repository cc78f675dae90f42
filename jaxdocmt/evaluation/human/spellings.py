"""Finds the names in tables of ratings that are one name, typed in several ways.

Spellings that differ only by case, spaces or invisible characters are one name. Those that also differ by accents,
separators or leading zeros may be one or two, so they are refused unless the ratings show that they are two.
A system's name that looks like a slip of one rater's gets a warning.
"""

import difflib
import logging
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.errors import UserError, listed, require
from jaxdocmt.evaluation.human.ratings import Answer, Rating, gather

_GAPS = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]+")
_SEPARATORS = regex.compile(r"[\s_./\p{Pd}]+")
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_NEEDLESS_ZEROS = regex.compile(r"(?<![\d.])0+(?=\d)|(?<=^\d+)[.,]0+$")
_MOST_NAMED = 10
_RESEMBLANCE = 0.75  # As of a name of four letters with one of them wrong.

_log = logging.getLogger(__name__)


class _Field(NamedTuple):
    """One kind of name in a rating. Each is unique among all ratings or, if it is an item's, within its set."""

    kind: str
    names: Callable[[Rating], tuple[str, ...]]
    renamed: Callable[[Rating, tuple[str, ...]], Rating]


_FIELDS = (
    _Field("set", lambda x: (x.item.group,), lambda x, new: x._replace(item=x.item._replace(group=new[0]))),
    _Field("system", lambda x: x.item.systems, lambda x, new: x._replace(item=x.item._replace(systems=new))),
    _Field("rater", lambda x: (x.rater,), lambda x, new: x._replace(rater=new[0])),
    _Field("item", lambda x: (x.item.place,), lambda x, new: x._replace(item=x.item._replace(place=new[0]))),
)


def plain(name: str) -> str:
    """Returns what all spellings of a name share: the name without case, spaces or invisible characters."""
    return _without(_GAPS, unicodedata.normalize("NFKC", name).casefold())


def require_distinct(names: Iterable[str], kind: str) -> None:
    """Refuses names that a table of ratings could not tell apart."""
    for first, *others in gather(names, plain).values():
        if others:
            raise UserError(f"The {kind} {first!r} and {others[0]!r} have the same name. Give them different ones.")


def respelled(answers: Sequence[Answer]) -> list[Answer]:
    """Returns the answers with one spelling of each name: that of the campaign's key, or else the commonest."""
    ratings, changes = [answer.rating for answer in answers], list[str]()
    for field in _FIELDS:
        for scope in _scopes(field, ratings):
            chosen = _chosen_spellings(field, [answers[at] for at in scope])
            changes += [f"{field.kind} {old!r} as {new!r}" for old, new in chosen.items() if old != new]
            for at in scope:
                if not answers[at].from_key:
                    ratings[at] = field.renamed(ratings[at], tuple(chosen[x] for x in field.names(ratings[at])))
    result = [answer._replace(rating=rating) for answer, rating in zip(answers, ratings, strict=True)]
    _refuse_contradictions(answers, result)
    for field in _FIELDS:
        for scope in _scopes(field, ratings):
            _refuse_doubtful(field, [result[at] for at in scope])
    _warn_of_slips(result)
    if changes := list(dict.fromkeys(changes)):
        _log.warning(f"Reading the {listed(changes, _MOST_NAMED, ', the ')}.")
    return result


def _without(pattern: regex.Pattern[str], text: str) -> str:
    """Removes the matches, but leaves a space between two numbers: segment 11 of document 1 is not 1 of 11."""

    def replacement(match: regex.Match[str]) -> str:
        return " " * (text[match.start() - 1 : match.start()].isdigit() and text[match.end() :][:1].isdigit())

    return str(pattern.sub(replacement, text))


def _rough(name: str) -> str:
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFD", plain(name)))
    return _without(_SEPARATORS, _NEEDLESS_ZEROS.sub("", unaccented))


def _scopes(field: _Field, ratings: Sequence[Rating]) -> Iterable[list[int]]:
    """Returns the indices of each run of ratings within which this kind of name is unique."""
    return gather(range(len(ratings)), lambda at: ratings[at].item.group if field.kind == "item" else "").values()


def _chosen_spellings(field: _Field, answers: Sequence[Answer]) -> dict[str, str]:
    counts = Counter(name for answer in answers for name in field.names(answer.rating))
    in_key = {name for answer in answers if answer.from_key for name in field.names(answer.rating)}
    chosen = dict[str, str]()
    for spellings in gather(counts, plain).values():
        best = max(spellings, key=lambda name: (name in in_key, counts[name], name))
        chosen |= {name: name if name in in_key else best for name in spellings}
    return chosen


def _refuse_contradictions(typed: Sequence[Answer], result: Sequence[Answer]) -> None:
    """Refuses to merge spellings if a rater would then rate an item twice, or a system would meet itself."""
    for answer, new in zip(typed, result, strict=True):
        systems = answer.rating.item.systems
        require(
            len({*new.rating.item.systems}) == len(systems),
            f"{answer.where} compares {systems[0]!r} with {systems[-1]!r}. Give two systems with different names.",
        )
    for first, *others in gather(range(len(typed)), lambda at: result[at].rating._replace(value=0)).values():
        for one, other in ((typed[first], typed[at]) for at in others if typed[at].rating != typed[first].rating):
            for field, name, other_name in _differences(one.rating, other.rating):
                require(one.rating.value == other.rating.value, _two_spellings(field, name, one, other_name, other))


def _differences(one: Rating, other: Rating) -> Iterator[tuple[_Field, str, str]]:
    for field in _FIELDS:
        yield from ((field, x, y) for x, y in zip(field.names(one), field.names(other), strict=True) if x != y)


def _refuse_doubtful(field: _Field, answers: Sequence[Answer]) -> None:
    """Refuses similar names, unless the key has both or they are rated side by side."""
    uses = gather(((name, answer) for answer in answers for name in field.names(answer.rating)), lambda use: use[0])

    def contexts(name: str) -> set[Rating]:
        ratings = (answer.rating._replace(value=0) for _, answer in uses[name])
        return {field.renamed(x, tuple("" if y == name else y for y in field.names(x))) for x in ratings}

    for first, *others in gather(uses, _rough).values():
        for name in others:
            in_key = all(any(answer.from_key for _, answer in uses[each]) for each in (first, name))
            met = any(first in field.names(answer.rating) for _, answer in uses[name])
            require(
                in_key or met or contexts(first) & contexts(name),
                _two_spellings(field, first, uses[first][0][1], name, uses[name][0][1]),
            )


def _warn_of_slips(answers: Sequence[Answer]) -> None:
    """Names each system that one rater alone has, and that resembles a system which several raters have."""
    uses = gather(((name, answer) for answer in answers for name in answer.rating.item.systems), lambda use: use[0])
    raters = {name: {answer.rating.rater for _, answer in own} for name, own in uses.items()}
    shared = {plain(name): name for name in uses if len(raters[name]) > 1}
    for name, own in uses.items():
        if len(raters[name]) == 1 and not any(answer.from_key for _, answer in own):
            for similar in difflib.get_close_matches(plain(name), shared, n=1, cutoff=_RESEMBLANCE):
                first = own[0][1]
                _log.warning(
                    f"{first.where}: only {first.rating.rater} rates the system {name!r}. "
                    f"If it is {shared[similar]!r}, correct it."
                )


def _two_spellings(field: _Field, name: str, one: Answer, other_name: str, other: Answer) -> str:
    return (
        f"{one.where} has the {field.kind} {name!r}, and {other.where} has {other_name!r}.\n"
        f"If they are one {field.kind}, spell it in one way. If they are two, give them names that differ more."
    )

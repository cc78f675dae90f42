"""Tells what speakers say from running text."""

from collections.abc import Sequence

import regex

_LABEL = regex.compile(
    r"\W{0,3}(?:[\d\W]{4,24}(?:[AP]M\W{1,3})?)?(\p{L}[\w'’.-]*(?: [\w'’.-]+){0,2})(?: ?\(.{1,24}\))?[:>]\s"
)
_QUOTATION = regex.compile(
    r"""(?<!\w)(?:["“„«][^"“”„«»]*[.,!?…]\s?(?:["”“»]|\Z)|['‘](?:[^'‘’]|\b['’]\b)*[.,!?…]['’])"""
)


class Speakers:
    """Counts the names that open the lines of a document."""

    def __init__(self) -> None:
        self._names, self._named, self._lines = set[str](), 0, 0

    def add(self, lines: Sequence[str]) -> None:
        names = [match[1] for match in map(_LABEL.match, lines) if match]
        self._names.update(names if len(self._names) < 2 else ())
        self._named, self._lines = self._named + len(names), self._lines + len(lines)

    @property
    def are_several(self) -> bool:
        """Whether a third of the lines have a name, and not all the same one."""
        return len(self._names) > 1 and 3 * self._named >= self._lines


def are_quoted(sentences: Sequence[str], line: str) -> list[bool]:
    """Whether each sentence of a line has quoted speech, or is part of it. A quoted name or title is no speech."""
    quoted, found, done = {at for match in _QUOTATION.finditer(line) for at in range(*match.span())}, [], 0
    for sentence in sentences:
        done = max(done, line.find(sentence, done)) + len(sentence)
        found.append(not quoted.isdisjoint(range(done - len(sentence), done)))
    return found

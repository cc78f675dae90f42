"""Writes a translated file again with a person's corrections, which are plain text.

A field, a line break and each end of a link are shown as signs, and go where those are put. Other formatting stays with
the words that it was at.
"""

import bisect
import contextlib
import dataclasses
import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.memory.wording import untyped
from jaxdocmt.systems.file_jobs import Job, Pieces, parts_in, write_job
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.sentence_pairs import SentencePair, sentence_pairs
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined
from jaxdocmt.text.markup.typed import BLOCK_BREAK

FIELD, NEW_LINE, TAB, LINK_START, LINK_END = SIGNS = ("◆", "↵", "⇥", "⟦", "⟧")
_SIGN = regex.compile(f"([{''.join(SIGNS)}])")
_TOKEN = regex.compile(r"\w+|.", regex.DOTALL)


class _Change(NamedTuple):
    old: range
    new: range
    is_same: bool


class Correctable:
    """A translated file. Each of its `pairs` of sentences has its own number for a line."""

    def __init__(self, job: Job, languages: tuple[str, str], translations: Sequence[Translated]) -> None:
        self._job = job._replace(source=dataclasses.replace(job.source, languages=languages))
        self._translations, numbers = translations, itertools.count()
        self._pairs = [[y._replace(line=next(numbers)) for y in sentence_pairs([x], languages)] for x in translations]
        self.pairs = [*itertools.chain.from_iterable(self._pairs)]

    def write(self, corrections: Mapping[str, str]) -> None:
        """`corrections` has new translations by their sentences' numbers."""
        require(
            corrections.keys() <= {str(x.line) for x in self.pairs if not x.known},
            "There is no such sentence to correct.",
        )
        with atomic_file(self._job.output) as file:
            write_job(self._job, self._pieces(corrections), contextlib.nullcontext((file, lambda *_: None)))

    def _pieces(self, corrections: Mapping[str, str]) -> Pieces:
        """The file is read again, since writing a part uses it up."""
        segments = ((part, segment) for part in parts_in(self._job) for segment in part.segments)
        for (part, segment), old, pairs in zip(segments, self._translations, self._pairs, strict=True):
            content = _corrected(old.content, pairs, corrections)
            marks: dict[str | Mark, str | Mark] = dict(zip(old.segment.content, segment.content, strict=True))
            same = content is old.segment.content
            yield part, Translated(segment, segment.content if same else [marks.get(x, x) for x in content])


def editable(marked: Marked) -> str:
    """What was typed in the text, such as a placeholder, is shown as it was typed."""
    return "".join(map(_as_shown, untyped(marked)))


def _as_shown(item: str | Mark) -> str:
    if isinstance(item, str):
        return item
    if item.role is Role.CHARACTER:
        return str(item.name)
    if item.role is Role.WORD:
        return FIELD
    if item.needs_text and item.role in (Role.OPEN, Role.CLOSE) and item.name not in ("em", "strong", "s"):
        return LINK_START if item.role is Role.OPEN else LINK_END
    return NEW_LINE if item.name == LINE_BREAK else TAB if (item.role, item.name) == (Role.POINT, BLOCK_BREAK) else ""


def with_text(marked: Marked, text: str) -> Marked:
    """Returns a text with the marks of an earlier version of it, which has the same signs in the same order."""
    pieces = (y for x in marked for y in (_SIGN.split(x) if isinstance(x, str) else [x]))
    texts, stretch, items = iter(_SIGN.split(text)[::2]), list[str | Mark](), list[str | Mark]()
    for piece in pieces:
        if _as_shown(piece) in SIGNS:
            items += [*_with_tags(stretch, next(texts)), piece]
            stretch = []
        else:
            stretch.append(piece)
    return joined([*items, *_with_tags(stretch, next(texts))])


def _with_tags(marked: Marked, text: str) -> Iterator[str | Mark]:
    changes, at, done = [*_changes("".join(map(_as_shown, marked)), text)], 0, 0
    for item in marked:
        if isinstance(item, Mark) and item.role is not Role.CHARACTER:
            place = max(done, _new_place(changes, at, item.role is Role.CLOSE)) if changes else 0
            yield from (text[done:place], item)
            done = place
        at += len(_as_shown(item))
    yield text[done:]


def _new_place(changes: Sequence[_Change], at: int, closes: bool) -> int:
    """Between two stretches, a closing tag belongs to the earlier one, and any other to the later."""
    find = bisect.bisect_left if closes else bisect.bisect_right
    change = changes[max(0, find(changes, at, key=lambda x: x.old.start) - 1)]
    if change.is_same or at == change.old.start:
        return change.new.start + at - change.old.start
    return change.new.stop


def _changes(old: str, new: str) -> Iterator[_Change]:
    """Yields the stretches of two texts that correspond, word by word."""
    tokens = [_TOKEN.findall(text) for text in (old, new)]
    ours, theirs = ([*itertools.accumulate(map(len, own), initial=0)] for own in tokens)
    matcher = difflib.SequenceMatcher(None, tokens[0], tokens[1], autojunk=len(old) > 5000)
    for kind, start, stop, low, high in matcher.get_opcodes():
        yield _Change(range(ours[start], ours[stop]), range(theirs[low], theirs[high]), kind == "equal")


def _corrected(content: Marked, pairs: Sequence[SentencePair], corrections: Mapping[str, str]) -> Marked:
    if not any(str(pair.line) in corrections for pair in pairs):
        return content
    whole, pieces, done = editable(content), [], 0
    for pair in pairs:
        old = editable(pair.target).strip()
        start = whole.index(old, done)
        new = regex.sub(r"[\r\n]+", " ", corrections.get(str(pair.line), "")).strip() or old
        signs = _SIGN.findall(old)
        require(
            _SIGN.findall(new) == signs and (new == old or not regex.search(rf"{LINK_START}\s*{LINK_END}", new)),
            f"The correction “{new:.60}” must have {'the signs ' + ' '.join(signs) if signs else 'none of the signs'}"
            " that stand for links, fields and line breaks, and words in each link.",
        )
        pieces += [whole[done:start], new]
        done = start + len(old)
    return with_text(untyped(content), "".join(pieces) + whole[done:])

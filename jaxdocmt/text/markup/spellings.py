"""Gives the characters of a translation the spelling that they had in its source, such as `&amp;` for &."""

import copy
import re
from collections import defaultdict, deque
from collections.abc import Iterator

from jaxdocmt.text.markup.marks import Mark, Marked, Role

# A model may write any of a kind for another.
_KINDS = ('["“”„«»]', "['‘’‚]", "[–—]|(?<= )-(?= )", r"…|\.\.\.")


def with_spellings(translation: Marked, source: Marked) -> Iterator[str | Mark]:
    """The nth character of a kind is spelled as the source's nth. Any further ones are too, if all of those agree."""
    kinds = {_kind(x.name) for x in source if isinstance(x, Mark) and x.role is Role.CHARACTER}
    if not kinds:
        yield from translation
        return
    pattern = re.compile("|".join(f"({kind})" for kind in sorted(kinds)))
    uses = defaultdict[int | None, deque[Mark | None]](deque)
    for item in source:
        text = item if isinstance(item, str) else item.name if item.role is Role.CHARACTER else ""
        for match in pattern.finditer(text):
            uses[match.lastindex].append(item if isinstance(item, Mark) else None)
    usual = {kind: own[0] for kind, own in uses.items() if len({x and x.name for x in own}) == 1}
    for item in translation:
        done = 0
        for match in pattern.finditer(item) if isinstance(item, str) else ():
            own = uses[match.lastindex]
            mark = own.popleft() if own else copy.copy(usual.get(match.lastindex))
            if mark:
                yield from (match.string[done : match.start()], mark)
                done = match.end()
        yield item[done:] if isinstance(item, str) else item


def is_symbol(character: str) -> bool:
    """Whether a translation has reason to keep the character, as it has not with a letter or a quotation mark."""
    return not character.isalnum() and character not in ".,:;!?-()" and _kind(character) not in _KINDS


def _kind(character: str) -> str:
    return next((kind for kind in _KINDS if re.fullmatch(kind, character)), re.escape(character))

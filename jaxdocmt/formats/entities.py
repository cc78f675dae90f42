"""HTML's character references, as marks that keep their spelling."""

import html
import re
from collections.abc import Collection

from jaxdocmt.text.markup.marks import Mark, Marked, Role, character_mark, joined

_ENTITY = re.compile(r"(&(?:\w{1,32}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});)")


def with_entities(text: str, as_text: Collection[str] = ()) -> Marked:
    """Returns the text with a mark for each entity. The entities in `as_text` become plain characters instead."""

    def item(spelling: str) -> str | Mark:
        character = html.unescape(spelling)
        if spelling in as_text:
            return character
        return character_mark(spelling, character) if 0 < len(character) <= 2 else Mark(spelling, Role.WORD)

    return joined(item(piece) if at % 2 else piece for at, piece in enumerate(_ENTITY.split(text)))

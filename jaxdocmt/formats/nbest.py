"""N-best lists in Moses format: `line number ||| text ||| features ||| score`."""

import itertools
import logging
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import name_of, read_lines
from jaxdocmt.text.documents import Candidate, Row

# Moses's own escapes. With the first two, no text can come out as a field break.
_ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_WRITTEN = str.maketrans({character: _ESCAPES[character] for character in "&|"})
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()}
_ESCAPED, _BPE_JOINT = re.compile("|".join(_CHARACTERS)), re.compile(r"@@( |$)")

_log = logging.getLogger(__name__)


def format_entries(number: int, alternatives: Iterable[Candidate]) -> str:
    """Returns the entries of one source line, which is numbered from 0."""
    return "\n".join(
        f"{number} ||| {text.translate(_WRITTEN)} ||| F0= {score:.6f} ||| {score:.6f}" for text, score in alternatives
    )


def read_entries(path: Path, encoding: str = "utf-8", join_bpe: bool = False) -> Iterator[tuple[int, Candidate]]:
    """Yields each entry with its source line's number, from 0. Any fields after the score are skipped."""
    warned = False
    for place, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            number, text, _, score = (field.strip() for field in line.split("|||")[:4])
            entry = int(number), float(score)
        except ValueError:
            entry = -1, math.nan
        require(
            entry[0] >= 0 and math.isfinite(entry[1]),
            f"Line {place:,} of {name_of(path)} is not an n-best entry.\n"
            "Give: number ||| text ||| features ||| score, with any | in the text as &#124;.",
        )
        if not (join_bpe or warned) and _BPE_JOINT.search(text):
            _log.warning(f"Line {place:,} of {name_of(path)} has @@ marks. If they part subwords, give --join_bpe.")
            warned = True
        text = _BPE_JOINT.sub("", text) if join_bpe else text
        yield entry[0], Candidate(_ESCAPED.sub(lambda match: _CHARACTERS[match[0]], text), entry[1])


def with_entries(rows: Iterable[Row], entries: Iterable[tuple[int, Candidate]]) -> Iterator[Row]:
    """Gives each source row its list. Only a blank row may have none."""
    lists = ((number, [x for _, x in own]) for number, own in itertools.groupby(entries, lambda entry: entry[0]))
    upcoming, count = next(lists, None), 0
    for count, row in enumerate(rows, start=1):
        if upcoming and upcoming[0] == count - 1:
            yield row._replace(alternatives=upcoming[1])
            upcoming = next(lists, None)
        elif row.blank:
            yield row
        else:
            found = f"entries numbered {upcoming[0]:,}" if upcoming else "its end"
            raise UserError(
                f"The n-best list has {found} where those numbered {count - 1:,} are due.\n"
                "Give a list that was made from this source, in order and numbered from 0."
            )
    if upcoming:
        raise UserError(
            f"The source has {count:,} lines, but the n-best list goes on with entries numbered {upcoming[0]:,}.\n"
            "Give a list that was made from this source, in order and numbered from 0."
        )

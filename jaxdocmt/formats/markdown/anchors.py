"""Keeps links to headings alive. Each viewer makes its own id of a heading's words, so the old id is written out."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import unquote

import regex
from markdown_it import MarkdownIt

_FRAGMENT = re.compile(
    r"""(?:\]\(|\]:|\b(?:href|to|link)=|\b(?:rel)?ref )[ "'<]{0,9}([^\s#"'<>\[\]]{0,300})#([^\s"'<>()]{1,300})"""
)
_PARSER = MarkdownIt("commonmark").enable("strikethrough")


def linked_fragments(text: str) -> set[str]:
    """Returns what follows the # in each link that does not lead to another site."""
    return {unquote(fragment) for page, fragment in _FRAGMENT.findall(text) if "://" not in page}


def anchors_for(old: Sequence[str], new: Sequence[str], linked: Iterable[str], definitions: dict) -> list[str]:
    """Returns the HTML anchors that each heading needs to keep its links. `old` and `new` are the page's headings."""
    spellings, lost = defaultdict[str, set[str]](set), [set[str]() for _ in old]
    for fragment in linked:
        spellings[fragment.lower()].add(fragment)
    words = [[_words(heading, definitions) for heading in side] for side in (old, new)] if spellings else [[], []]
    taken = set[str]()
    for slug, parting in ((_github_slug, "-"), (_mkdocs_slug, "_")):
        for at, (before, after) in enumerate(zip(*(_ids(side, slug, parting) for side in words), strict=True)):
            if before != after:
                lost[at] |= spellings[before] - taken
                taken |= spellings[before]
    return ["".join(f'<a id="{html.escape(x)}"></a>' for x in sorted(own)) for own in lost]


def _words(heading: str, definitions: dict) -> str:
    tokens = _PARSER.parseInline(heading, definitions)[0].children or []
    return "".join(token.content for token in tokens if token.type in ("text", "code_inline"))


def _github_slug(words: str) -> str:
    return str(regex.sub(r"[^\w -]", "", words.lower())).replace(" ", "-")


def _mkdocs_slug(words: str) -> str:
    in_ascii = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", in_ascii).strip().lower())


def _ids(headings: Sequence[str], slug: Callable[[str], str], parting: str) -> Iterator[str]:
    """Yields each heading's id. One that comes again gets a number."""
    seen = Counter[str]()
    for own in map(slug, headings):
        yield f"{own}{parting}{seen[own]}" if seen[own] else own
        seen[own] += 1

"""The prose in a page's front matter, which is YAML or TOML."""

import contextlib
import functools
import json
import re
import tomllib
from collections.abc import Iterator, Sequence

import yaml

from jaxdocmt.files.lines import check_length, name_of
from jaxdocmt.formats.parts import Segment, Source, Stretch, lines_of
from jaxdocmt.text.markup.marks import Marked, plain

# Tags and categories are left out: addresses are made of them.
_PROSE_KEY = re.compile(
    r"(?i)(?:\w+[_:-]|sub|link|menu|nav|short|seo|meta|og|page|image)?"
    r"(?:title|description|summary|excerpt|abstract|caption|tagline|heading|headline|alt)"
    r"|sidebar_label|pagination_label|lead|intro|teaser|details|text"
)
_FENCED = re.compile(r"(---|\+\+\+)[ \t]*(?:\r\n?|\n)(?:.*?[\r\n])??(?:\1|\.\.\.)[ \t]*(?![^\r\n])", re.DOTALL)
_OPENS_WITH_KEY = re.compile(r"""(?:\s|#[^\r\n]*+)*+(?:["']?\w[^\r\n:]*:|\{|---)""")
_TOML_STRING = r"""(?:"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}|"(?:[^"\\\r\n]|\\.)*"|'[^'\r\n]*')"""
_TOML_ENTRY = re.compile(rf"(?<![^\r\n])[ \t]*([\w.-]+)[ \t]*=[ \t]*({_TOML_STRING})")
_YAML_ENTRY = re.compile(r"([\w-]+):[ \t]+([^\s\"'|>\[{&*].*?)[ \t]*")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # An anchor or a tag, before a value.
_BLOCK_HEAD = re.compile(r"[|>][^\r\n]*\s*?([ \t]*)(?=\S)")


def front_matter(text: str, source: Source) -> tuple[int, list[Stretch]]:
    """Returns where the front matter ends, and its prose."""
    match = _FENCED.match(text)
    if not match or (match[1] == "---" and not _OPENS_WITH_KEY.match(text, 3)):  # Two rules, with text between them.
        return 0, []
    check_length(match[0], f"The front matter of {name_of(source.path)}")
    head = match[0].rstrip()[:-3]
    if match[1] == "+++":
        return match.end(), [*_toml_prose(head)]
    try:
        return match.end(), [*_yaml_prose(head, source.saved.newline)]
    except yaml.YAMLError:  # MkDocs and others also take lines such as `title: Part 1: Tea`.
        entries = ((line.start(), _YAML_ENTRY.fullmatch(line[1])) for line in lines_of(head))
        return match.end(), [
            Stretch(
                at + x.start(2), at + x.end(2), [Segment([x[2]], _line_at(head, at))], lambda found: plain(found[0])
            )
            for at, x in entries
            if x and _PROSE_KEY.fullmatch(x[1])
        ]


def _line_at(head: str, at: int) -> int:
    return head.count("\n", 0, at) + 1


def _toml_prose(head: str) -> Iterator[Stretch]:
    for match in _TOML_ENTRY.finditer(head):
        if _PROSE_KEY.fullmatch(match[1].rpartition(".")[2]):
            with contextlib.suppress(tomllib.TOMLDecodeError):
                segment = Segment([tomllib.loads(f"x = {match[2]}")["x"]], _line_at(head, match.start(2)))
                yield Stretch(*match.span(2), [segment], lambda found: _in_double_quotes(plain(found[0])))


def _yaml_prose(head: str, newline: str) -> Iterator[Stretch]:
    """Yields the values that are prose. The parser's events say where each stands, and expand no alias."""
    counts: list[int | None] = []  # Of the nodes so far in each open mapping. A sequence has None.
    key = ""
    for event in yaml.parse(head, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            counts.pop()
        elif isinstance(event, yaml.NodeEvent):
            count = counts[-1] if counts else None
            if count is not None:
                counts[-1] = count + 1
                if count % 2 == 0:
                    key = getattr(event, "value", "")
                elif isinstance(event, yaml.ScalarEvent) and _PROSE_KEY.fullmatch(key):
                    yield from _yaml_value(head, event, newline)
            if isinstance(event, yaml.CollectionStartEvent):
                counts.append(0 if isinstance(event, yaml.MappingStartEvent) else None)


def _yaml_value(head: str, event: yaml.ScalarEvent, newline: str) -> Iterator[Stretch]:
    assert event.start_mark and event.end_mark  # noqa: PT018
    if not event.value.strip() or (not event.style and not _is_plain(event.value, flow=False)):  # Such as `false`.
        return
    start = next(_PROPERTIES.finditer(head, event.start_mark.index)).end()
    stop, line = len(head[: event.end_mark.index].rstrip()), event.start_mark.line + 1
    if block := _BLOCK_HEAD.match(head, start):
        parting = newline * (2 if event.style == ">" else 1) + block[1]
        segments = [Segment([text], line) for text in event.value.strip().split("\n")]
        yield Stretch(block.end(), stop, segments, lambda found: parting.join(map(plain, found)))
    else:
        in_flow = head[stop : stop + 20].lstrip(" ").startswith((",", "}"))
        yield Stretch(start, stop, [Segment([event.value], line)], functools.partial(_as_yaml, event.style, in_flow))


def _as_yaml(style: str | None, in_flow: bool, translations: Sequence[Marked]) -> str:
    """Returns a translation as a YAML value, in the source's style of quotes if that can hold it."""
    text = plain(translations[0])
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return text if not style and _is_plain(text, in_flow) else _in_double_quotes(text)


def _is_plain(text: str, flow: bool) -> bool:
    """Whether YAML reads a text as that same string when it has no quotes."""
    try:
        return bool(yaml.safe_load(f"{{x: {text}}}" if flow else f"x: {text}") == {"x": text})
    except (yaml.YAMLError, ValueError, RecursionError):
        return False


def _in_double_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # YAML and TOML both know JSON's escapes.

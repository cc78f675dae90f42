"""Sets up markdown-it. Blocks and inline text are parsed apart, since only blocks may be nested deeply."""

import functools
import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import index as dollarmath
from mdit_py_plugins.footnote import footnote_plugin

InlineRule = Callable[[StateInline, bool], bool]

MAX_LEVELS = 200  # Of lists, quotes and admonitions. The parser recurses for each.
_MOST_FORMULA_LINES = 50  # Where `$$` does not stand alone on the first.
_INTERRUPTS = {"alt": ["paragraph", "reference", "blockquote"]}

# Lines that open or close an extension's block. The first kind has its body indented.
_INDENTS_BODY = re.compile(r'(?:!!!|\?\?\?\+?) ?[\w-]|===[+!]{0,2} "')
_STANDS_ALONE = re.compile(
    r":::|///|\[!\w+\]|\*\[[^\]]+\]:|-+8<-+|import\s.*[\"'];?$|export (?:const|default)\s"
    r"|(?:\[TOC\]|\{%.*%\}|\{\{[<%].*[>%]\}\}|\{:.*\}"
    r"|<\w+ [^<>]*\bmarkdown\b[^<>]*>|</?[A-Z][a-z]\w*(?:\s[^<>]*)?>)\s*$"
)
_CODE_TAG = re.compile(r"\{(?:%|\{<)-? *highlight\b")
_CODE_TAG_END = re.compile(r"\{(?:%|\{<)-? *(?:end|/)highlight\b")
_FOOTNOTE = re.compile(r"\[\^[^\s\[\]]{1,200}\]")
_KEPT = re.compile(
    r"\[\[[^\[\]]{1,500}\]\]|\{%[^{}]{0,500}%\}|\{\{[<%][^{}]{0,500}[>%]\}\}"  # A wiki's link, or a template's tag.
    r"|\\\((?=[^()]{0,100}[\\^_=][^)])(?:(?!\\[()]).){1,500}\\\)|\+\+\w+(?:\+\w+)*\+\+"  # A formula, or keys to press.
)
ATTRIBUTES = r"\{:? *(?:[#.]|[\w-]+=)[^{}\n]{1,300}\}"  # Such as {#id} or { width=300 }.
_ATTRIBUTES = re.compile(ATTRIBUTES)


class TooDeep(Exception):
    """Blocks are nested past the limit. The argument is the line's number."""


@functools.cache
def block_parser() -> MarkdownIt:
    """Returns the parser of blocks. Its `extension` tokens are lines that open or close an extension's block."""
    parser = MarkdownIt("commonmark", {"maxNesting": 3 * MAX_LEVELS, "inline_definitions": True})
    parser.enable("table").use(footnote_plugin, inline=False, move_to_end=False).disable(["inline", "text_join"])
    parser.block.ruler.before("table", "depth", _refuse_depth)
    parser.block.ruler.before("fence", "formula", _formula)
    parser.block.ruler.before("table", "extension", _extension, _INTERRUPTS)  # type: ignore[arg-type]
    return parser


@functools.cache
def inline_parser() -> MarkdownIt:
    """Returns the parser of inline text. What is no prose becomes a `kept` token, with its text in `meta["raw"]`."""
    parser = MarkdownIt("commonmark").enable("strikethrough").disable("text_join")
    ruler = parser.inline.ruler
    ruler.at("backticks", _kept_whole(rules_inline.backtick))
    ruler.at("autolink", _kept_whole(rules_inline.autolink))
    ruler.at("link", _with_ending(rules_inline.link))
    ruler.at("image", _with_ending(rules_inline.image))
    formula = dollarmath.math_inline_dollar(allow_space=False, allow_digits=False, allow_double=True)
    ruler.before("escape", "formula", _kept_whole(formula))
    ruler.before("escape", "kept", _matching(_KEPT, "kept"))
    ruler.before("link", "footnote", _matching(_FOOTNOTE, "footnote"))
    return parser


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _refuse_depth(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A rule that stops at too deep a nesting, where the parser itself would silently drop the rest of the file."""
    if state.level > 2 * MAX_LEVELS:  # A list and its item are a level each.
        raise TooDeep(start + 1)
    return False


def _formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A rule that skips a displayed formula. A price can open a line too, so only a lone `$$` opens a long one."""
    line = _line(state, start).rstrip()
    if state.is_code_block(start) or not (line.startswith("$$") or line == "\\["):
        return False
    if line == "\\[":
        return _skip_to(state, start, min(end, start + _MOST_FORMULA_LINES), re.compile(r"\\\]"))
    rule = dollarmath.math_block_dollar(allow_labels=False, allow_blank_lines=line == "$$")
    return rule(state, start, end if line == "$$" else min(end, start + _MOST_FORMULA_LINES), silent)


def _skip_to(state: StateBlock, start: int, end: int, closing: re.Pattern[str]) -> bool:
    last = next((number for number in range(start, end) if closing.search(_line(state, number))), None)
    if last is not None:
        state.line = last + 1
    return last is not None


def _extension(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    line = _line(state, start)
    indents = _INDENTS_BODY.match(line)
    if state.is_code_block(start) or not (indents or _STANDS_ALONE.match(line)):
        return False
    if silent:
        return True
    if _CODE_TAG.match(line):
        return _skip_to(state, start, end, _CODE_TAG_END) or _skip_to(state, end - 1, end, re.compile(""))
    token = state.push("extension", "", 0)
    token.map, token.content, state.line = [start, start + 1], line, start + 1
    if indents:
        outer, indent = (state.blkIndent, state.lineMax), state.sCount[start] + 4
        stop = next((x for x in range(start + 1, end) if not state.isEmpty(x) and state.sCount[x] < indent), end)
        state.blkIndent, state.lineMax, state.level = indent, stop, state.level + 2
        state.md.block.tokenize(state, start + 1, stop)
        (state.blkIndent, state.lineMax), state.level, state.line = outer, state.level - 2, stop
    return True


def _matching(pattern: re.Pattern[str], kind: str) -> InlineRule:
    def parse(state: StateInline, silent: bool) -> bool:
        if match := pattern.match(state.src, state.pos, state.posMax):
            if state.src.startswith("(", match.end()) and match[0].startswith("[["):  # [[1]](address)
                return False
            if not silent:
                state.push(kind, "", 0).meta = {"raw": match[0]}
            state.pos = match.end()
        return bool(match)

    return parse


def _kept_whole(rule: InlineRule) -> InlineRule:
    def parse(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens) + bool(state.pending)
        matched = rule(state, silent)
        for token in state.tokens[count:]:
            token.type, token.content, token.nesting = "text", "", 0
        if state.tokens[count:]:
            state.tokens[-1].type, state.tokens[-1].meta = "kept", {"raw": state.src[start : state.pos]}
        return matched

    return parse


def _with_ending(rule: InlineRule) -> InlineRule:
    """Notes a link's or an image's `label`, and as `raw` what follows it. `[name]` is taken as `[name][name]`."""

    def parse(state: StateInline, silent: bool) -> bool:
        start = state.pos + (state.src[state.pos] == "!")
        if not rule(state, silent):
            return False
        end = state.pos
        if attributes := _ATTRIBUTES.match(state.src, end, state.posMax):
            state.pos = attributes.end()
        if not silent:
            stop = state.md.helpers.parseLinkLabel(state, start, False)
            label, raw = state.src[start + 1 : stop], state.src[stop:end]
            raw = f"][{label}]" if raw in ("]", "][]") else raw
            state.tokens[-1].meta = {"label": label, "raw": raw, "attributes": state.src[end : state.pos]}
        return True

    return parse

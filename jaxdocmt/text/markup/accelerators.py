"""The keyboard accelerator of a menu item or a button: &File, E&xit, _Open."""

import regex

from jaxdocmt.text.markup.marks import Mark, Marked, joined, words_of
from jaxdocmt.text.markup.placeholders import UNSPACED

MOST_WORDS = {"&": 15, "_": 5}  # Of a label. An underscore has other uses, so it gets less benefit of the doubt.
_ACCELERATOR = regex.compile(
    # Not R&D, black&white, Johnson&Johnson or an entity,
    r"(?:(?<![^\s(\"'/-])|(?<=(?<!\S)\p{L}{1,2})(?=&\p{Ll})|(?<=(?<!\S)\p{L}{1,30})(?=&\p{Ll}{1,2}\b)"
    r"|(?<=(?<!\S)\p{Lu}\p{Ll}{1,30})(?=&\p{Ll})|(?<=^O)(?=&K$))&(?=\p{L})(?!\w+[;=])"
    # and not a name in a program.
    r"|(?:(?<!\S)(?=_\p{Lu}(?:\p{Ll}|K$))|(?<=^\p{Lu}.{0,60} )|(?<=^\p{Lu}\p{Ll}{0,2}))_(?=\p{L}+(?!\w))"
)
_LAST_PUNCTUATION = regex.compile(r"[.…:：]*\s*$")


def without_accelerator(marked: Marked) -> tuple[Marked, str]:
    """Returns a label without its accelerator's sign, and that sign with its letter. Other text is left as it is."""
    found = [(at, x) for at, item in enumerate(marked) if isinstance(item, str) for x in _signs(item)]
    if len(found) != 1:
        return marked, ""
    (at, sign), words = found[0], words_of(marked).strip()
    is_sentence = words.endswith(".") and not words.endswith("..")
    if len(words.split()) > MOST_WORDS[sign[0]] or (sign[0] == "_" and (is_sentence or words.count("_") > 1)):
        return marked, ""
    text = sign.string[: sign.start()] + sign.string[sign.end() :]
    return [*marked[:at], text, *marked[at + 1 :]], sign.string[sign.start() : sign.end() + 1]


def with_accelerator(marked: Marked, accelerator: str) -> list[str | Mark]:
    """Puts the sign before the same letter, at the start of a word if it can, or else before the first letter."""
    sign, letter, items = accelerator[0], accelerator[1], joined(marked)
    for pattern in (rf"(?i)\b{letter}", rf"(?i){letter}", rf"[\p{{L}}--[{UNSPACED}\p{{Hangul}}]]"):
        for at, item in enumerate(items):
            if isinstance(item, str) and (match := regex.search(pattern, item, regex.V1)):
                items[at] = item[: match.start()] + sign + item[match.start() :]
                return items
    # No key types such a script's characters, so its menus add the letter: 文件(&F).
    last = items.pop() if items and isinstance(items[-1], str) else ""
    return [*items, _LAST_PUNCTUATION.sub(rf"({sign}{letter.upper()})\g<0>", last, count=1)]


def _signs(text: str) -> list[regex.Match[str]]:
    return [*_ACCELERATOR.finditer(text)] if len(text) < 200 and ("&" in text or "_" in text) else []

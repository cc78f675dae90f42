"""The keyboard accelerator of a menu item or a button: &File, E&xit, _Open."""

import regex

from jaxdocmt.text.markup.marks import Mark, Marked, joined, words_of
from jaxdocmt.text.markup.placeholders import UNSPACED

MOST_WORDS, MOST_WORDS_IN_DOUBT = 15, 4  # Of a label.
_ACCELERATOR = regex.compile(
    # Not R&D, black&white, Johnson&Johnson or an entity,
    r"(?:(?<![^\s(\"'/-])|(?<=(?<!\S)\p{L}{1,2})(?=&\p{Ll})|(?<=(?<!\S)\p{L}{1,30})(?=&\p{Ll}{1,2}\b)"
    r"|(?<=(?<!\S)\p{Lu}\p{Ll}{1,30})(?=&\p{Ll})|(?<=^O)(?=&K$))&(?=\p{L})(?!\w+[;=]|(?:nbsp|amp|quot|lt|gt)\b)"
    # and not a name in a program.
    r"|(?:(?<!\S)(?=_\p{Lu}(?:\p{Ll}|K$))|(?<=^\p{Lu}.{0,60} )|(?<=^\p{Lu}\p{Ll}{0,2}))_(?=\p{L}+(?!\w))"
)
_LAST_PUNCTUATION = regex.compile(r"[.…:：]*\s*$")


def without_accelerator(marked: Marked) -> tuple[Marked, str | None, str]:
    """Returns a label without its accelerator's sign, the piece of text that had it, and the sign with its letter."""
    found = [(at, x) for at, item in enumerate(marked) if isinstance(item, str) for x in _signs(item)]
    if len(found) != 1:
        return marked, None, ""
    (at, sign), words = found[0], words_of(marked).strip()
    doubtful = sign[0] == "_" or sign.string[: sign.start()][-1:].isalpha()  # As in Rock&roll.
    is_sentence = words.endswith(".") and not words.endswith("..")
    if len(words.split()) > (MOST_WORDS_IN_DOUBT if doubtful else MOST_WORDS) or (doubtful and is_sentence):
        return marked, None, ""
    text = sign.string[: sign.start()] + sign.string[sign.end() :]
    return [*marked[:at], text, *marked[at + 1 :]], text, sign.string[sign.start() : sign.end() + 1]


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

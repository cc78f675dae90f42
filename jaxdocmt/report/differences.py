"""The words in which two versions of a text differ."""

import difflib
import itertools

import regex

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--\p{Han}--\p{Hiragana}--\p{Katakana}]+|\X", regex.V1)


def tokens_of(text: str) -> list[str]:
    """Returns the words of a text, and each character between them."""
    return [*_TOKEN.findall(text)]


def counterparts(tokens: list[str], others: list[str]) -> dict[int, int]:
    """Returns where each token stands in the other version, if that has it."""
    blocks = difflib.SequenceMatcher(None, tokens, others, autojunk=len(tokens) > 1000).get_matching_blocks()
    return {at + step: other + step for at, other, size in blocks for step in range(size)}


def differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Returns a text in pieces, each with whether the other text lacks it."""
    tokens = tokens_of(text)
    same = counterparts(tokens, tokens_of(other))
    runs = itertools.groupby(range(len(tokens)), lambda at: at not in same)
    return [("".join(tokens[at] for at in run), differs) for differs, run in runs]

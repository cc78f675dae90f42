"""Takes out what a general chat model says around its translation. Search has ended the answer at a line break.

A right translation may look like a remark, so nothing is cut unless that brings the answer nearer its source's length.
"""

import math

import regex
from anyascii import anyascii

_COLONS, _QUOTES = (":", "："), "\"'“”„‘’«»‹›「」『』《》"
_ANNOUNCING = regex.compile(
    r"translat|übersetz|tradu[ciktzç]|vertal|tłumacz|překlad|перев[ое]д|переклад|翻译|译文|翻訳|번역"
    r"|^(?:sure|certainly|of course|okay|here(?: is|'s)|answer|corrected|output)\b",
    regex.IGNORECASE,
)
_REMARK = regex.compile(r"(.*?)[:：](?![0-9/])\**\s*(\S.*)")
_NOTE = regex.compile(
    r"(?<=[.!?。！？\"“”»」])\s*(?:[(\[（【][^()\[\]（）【】]*[)\]）】]?\.?|\b(?:Note|Explanation):.*)$"
)
_NOTING = regex.compile(r"\b(?:note|literally|meaning|explanation|formal|informal)\b", regex.IGNORECASE)


def is_announcement(source: str, answer: str) -> bool:
    """Whether an answer only says that the translation follows on a later line."""
    is_added = not source.rstrip().endswith(_COLONS) and not _ANNOUNCING.search(source)
    return is_added and answer.rstrip("* ").endswith(_COLONS) and bool(_ANNOUNCING.search(answer.strip()))


def without_comments(source: str, answer: str, language: str) -> str:
    """Returns an answer without an opening remark, a closing note or quotation marks that the source does not have.

    `language` is the English name of the answer's language, which a model may repeat from its prompt.
    """

    def distance(text: str) -> float:
        return abs(math.log((1 + len(anyascii(text))) / (1 + len(anyascii(source)))))

    answer = min(answer, _without_remark(answer, language), key=distance)
    answer = min(answer, _without_note(answer), key=distance)
    return answer if regex.search(f"^[—–-]|[{_QUOTES}](?!\\w)", source) else _without_quotes(answer)


def _without_remark(answer: str, language: str) -> str:
    found = _REMARK.fullmatch(answer)
    return found[2] if found and (_ANNOUNCING.search(found[1]) or found[1].strip("* ").endswith(language)) else answer


def _without_note(answer: str) -> str:
    note = _NOTE.search(answer)
    return answer[: note.start()] if note and (_NOTING.search(note[0]) or _ANNOUNCING.search(note[0])) else answer


def _without_quotes(answer: str) -> str:
    found = regex.fullmatch(f"[{_QUOTES}]\\s*((?:[^{_QUOTES}]|\\b['’]\\b)+?)\\s*[{_QUOTES}]\\.?", answer)
    return found[1] if found else answer

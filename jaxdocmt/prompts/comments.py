"""Takes out what a chat model says around its translation. Search has ended the answer at its first line break."""

import regex

_COLONS, _BRACKETS, _QUOTES = ":：", "([（【", "\"'“”„«»「」『』"
_ANNOUNCING = regex.compile(
    r"translat|übersetz|tradu[ciktzç]|vertal|tłumacz|překlad|перев[ое]д|переклад|翻译|译文|翻訳|번역"
    r"|^(?:sure|certainly|of course|okay|here(?: is|'s)|answer|corrected|output)\b",
    regex.IGNORECASE,
)
_NOTE = regex.compile(r"(?<=\S)\s*(?:[(\[（【][^()\[\]（）【】]*[)\]）】]?\.?|\b(?:Note|Explanation):.*)$")
_NOTING = regex.compile(r"\b(?:note|literally|meaning|explanation|formal|informal)\b", regex.IGNORECASE)


def is_announcement(source: str, answer: str) -> bool:
    """Whether an answer only says that the translation follows on a later line."""
    return answer.rstrip("* ").endswith(tuple(_COLONS)) and not _count(_COLONS, source)


def without_comments(source: str, answer: str, language: str) -> str:
    """Returns an answer without an opening remark, a closing note or quotation marks that the source does not have.

    `language` is the English name of the answer's language, which a model may repeat from its prompt.
    """
    remark, *rest = regex.split(f"[{_COLONS}]\\**(?![0-9/])", answer, maxsplit=1)
    announces = _ANNOUNCING.search(remark) or remark.strip("* ").endswith(language)
    if rest and rest[0].strip() and announces and _count(_COLONS, answer) > _count(_COLONS, source):
        answer = rest[0].strip()
    if (note := _NOTE.search(answer)) and (_NOTING.search(note[0]) or _ANNOUNCING.search(note[0])):
        added = (
            _count(signs, answer) > _count(signs, source) for signs in (_BRACKETS, _COLONS) if _count(signs, note[0])
        )
        answer = answer[: note.start()] if all(added) else answer
    is_quoted = len(answer) > 2 and answer[0] in _QUOTES and answer.rstrip(".")[-1] in _QUOTES
    if (
        is_quoted
        and source[0] not in _QUOTES
        and not _count(_QUOTES.replace("'", ""), source + answer.rstrip(".")[1:-1])
    ):
        answer = answer.rstrip(".")[1:-1].strip() or answer
    return answer


def _count(signs: str, text: str) -> int:
    return sum(map(text.count, signs))

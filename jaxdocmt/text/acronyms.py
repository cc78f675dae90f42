"""Tells the acronyms of a sentence in capitals from its words."""

from collections.abc import Callable

import regex

_KNOWN = regex.compile(
    # Without a vowel, with a digit, or with full stops.
    r"(?!MRS?$|MS$|DR$|ST$|HM+$|SH+$|PS+T$)[B-DF-HJ-NP-TV-XZ]{2,6}|(?=.*\d)[A-Z][A-Z\d]+|(?:[A-Z]\.){2,}"
    r"|AI|AIDS|API|ASCII|ATM|CEO|CFO|CIA|CLI|COVID|CPU|CTO|DNA|ECB|ETA|EU|FAQ|FBI|FIFA|GIF|GPU|GUI|HIV|IBAN|IBM|ID|IDE"
    r"|IMF|IP|ISBN|ISO|JPEG|JSON|NASA|NATO|NGO|OECD|OK|OPEC|OS|RAM|RNA|ROM|SAP|SEO|SIM|UAE|UEFA|UFO|UI|UK|UNESCO"
    r"|UNICEF|URI|URL|USA|USB|USD|EUR|UTC|UTF|UX|VIP|WLAN|WTO|YAML"
)
# These are English words too, so their neighbours decide.
_ALSO_NOUNS = {"REST", "SOAP", "SWIFT", "LED", "PIN", "ZIP", "CAD", "ICE", "SAT", "RAID", "CAPTCHA", "UN"}
_ALSO_PRONOUNS = {"US", "WHO", "IT"}
_DETERMINERS = {"THE", "A", "AN", "OUR", "YOUR", "THEIR", "NEW", "FORMER"}
_PREPOSITIONS = {"IN", "OF", "FOR", "BY", "FROM", "ON", "AT", "TO", "WITH", "AND", "OR", "UNDER"}
_GRAMMAR = _DETERMINERS | _PREPOSITIONS | {"ALL", "BOTH", "NOW", "TODAY", "HERE", "TOO", "AGAIN", "IF", "AS", "ONLINE"}
_NOUN = regex.compile(
    r"\w*(?:TION|SION|MENT|ITY|ENCE|ANCE|ICE|URE|CY|GY|LINE|IST|(?<=\w{3})[EO]R)S?|\w+(?:ITIES|CIES)"
    r"|(?:CHIEF|CLIENT|CODE|COUNCIL|DATA|DESK|ENDPOINT|EXPERT|FILE|JOB|LAMP|LIGHT|OFFICIAL|PROJECT|REPORT|REQUEST|SKILL"
    r"|STAFF|STANDARD|STUDY|SUPPORT|SYSTEM|TEAM)S?"
)
_NOT_NOUNS = {"NEVER", "EITHER", "NEITHER", "RATHER", "MATTERS", "APPEARS", "COVERS", "OFFERS", "ANSWERS", "ONCE"}
_TOKEN = regex.compile(r"(?:\p{Lu}\.){2,}|[\p{L}\d]+(?:['’]\p{L}+)?|[.,;:!?]")


def acronyms_in(text: str, language: str, cost: Callable[[str], int]) -> list[tuple[int, int]]:
    """Returns where the acronyms stand.

    `cost` counts a word's subwords. A vocabulary that spells a word more easily in capitals has seen it in capitals.
    """
    tokens = [*_TOKEN.finditer(text)]
    words = ["", *(x[0] if x[0][0].isalnum() else "" for x in tokens), ""]

    def is_acronym(before: str, word: str, after: str) -> bool:
        if language == "en" and word in _ALSO_NOUNS | _ALSO_PRONOUNS:
            return _is_acronym_here(before, word, after, asks=text.endswith("?"))
        if _KNOWN.fullmatch(word):
            return language == "en" or len(word) > 2  # EU is Portuguese for I.
        as_a_word = min(cost(word.lower()), cost(word.title())) if 2 < len(word) < 8 else 0
        return as_a_word > 1 and cost(word) <= min(as_a_word, (len(word) + 1) // 2)

    return [x.span() for x, *own in zip(tokens, words, words[1:], words[2:], strict=False) if is_acronym(*own)]


def _is_acronym_here(before: str, word: str, after: str, asks: bool) -> bool:
    if not before and not after:
        return not asks
    before_a_noun = bool(_KNOWN.fullmatch(after) or _NOUN.fullmatch(after)) and after not in _NOT_NOUNS
    if word in _ALSO_NOUNS:
        return before_a_noun or word == "UN" or (word in ("PIN", "LED") and before in _DETERMINERS)
    if before in _DETERMINERS or (word == "US" and not before):
        return True
    may_open_a_phrase = (not before or before in _PREPOSITIONS) and after not in _GRAMMAR
    return may_open_a_phrase and (before_a_noun or (word == "US" and bool(after)))

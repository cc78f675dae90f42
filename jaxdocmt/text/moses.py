"""Moses's punctuation normalisation, tokenisation and truecasing. The last two are undone on output.

Moses's detokeniser guesses where spaces were, and knows few languages. Here a token records that it had none.
"""

import dataclasses
import functools
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable

import regex

from jaxdocmt.settings import encode_settings
from jaxdocmt.text.languages import base_language

JOINER = "\N{HALFWIDTH BLACK SQUARE}"  # Where there was no space. Before a line: it did not begin with a capital.
_TYPED_JOINER = "\U000ffffd"  # Of private use.
_JOINT, _WORD = regex.compile(f" ?{JOINER} ?"), regex.compile(r"\p{L}[\p{L}\p{M}]*")
_SPLIT_HYPHEN = "@-@"  # Moses's token for a hyphen inside a word.
_DOTTED_LINE = "." * 200  # The tokeniser's time grows with the square of such a run.
_SAMPLE_LINES = 1_000_000  # To learn cases from.


@dataclasses.dataclass(frozen=True, kw_only=True)
class MosesSettings:
    normalise: bool = False
    tokenise: bool = False
    split_hyphens: bool = False  # When tokenising, also inside words.
    truecase: bool = False

    def __bool__(self) -> bool:
        return self.normalise or self.tokenise or self.truecase


class MosesPreprocessor:
    def __init__(self, language: str, settings: MosesSettings, lower_words: Iterable[str] = ()) -> None:
        """`lower_words` have a capital only where they open a line."""
        self._language, self._settings, self._lower_words = language, settings, frozenset(lower_words)
        self.prepare = functools.lru_cache(4096)(self._prepare)  # A reranker asks for each text several times.

    @classmethod
    def learn(cls, language: str, settings: MosesSettings, lines: Iterable[str]) -> "MosesPreprocessor":
        sample = itertools.islice(lines, _SAMPLE_LINES * settings.truecase)
        counts = Counter(word for line in sample for word in _WORD.findall(line)[1:])
        lower = (word for word in counts if word[0].islower() and counts[word] > counts[_capitalised(word)])
        return cls(language, settings, lower)

    @classmethod
    def parse(cls, serialized: bytes) -> "MosesPreprocessor":
        fields = json.loads(serialized)
        return cls(fields["language"], MosesSettings(**fields["settings"]), fields["lower_words"])

    def serialize(self) -> bytes:
        fields = {
            "language": self._language,
            "settings": encode_settings(self._settings),
            "lower_words": sorted(self._lower_words),
        }
        return json.dumps(fields).encode()

    def undo(self, text: str) -> str:
        if self._settings.truecase and not text.startswith(JOINER):
            text = _WORD.sub(lambda word: _capitalised(word[0]), text, count=1)
        return str(_JOINT.sub("", text).replace(_TYPED_JOINER, JOINER))

    def _prepare(self, text: str) -> str:
        text = text.replace(JOINER, _TYPED_JOINER)
        if self._settings.normalise:
            text = _normaliser(self._language)(text)
        if self._settings.tokenise and _DOTTED_LINE not in text:
            tokens = moses_tokeniser(self._language, self._settings.split_hyphens)(text)
            text = _with_joiners(text, ["-" if token == _SPLIT_HYPHEN else token for token in tokens])
        if self._settings.truecase and (first := _WORD.search(text)):
            lowered = first[0][0].lower() + first[0][1:]
            if _capitalised(first[0]) != first[0]:
                return f"{JOINER} {text}"
            if lowered in self._lower_words and _capitalised(lowered) == first[0]:
                return text[: first.start()] + lowered + text[first.end() :]
        return text


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]


def _with_joiners(text: str, tokens: list[str]) -> str:
    """The joiner goes on punctuation, so that a word stays the same token wherever it stands."""
    words = text.split()
    if "".join(tokens) != "".join(words):  # Moses drops control characters.
        return " ".join(words)
    spaced = set(itertools.accumulate(map(len, words)))
    pieces = tokens[:1]
    for place, token in zip(itertools.accumulate(map(len, tokens)), tokens[1:], strict=False):
        pieces += [" " if place in spaced else f"{JOINER} " if token[0].isalnum() else f" {JOINER}", token]
    return "".join(pieces)


@functools.cache
def moses_tokeniser(language: str, split_hyphens: bool = False) -> Callable[[str], list[str]]:
    import sacremoses  # Slow to import.

    tokeniser = sacremoses.MosesTokenizer(base_language(language))
    return functools.partial(tokeniser.tokenize, aggressive_dash_splits=split_hyphens, escape=False)


@functools.cache
def _normaliser(language: str) -> Callable[[str], str]:
    import sacremoses

    return sacremoses.MosesPunctNormalizer(base_language(language)).normalize

"""Whether text is tokenised or lower-cased, so that a test can be put as a model's training text was."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable

from jaxdocmt.text.languages import base_language
from jaxdocmt.text.moses import moses_tokeniser

_PUNCTUATION_APART, _PUNCTUATION_ATTACHED = re.compile(r"\w [.,](?!\S)"), re.compile(r"\w[.,](?!\S)")


@dataclasses.dataclass(frozen=True)
class Style:
    tokenised: bool = False
    lower_case: bool = False


def style_of(lines: Iterable[str]) -> Style:
    text = "\n".join(lines)
    return Style(len(_PUNCTUATION_APART.findall(text)) > len(_PUNCTUATION_ATTACHED.findall(text)), text.islower())


def restyler(language: str, given: Style, wanted: Style) -> Callable[[str], str]:
    """By Moses's rules, which the published suites and corpora follow."""

    @functools.lru_cache(maxsize=10_000)  # A suite's candidates share most lines, but a corpus may be huge.
    def restyle(text: str) -> str:
        if given.tokenised != wanted.tokenised:
            text = _moses(base_language(language), wanted.tokenised)(text)
        return text.lower() if wanted.lower_case else text

    return restyle


@functools.cache
def _moses(language: str, tokenise: bool) -> Callable[[str], str]:
    if tokenise:
        return lambda text: " ".join(moses_tokeniser(language)(text))
    import sacremoses  # Slow to import.

    detokeniser = sacremoses.MosesDetokenizer(language)
    return lambda text: detokeniser.detokenize(text.split())

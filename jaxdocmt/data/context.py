"""How a document is cut into windows of sentences. Training, translation and scoring all cut it with this."""

import dataclasses
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.extensions import Extension

# A user's context scheme: given two or more consecutive source sentences, whether they may share a window.
Scheme = Callable[[Sequence[str]], bool]
_Sentence = tuple[Sequence[int], str]  # Its lengths and its source text.


class Window(NamedTuple):
    """Sentences `start` to `stop` of a document. Those before `first` are only context."""

    start: int
    first: int
    stop: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContextScheme:
    """The limits of a window, and how windows follow each other.

    In each method, `lengths` has every sentence's subwords on each side, its closing token included, and `sources`
    has its text. Only a scheme with an `extension` needs the text.
    """

    max_sentences: int = 1
    max_tokens: int = 1000  # On either side, with the separators.
    sliding: bool = False  # Train on a window for each sentence, not on chunks end to end.
    stepwise: bool = False  # A window has one new sentence, its last.
    extension: Extension | None = None  # A user's `Scheme`, which a window must satisfy too.

    def __post_init__(self) -> None:
        require(self.max_sentences >= 1, f"max_sentences is {self.max_sentences}. Give 1 or more.")
        require(self.max_tokens >= 8, f"max_tokens is {self.max_tokens}. Give 8 or more.")

    def windows(
        self, lengths: Iterable[Sequence[int]], context: int = 0, done: int = 0, sources: Iterable[str] | None = None
    ) -> Iterator[Window]:
        """Fills windows greedily, so that each sentence after the first `done` is new in exactly one.

        A window opens with up to `context` earlier sentences. A sentence over the limit stands alone.
        """
        start = first = stop = done
        for stop, recent in self._recent(lengths, sources):
            if stop > first + 1 and (self.stepwise or not self._fits(recent[start - stop :])):
                yield Window(start, first, stop - 1)
                first = stop - 1
            if stop == first + 1:  # This sentence opens a window.
                start = stop - self._longest_ending(recent[-context - 1 :])
        if stop > first:
            yield Window(start, first, stop)

    def training_windows(
        self, lengths: Iterable[Sequence[int]], sources: Iterable[str] | None = None
    ) -> Iterator[Window]:
        """Yields chunks end to end or, if `sliding`, the longest window that ends at each sentence."""
        if not self.sliding:
            yield from self.windows(lengths, sources=sources)
            return
        for stop, recent in self._recent(lengths, sources):
            start = stop - self._longest_ending(recent)
            yield Window(start, start, stop)

    def last_window(self, lengths: Sequence[Sequence[int]], sources: Iterable[str] | None = None) -> Window:
        """Returns the last sentence's window, with as many earlier sentences as fit."""
        return next(self.windows(lengths, len(lengths), len(lengths) - 1, sources))

    def _recent(
        self, lengths: Iterable[Sequence[int]], sources: Iterable[str] | None
    ) -> Iterator[tuple[int, list[_Sentence]]]:
        """Yields the number of sentences so far and the latest of them, one more than a window can hold."""
        assert sources is not None or not self.extension
        recent: deque[_Sentence] = deque(maxlen=self.max_sentences + 1)
        for count, sentence in enumerate(zip(lengths, sources or itertools.repeat(""), strict=False), start=1):
            recent.append(sentence)
            yield count, [*recent]

    def _longest_ending(self, sentences: list[_Sentence]) -> int:
        """Returns how many of the last sentences fit one window, and 1 at least."""
        return next((count for count in range(len(sentences), 1, -1) if self._fits(sentences[-count:])), 1)

    def _fits(self, sentences: list[_Sentence]) -> bool:
        lengths, sources = zip(*sentences, strict=True)
        return (
            len(sentences) <= self.max_sentences
            and max(map(sum, zip(*lengths, strict=True))) <= self.max_tokens
            and (not self.extension or self.extension.resolve()(sources))
        )

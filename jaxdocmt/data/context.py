"""How a document becomes examples. Training, translation and scoring all cut it with this."""

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.errors import require


class Window(NamedTuple):
    """Sentences `start` to `stop` of a document. Those before `first` are only context."""

    start: int
    first: int
    stop: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContextScheme:
    max_sentences: int = 1
    max_tokens: int = 1000  # On either side, with the separators.
    sliding: bool = False  # Train on a window for each sentence, not on chunks end to end.
    stepwise: bool = False  # A window has one new sentence, its last.

    def __post_init__(self) -> None:
        require(self.max_sentences >= 1, f"max_sentences is {self.max_sentences}. Give 1 or more.")
        require(self.max_tokens >= 8, f"max_tokens is {self.max_tokens}. Give 8 or more.")

    def windows(self, lengths: Iterable[Sequence[int]], context: int = 0, done: int = 0) -> Iterator[Window]:
        """Fills windows greedily, so that each sentence after the first `done` is new in exactly one.

        `lengths` has each sentence's subwords on every side that is known, its closing token included.
        A window opens with up to `context` earlier sentences. A sentence over the limit stands alone.
        """
        held: deque[Sequence[int]] = deque()
        first, stop = done, 0
        for index, length in enumerate(lengths):
            held.append(length)
            stop = index + 1
            if index > first and (self.stepwise or not self._fits(held)):  # This sentence opens the next window.
                yield Window(stop - len(held), first, index)
                first = index
            if index <= first:  # All that is held before it is context, which may have to give way.
                while len(held) > 1 and (len(held) > context + 1 or not self._fits(held)):
                    held.popleft()
        if stop > first:
            yield Window(stop - len(held), first, stop)

    def training_windows(self, lengths: Iterable[Sequence[int]]) -> Iterator[Window]:
        if not self.sliding:
            yield from self.windows(lengths)
            return
        held: deque[Sequence[int]] = deque()
        for stop, length in enumerate(lengths, start=1):
            held.append(length)
            while len(held) > 1 and not self._fits(held):
                held.popleft()
            yield Window(stop - len(held), stop - len(held), stop)

    def last_window(self, lengths: Sequence[Sequence[int]]) -> Window:
        """The last sentence, with as many as fit of those before it."""
        return next(self.windows(lengths, len(lengths), done=len(lengths) - 1))

    def _fits(self, lengths: Sequence[Sequence[int]]) -> bool:
        return len(lengths) <= self.max_sentences and max(map(sum, zip(*lengths, strict=True))) <= self.max_tokens

"""The control tokens around one side's sentences."""

import dataclasses
from collections.abc import Iterable, Sequence

from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR


@dataclasses.dataclass(frozen=True)
class Template:
    eos: int
    separator: int | None = None  # A pretrained sentence model has none.
    opening: tuple[int, ...] = ()  # Names the language or the task.
    turned_opening: tuple[int, ...] | None = None  # In a model of both directions, for the other one.

    def __post_init__(self) -> None:
        for name in ("opening", "turned_opening"):  # JSON gives lists.
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def turns(self) -> bool:
        return self.turned_opening is not None

    def turned(self) -> "Template":
        """A source's frame when its language is the target, or a target's when its language is the source."""
        return dataclasses.replace(self, opening=self.turned_opening or (), turned_opening=self.opening)

    def terminator(self, last: bool) -> int:
        """The token that ends a sentence as it is written."""
        return self.eos if last or self.separator is None else self.separator

    def after(self, last: bool) -> list[int]:
        """What follows a sentence in its window. Without a separator, the space that opens the next one serves."""
        return [self.terminator(last)] if last or self.separator is not None else []

    def join(self, sentences: Sequence[Sequence[int]], ends: bool = True) -> list[int]:
        """The opening, and each sentence with its terminator. Unless the window `ends` here, more sentences follow."""
        tokens = list(self.opening)
        for number, sentence in enumerate(sentences, start=1):
            tokens += [*sentence, *self.after(last=ends and number == len(sentences))]
        return tokens

    def split(self, tokens: Iterable[int]) -> list[list[int]]:
        """The sentences in what follows the opening."""
        sentences: list[list[int]] = [[]]
        for token in tokens:
            if token in (self.separator, self.eos):
                sentences.append([])
            else:
                sentences[-1].append(token)
        return sentences[:-1]


OWN_TEMPLATE = Template(EOS, SEPARATOR)  # Of the vocabularies trained here.

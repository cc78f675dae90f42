"""What can be asked of an engine."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from jaxdocmt.decoding.document_beam import Choice
from jaxdocmt.decoding.scoring import SHORTEST_TARGET_ROW
from jaxdocmt.decoding.search import Strategy
from jaxdocmt.decoding.spelling import Spelling
from jaxdocmt.decoding.trees import Pair

Shares = tuple[tuple[float, ...], ...]  # Of each head in each decoder layer.


class Method(NamedTuple):
    """How to search. Only requests with the same method share a batch."""

    strategy: Strategy
    hypotheses: int
    setting: float  # The length penalty or the temperature. Another value needs no new program.
    source_contrast: float = 0.0
    spelling: Spelling | None = None  # Searches that ban words need it. They have programs of their own.
    repeat_cost: float = 0.0  # For beam search.


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchRequest:
    """Asks for the best outputs after a forced prefix. The answer is a list of `Hypothesis`, best first."""

    source: Sequence[int]
    method: Method
    limits: Sequence[int]  # The most tokens in each sentence to write.
    terminator: int
    prefix: Sequence[int] = ()
    begun: bool = False  # The prefix ends inside the first sentence to write, so that may end at once.
    banned: Sequence[Sequence[int]] = ()  # Whole words, in any tokens. It gets no answer if it can write no other.
    free_repeats: Sequence[int] = ()  # In each sentence to write.
    likely_length: int = 0  # Of the output past the prefix. It affects only the time taken.
    seed: int = 0
    focus: int | None = None  # The one source sentence to translate. Neighbouring requests encode a common source once.
    sentences: int = 1  # With a focus, the most requests that have one source.

    @property
    def key(self) -> tuple[object, ...]:
        """It is the same for requests that get the same answer."""
        return self.method, repr([value for name, value in vars(self).items() if name != "method"])


@dataclasses.dataclass(frozen=True, kw_only=True)
class PromptRequest(SearchRequest):
    """A search by a decoder alone, whose `source` is its prompt. The further fields affect only the time taken."""

    conversation: int = 0  # It is the same for requests whose prompts go on from each other.
    goes_on: bool = False  # Another request of that conversation will follow this one's answer.
    room: int = 0  # About how many tokens the conversation will have at its end.


class Hypothesis(NamedTuple):
    tokens: list[int]  # Past the prefix, with the terminator.
    score: float


class ScoreRequest(NamedTuple):
    """Asks for the log-probability of each target token. The answer is an array for each pair."""

    pairs: Sequence[Pair]
    shortest_row: int = SHORTEST_TARGET_ROW  # In tokens. Short rows waste less on a few short pairs.


class AttentionRequest(NamedTuple):
    """Asks where the decoder looks as it predicts each target token. The answer is [M, T, S] for each pair."""

    pairs: Sequence[Pair]
    shares_MLH: tuple[Shares, ...]  # Of the heads, in each of M weighted sums.
    shortest_row: int = SHORTEST_TARGET_ROW


class PathRequest(NamedTuple):
    """Asks a language model for the best ways through a document's candidates. The answer is a list of `Path`."""

    document: Sequence[Choice]
    beam_size: int
    keep: int


Request = SearchRequest | ScoreRequest | AttentionRequest | PathRequest

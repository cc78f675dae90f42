"""A pool for a decoder alone, whose rows remember their prompts from one search to the next.

A document is a conversation, with a search for each sentence. Between two of them its row is reserved for a moment, so
that the next one finds the earlier sentences in the cache.
"""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from jaxdocmt.decoding import programs, prompt_programs
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.decoder import Ensemble
from jaxdocmt.decoding.trees import shared_length
from jaxdocmt.engine.pool import Kind, Pool, Waiting, goal_of, numbers_a_slot, slots_for
from jaxdocmt.engine.requests import Hypothesis, PromptRequest, SearchRequest
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.runtime.kernels import activation_dtype
from jaxdocmt.runtime.workers import Worker
from jaxdocmt.text.documents import batched

MOST_ROWS, MOST_HYPOTHESES = 16, 32  # In a CPU's pool.
PIECES, PIECE_TOKENS = 8, 16  # That a CPU reads at once.
RESERVED_FOR = 2.0  # Seconds. A row that is lost costs only the time to read its conversation again.


class Reservation(NamedTuple):
    pool: int
    row: int
    until: float


class Reservations(dict[tuple[Kind, int], Reservation]):
    """The rows of all of an engine's pools that wait for their conversations."""

    def rows_of(self, pool: object) -> set[int]:
        """Returns a pool's reserved rows, and forgets all reservations that have run out."""
        now, rows = time.monotonic(), set()
        for key, reservation in self.copy().items():  # Other workers add to it meanwhile.
            if reservation.until < now:
                self.pop(key, None)
            elif reservation.pool == id(pool):
                rows.add(reservation.row)
        return rows


class PromptPool(Pool):
    def __init__(
        self, kind: Kind, decoder: Ensemble, masks: TokenMasks, worker: Worker, reservations: Reservations
    ) -> None:
        super().__init__(kind, decoder, masks, worker, set())
        self._member, self._reservations = cast(TransformerDecoder, decoder.member), reservations
        self._shape = shape_of(kind, self._member, worker)
        self._in_cache: list[list[int]] = [[] for _ in range(self._shape.rows)]
        self._share = 0  # Of the engine's conversations, so that all workers get some.

    @property
    def load(self) -> int:
        return len(self.occupants.keys() | self._reservations.rows_of(self))

    def resize(self, demand: float) -> None:
        """It keeps its one size, since another would lose the rows' caches."""
        self.occupants = {row: x for row, x in self.occupants.items() if not x.future.cancelled()}
        self._share = min(math.ceil(demand), self._shape.rows)

    def rows_lacking(self, queue: list[Waiting]) -> int:
        return 0

    def take_group(self, queue: list[Waiting]) -> list[int]:
        """Gives each conversation its reserved row, and new ones the free rows that have most of their prompts."""
        free = set(range(self._shape.rows)) - self.occupants.keys() - self._reservations.rows_of(self)
        rows, left = [], []
        for waiting in sorted(x for x in queue if not x.future.cancelled()):
            request = cast(PromptRequest, waiting.request)
            reserved = self._reservations.get(key := (self._kind, request.conversation))
            if reserved and reserved.pool == id(self) and reserved.row not in self.occupants:
                self._reservations.pop(key, None)
                rows.append(reserved.row)
            elif not reserved and self._shape.rows - len(free) < self._share:
                rows.append(max(sorted(free), key=lambda row: self._known(row, request)))
                free.remove(rows[-1])
            else:
                left.append(waiting)
                continue
            self.occupants[rows[-1]] = waiting
        queue[:] = left  # A sorted list is a heap.
        return rows

    def admit(self, rows: list[int]) -> None:
        """Reads what the rows' caches lack of their prompts, and starts their searches."""
        requests = [self.occupants[row if row in rows else rows[0]].request for row in range(self._shape.rows)]
        start = start_of(requests, rows, self._shape)
        if self._state is None:
            like = prompt_programs.blank.eval_shape(self._member, self._shape, self._model, start)
            self._state = programs.empty_state(self._shape.rows, like, self._worker.device)
        size, pieces = piece_tokens(self._worker), []
        for row in rows:
            known, tokens = self._known(row, requests[row]), [*requests[row].source[:-1]]
            pieces += [(tokens[at : at + size], row, at) for at in range(known, len(tokens), size)]
            self._in_cache[row] = tokens
        for some in batched(pieces, PIECES):
            self._state = prompt_programs.read(self._member, self._state, self._model, as_arrays(some, size))
        self._state = prompt_programs.begin(self._state, self._model[1], start)

    def advance(self, wanted: int) -> Iterator[tuple[Waiting, list[Hypothesis] | None]]:
        rows = {waiting.number: row for row, waiting in self.occupants.items()}
        for waiting, hypotheses in super().advance(wanted):
            request = cast(PromptRequest, waiting.request)
            if request.goes_on and hypotheses is not None:
                reservation = Reservation(id(self), rows[waiting.number], time.monotonic() + RESERVED_FOR)
                self._reservations[self._kind, request.conversation] = reservation
            yield waiting, hypotheses

    def _known(self, row: int, request: SearchRequest) -> int:
        """Returns how many of a prompt's first tokens a row has in its cache."""
        return shared_length(self._in_cache[row], request.source[:-1])


def shape_of(kind: Kind, member: TransformerDecoder, worker: Worker) -> programs.Shape:
    """Returns the pool with as many rows as the worker has memory for."""
    hypotheses, slots = kind.method.hypotheses, slots_for(kind)
    a_number = 4 if activation_dtype(member.dtype) == "float32" else 2
    fitting = worker.pool_bytes / (len(worker.params) * slots * numbers_a_slot(member.settings) * a_number)
    most = min(MOST_ROWS, MOST_HYPOTHESES / hypotheses) * worker.batch_multiplier
    # A power of two, so that machines of much the same size share their compiled programs.
    rows = 1 << (int(max(1, min(fitting, most))).bit_length() - 1)
    return programs.Shape(rows, hypotheses, kind.length, slots, 0)


def piece_tokens(worker: Worker) -> int:
    return PIECE_TOKENS * min(worker.batch_multiplier, 4)


def start_of(requests: list[SearchRequest], rows: list[int], shape: programs.Shape) -> prompt_programs.Start:
    """`requests` has one for each row of the pool, of which only those in `rows` count."""
    read_B, last_B = np.array([(len(x.source) - 1, x.source[-1]) for x in requests], np.int32).T
    return prompt_programs.Start(np.isin(np.arange(shape.rows), rows), read_B, last_B, goal_of(requests, shape.length))


def as_arrays(pieces: list[tuple[list[int], int, int]], size: int) -> prompt_programs.Pieces:
    tokens_RC, (rows_R, starts_R) = np.full((PIECES, size), -1, np.int32), np.zeros((2, PIECES), np.int32)
    for at, (tokens, row, start) in enumerate(pieces):
        tokens_RC[at, : len(tokens)], rows_R[at], starts_R[at] = tokens, row, start
    return prompt_programs.Pieces(tokens_RC, rows_R, starts_R)

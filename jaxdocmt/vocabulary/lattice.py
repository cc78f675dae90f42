"""The likeliest segmentations of many words at once, under a unigram model.

A word is a run of text that no piece reaches out of, so its segmentation is independent of its neighbours'. The words
form a prefix tree, and each node keeps its prefix's best segmentations: Viterbi's algorithm, one depth at a time.

A cost is a negative log-probability, as an integer, so that sums are exact and ties fall alike on any machine.
A segmentation's gap is how much more it costs than the best one, and its rank is its place among them.

Shapes: N tokens, C their characters, W words, P prefixes, K segmentations, L the lengths of a piece, V the vocabulary.
"""

import itertools
import sys
from collections.abc import Sequence

import numpy as np

COST_OF_A_NAT = 1 << 16
NEVER = (1 << 26) - 1  # The gap of a segmentation that does not exist.
_LENGTH_BITS = 5  # SentencePiece's pieces have up to 16 characters.
_SYMBOLS = 1 << 32  # More than there are characters and ids.
_NONE = -1


def ranges(starts_N: np.ndarray, lengths_N: np.ndarray) -> np.ndarray:
    """Returns the numbers of these ranges, one range after another."""
    return np.repeat(starts_N - np.cumsum(lengths_N) + lengths_N, lengths_N) + np.arange(lengths_N.sum())


class Pieces:
    """A unigram model's pieces, in a trie. One without text is a byte or a control symbol, and always stands alone."""

    def __init__(self, texts: Sequence[str | None], log_probabilities: Sequence[float]) -> None:
        spellings = [[*map(ord, text)] if text else [sys.maxunicode + 1 + index] for index, text in enumerate(texts)]
        self.costs_V = np.rint(np.multiply(log_probabilities, -COST_OF_A_NAT)).astype(np.int64)
        self.lengths_V = np.array([len(spelling) for spelling in spellings])
        self._starts_V = np.cumsum(self.lengths_V) - self.lengths_V
        self._symbols = np.fromiter(itertools.chain.from_iterable(spellings), np.int64)
        self._neighbours = np.unique([0, *(a * _SYMBOLS + b for x in spellings for a, b in itertools.pairwise(x))])
        states: dict[int, int] = {}  # By the state before and a symbol. The root is 0.
        ends = []
        for spelling in spellings:
            state = 0
            for symbol in spelling:
                state = states.setdefault(state * _SYMBOLS + symbol, len(states) + 1)
            ends.append(state)
        self._steps, self._states = np.array(sorted(states.items())).T.copy()
        self.id_of_state = np.full(len(states) + 2, _NONE)  # The last is that of the state `_NONE`.
        self.id_of_state[ends] = range(len(ends))

    def spell(self, ids_N: np.ndarray) -> np.ndarray:
        return self._symbols[ranges(self._starts_V[ids_N], self.lengths_V[ids_N])]

    def can_join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns whether some piece has these symbols side by side."""
        return _find(self._neighbours, left * _SYMBOLS + right) != _NONE

    def follow(self, states: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Returns the states of the trie after one more symbol, or `_NONE` where no piece begins so."""
        places = _find(self._steps, states * _SYMBOLS + symbols)
        return np.where(places == _NONE, _NONE, self._states[places])


class Lattice:
    """The `most` likeliest segmentations of each word in a run of tokens."""

    def __init__(self, pieces: Pieces, ids_N: np.ndarray, most: int) -> None:
        self._pieces, symbols_C = pieces, pieces.spell(ids_N)
        bounds = np.cumsum(pieces.lengths_V[ids_N])[:-1]  # A piece covers any other place between two characters.
        firsts = np.flatnonzero(~pieces.can_join(symbols_C[bounds - 1], symbols_C[bounds]))
        self.first_token_W, self._start_W = np.append(0, firsts + 1), np.append(0, bounds[firsts])
        self._stop_W = np.append(bounds[firsts], len(symbols_C))
        self._prefix_C, levels = self._find_prefixes(symbols_C)
        count, longest = 1 + sum(map(len, levels)), pieces.lengths_V.max()
        self._ids_PL = np.full((count, longest + 1), _NONE, np.int32)  # The piece of each length that ends there.
        # A segmentation is its gap, above the length of its last piece. So sorting keeps both.
        self._best_PK = np.full((count, most), NEVER << _LENGTH_BITS, np.int32)
        self._best_PK[0, 0] = 0
        self._match_pieces(symbols_C, levels)
        self._rank_segmentations(levels)
        self._prefix_W = self._prefix_C[self._stop_W - 1]

    def gaps(self, words: np.ndarray, ranks: np.ndarray | int) -> np.ndarray:
        """Returns `NEVER` for a rank that a word does not have."""
        most = self._best_PK.shape[1]
        found = self._best_PK[self._prefix_W[words], np.minimum(ranks, most - 1)] >> _LENGTH_BITS
        return np.where(ranks < most, found, NEVER)

    def segment(self, ranks_W: np.ndarray) -> np.ndarray:
        """Returns the tokens, with each word in its segmentation of this rank."""
        ids_C = np.full(len(self._prefix_C), _NONE, np.int32)
        starts, stops, ranks, low = self._start_W, self._stop_W, ranks_W.copy(), (1 << _LENGTH_BITS) - 1
        while len(ranks):
            prefixes = self._prefix_C[stops - 1]
            lengths = self._best_PK[prefixes, ranks] & low
            ids_C[stops - 1] = self._ids_PL[prefixes, lengths]
            # The rank of the rest is the number of better segmentations that end in the same piece.
            later = np.flatnonzero(ranks)
            alike = (self._best_PK[prefixes[later]] & low) == lengths[later, None]
            ranks[later] = (alike & (np.arange(alike.shape[1]) < ranks[later, None])).sum(axis=1)
            going = stops - lengths > starts
            starts, stops, ranks = starts[going], (stops - lengths)[going], ranks[going]
        return ids_C[ids_C != _NONE]

    def _find_prefixes(self, symbols_C: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Returns the prefix that ends at each character and, for each depth, one such character for each prefix.

        The empty prefix is 0.
        """
        prefix_C, levels, count = np.empty(len(symbols_C), np.int64), [], 1
        places, stops, prefixes = self._start_W, self._stop_W, np.zeros_like(self._start_W)
        while len(places):
            distinct, which = np.unique(prefixes * _SYMBOLS + symbols_C[places], return_inverse=True)
            prefix_C[places] = count + which
            levels.append(np.empty_like(distinct))
            levels[-1][which] = places
            going = places + 1 < stops
            places, stops, prefixes = places[going] + 1, stops[going], count + which[going]
            count += len(distinct)
        return prefix_C, levels

    def _before(self, places: np.ndarray, depth: int, length: int) -> np.ndarray:
        """Returns the prefixes that are `length` characters shorter than those that end at these places."""
        return self._prefix_C[places - length] if length < depth else np.zeros_like(places)

    def _match_pieces(self, symbols_C: np.ndarray, levels: list[np.ndarray]) -> None:
        states_PL = np.full_like(self._ids_PL, _NONE)  # In the trie of pieces, after a prefix's last characters.
        states_PL[:, 0] = 0
        for depth, places in enumerate(levels, start=1):
            earlier = states_PL[self._before(places, depth, 1), :-1]
            rows, lengths = np.nonzero(earlier != _NONE)
            states = self._pieces.follow(earlier[rows, lengths].astype(np.int64), symbols_C[places[rows]])
            found = self._prefix_C[places[rows]], lengths + 1
            states_PL[found], self._ids_PL[found] = states, self._pieces.id_of_state[states]

    def _rank_segmentations(self, levels: list[np.ndarray]) -> None:
        least_P, most = np.full(len(self._ids_PL), np.iinfo(np.int64).max // 2), self._best_PK.shape[1]
        least_P[0] = 0
        for depth, places in enumerate(levels, start=1):
            prefixes = self._prefix_C[places]
            ids_PL, endings = self._ids_PL[prefixes], []
            for length in np.flatnonzero((ids_PL != _NONE).any(axis=0)).tolist():
                rows = np.flatnonzero(ids_PL[:, length] != _NONE)
                own, before = prefixes[rows], self._before(places[rows], depth, length)
                costs = least_P[before] + self._pieces.costs_V[ids_PL[rows, length]]
                least_P[own] = np.minimum(least_P[own], costs)
                endings.append((length, own, before, costs))
            for length, own, before, costs in endings:
                more = np.minimum(costs - least_P[own], NEVER).astype(np.int32)
                gaps = np.minimum((self._best_PK[before] >> _LENGTH_BITS) + more[:, None], NEVER)
                merged = np.concatenate([self._best_PK[own], gaps << _LENGTH_BITS | length], axis=1)
                merged.sort()
                self._best_PK[own] = merged[:, :most]


def _find(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = np.searchsorted(ordered, values) % len(ordered)
    return np.where(ordered[places] == values, places, _NONE)

"""Draws one of the likeliest segmentations of each of many sentences at once.

A sentence's segmentation is one of each of its words, and its gap is the sum of theirs. So the best ones come from
a best-first search over the words' ranks, which all sentences take in step.

Shapes: N tokens, S sentences, W words, K segmentations, F the entries of a search's frontier.
"""

import itertools
from typing import NamedTuple

import numpy as np

from jaxdocmt.vocabulary.lattice import COST_OF_A_NAT, NEVER, Lattice, Pieces

_TOKENS_TIMES_RANKS = 1 << 24  # Of one lattice. It bounds memory, and changes no result.
_SUCCESSORS = 3


class _Segmentations(NamedTuple):
    """Each is an earlier one, its base, with one more word at another rank than 0. The first is the best."""

    gaps: np.ndarray
    bases: np.ndarray
    words: np.ndarray
    ranks: np.ndarray


def draw_segmentations(
    pieces: Pieces, ids_N: np.ndarray, end: int, nbest: int, alpha: float, rng: np.random.Generator
) -> np.ndarray:
    """Returns the same sentences, each closed by `end`, in one of their `nbest` segmentations, drawn by p ** `alpha`.

    SentencePiece's own sampling would not repeat after a resume, and its lists take many times as long.
    """
    bounds = np.append(0, np.flatnonzero(ids_N == end) + 1)
    chances_S = rng.random(len(bounds) - 1)
    firsts = np.flatnonzero(np.diff(bounds[:-1] // (_TOKENS_TIMES_RANKS // max(nbest, 64)), prepend=-1))
    drawn = [
        _draw(pieces, ids_N[bounds[first] : bounds[stop]], end, nbest, alpha, chances_S[first:stop])
        for first, stop in itertools.pairwise([*firsts, len(chances_S)])
    ]
    return np.concatenate(drawn)


def _draw(pieces: Pieces, ids_N: np.ndarray, end: int, nbest: int, alpha: float, chances_S: np.ndarray) -> np.ndarray:
    lattice = Lattice(pieces, ids_N, nbest)
    ends_W = ids_N[lattice.first_token_W] == end
    best = _best_segmentations(lattice, np.cumsum(ends_W) - ends_W, nbest)
    bounds_KS = np.cumsum(np.exp(best.gaps * (-alpha / COST_OF_A_NAT)) * (best.gaps < NEVER), axis=0)
    picks = (bounds_KS < chances_S * bounds_KS[-1]).sum(axis=0)
    ranks_W, sentences = np.zeros(len(ends_W), np.int64), np.arange(len(picks))
    while picks.any():
        picks, sentences = picks[picks > 0], sentences[picks > 0]
        ranks_W[best.words[picks, sentences]] = best.ranks[picks, sentences]
        picks = best.bases[picks, sentences]
    return lattice.segment(ranks_W)


def _best_segmentations(lattice: Lattice, sentence_W: np.ndarray, nbest: int) -> _Segmentations:
    """Returns [K, S] arrays, best first.

    A sentence's words are ordered by the gap of their second segmentation. A segmentation then has three successors,
    none of them better: its last changed word takes the next rank; the next word changes too; or, from rank 1, the
    next word changes in its place. Each segmentation is the successor of exactly one.
    """
    second_W = lattice.gaps(np.arange(len(sentence_W)), 1)
    order_W = np.argsort(sentence_W * (NEVER + 1) + second_W, kind="stable")
    # A sentence's end has no second segmentation, so the search never goes on into the next sentence.
    second_W = np.append(second_W[order_W], NEVER)
    first_S = np.flatnonzero(np.diff(sentence_W, prepend=-1))
    rows_S = np.arange(len(first_S))
    gaps_KS, bases_KS, places_KS, ranks_KS = np.zeros((4, nbest, len(rows_S)), np.int32)
    frontier_SF = np.full((len(rows_S), nbest * _SUCCESSORS), NEVER, np.int32)
    places_KS[0], frontier_SF[:, 1] = first_S - 1, second_W[first_S]
    for count in range(1, nbest):
        entry_S = frontier_SF.argmin(axis=1)
        gaps_KS[count] = gap_S = frontier_SF[rows_S, entry_S]
        frontier_SF[rows_S, entry_S] = NEVER
        before_S, kind_S = np.divmod(entry_S, _SUCCESSORS)
        bases_KS[count] = base_S = np.where(kind_S == 1, before_S, bases_KS[before_S, rows_S])
        places_KS[count] = place_S = places_KS[before_S, rows_S] + (kind_S > 0)
        ranks_KS[count] = rank_S = np.where(kind_S > 0, 1, ranks_KS[before_S, rows_S] + 1)
        base_gap_S, next_word_S = gaps_KS[base_S, rows_S], second_W[place_S + 1]
        successors = (
            base_gap_S + lattice.gaps(order_W[place_S], rank_S + 1),
            gap_S + next_word_S,
            np.where(rank_S == 1, base_gap_S + next_word_S, NEVER),
        )
        for kind, gaps_S in enumerate(successors):
            frontier_SF[:, count * _SUCCESSORS + kind] = np.where(gap_S < NEVER, np.minimum(gaps_S, NEVER), NEVER)
    return _Segmentations(gaps_KS, bases_KS, order_W[places_KS], ranks_KS)

"""What a model reads: rows of tokens, each holding one example or several end to end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Branches(NamedTuple):
    """Makes an example's target tokens a tree of several targets, listed depth first. A prefix stands in it once."""

    parents_BT: Any  # The column of the token before, or -1.
    reach_BT: Any  # The column after a token's last descendant.


class Batch(NamedTuple):
    """NumPy or JAX arrays. `*_examples` numbers the examples of a row from 1, and is 0 on padding."""

    source_BS: Any
    source_examples_BS: Any
    target_BT: Any
    target_examples_BT: Any
    branches: Branches | None = None  # Without them, an example has one target.


def padded_length(length: int, shortest: int) -> int:
    """Returns the next power of two, and `shortest` at least: every further shape is another program to compile."""
    return max(shortest, 1 << (length - 1).bit_length())


def pad(sequences: Sequence[Sequence[int]], rows: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sequences padded into one row each, and an array that is 1 where there is a token."""
    tokens_BL, present_BL = np.zeros((2, rows, length), np.int32)
    for row, sequence in enumerate(sequences):
        tokens_BL[row, : len(sequence)] = sequence
        present_BL[row, : len(sequence)] = 1
    return tokens_BL, present_BL

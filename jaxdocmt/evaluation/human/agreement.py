"""Krippendorff's α: 1 if raters always agree, and 0 if no more than by chance."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from jaxdocmt.evaluation.human.ratings import Rating, gather

Level = Literal["nominal", "ordinal", "interval"]


def agreement(ratings: Iterable[Rating], level: Level) -> float | None:
    """Returns the raters' α. A rater who judged an item twice counts once, with the mean."""
    items = (gather(own, lambda x: x.rater) for own in gather(ratings, lambda x: (x.item, x.round)).values())
    return alpha([[statistics.fmean(x.value for x in own) for own in item.values()] for item in items], level)


def alpha(units: Iterable[Sequence[float]], level: Level) -> float | None:
    """Returns α, or None if no unit has two values or if all values are the same.

    Each level's distance is a squared one: between values, between their mean ranks, or between one-hot vectors.
    """
    units = [unit for unit in units if len(unit) > 1]
    values_N = np.array([value for unit in units for value in unit])
    if len(set(values_N)) < 2:
        return None
    values_N = rankdata(values_N) if level == "ordinal" else values_N
    points_ND = values_N[:, None] == np.unique(values_N) if level == "nominal" else values_N[:, None]

    def spread(points_MD: np.ndarray) -> float:
        return len(points_MD) * float(points_MD.var(axis=0, ddof=1).sum())

    return 1 - sum(map(spread, np.split(points_ND, np.cumsum([*map(len, units)])[:-1]))) / spread(points_ND)
